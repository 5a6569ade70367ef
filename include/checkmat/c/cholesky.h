#pragma once

// Sparse Cholesky: analyse once, factor and solve often. Every call blocks.

#include <checkmat/c/sparse.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The entries that are stored. One in the other triangle is refused.
typedef int32_t checkmat_triangle;
enum { CHECKMAT_TRIANGLE_FULL = 0, CHECKMAT_TRIANGLE_LOWER = 1, CHECKMAT_TRIANGLE_UPPER = 2 };

typedef int32_t checkmat_ordering;
enum { CHECKMAT_ORDERING_NESTED_DISSECTION = 0, CHECKMAT_ORDERING_NATURAL = 1 };

typedef struct checkmat_cholesky_options {
  size_t size;
  checkmat_triangle triangle;
  checkmat_ordering ordering;
  const int32_t*
      permutation;          ///< if not NULL, it replaces `ordering`: all rows, counted from 0, in their order
  double tolerance;         ///< the backward error to accept; CHECKMAT_DEFAULT is 1e-14, or 1e-5 in F32
  int32_t max_refinements;  ///< 0 to 1000; 10
  int32_t threads;          ///< for the analysis; 0 takes OpenMP's default
} checkmat_cholesky_options;

checkmat_error checkmat_cholesky_options_init(checkmat_cholesky_options* options, size_t size);

typedef struct checkmat_cholesky checkmat_cholesky;

/// Analyses the pattern. It reads no values, which may be NULL, and does not yet allocate the factor.
checkmat_error checkmat_cholesky_create(checkmat_context* context, const checkmat_csr* matrix,
                                        const checkmat_cholesky_options* options,
                                        checkmat_cholesky** cholesky);
checkmat_error checkmat_cholesky_destroy(checkmat_cholesky* cholesky);

typedef struct checkmat_cholesky_info {
  size_t size;
  int64_t rows;
  int64_t factor_nonzeros;  ///< of L, with its diagonal
  int64_t stored_nonzeros;  ///< the same, with the zeros that merged supernodes hold
  int64_t supernodes;
  int64_t levels;
  int64_t largest_front;
  double flops;
  size_t workspace_bytes;  ///< all that a factorisation and a solve for one vector hold
  const int32_t*
      permutation;  ///< the rows, counted from 0, as they are eliminated; it lives as long as the handle
} checkmat_cholesky_info;

checkmat_error checkmat_cholesky_get_info(const checkmat_cholesky* cholesky, checkmat_cholesky_info* info);

typedef struct checkmat_factor_report {
  size_t size;
  int32_t usable;  ///< 1 if there is a factor
  checkmat_status status;
  int64_t faults_detected;
  int64_t suspicions_cleared;
  checkmat_outcome outcome;
  int32_t col;          ///< where it stopped, counted from 0; -1 if it is usable
  double logdet;        ///< ln det A; NaN unless it is usable
  const char* message;  ///< why it is not usable, or empty; valid until the next call on the handle
} checkmat_factor_report;

/// Factors the matrix that has these values, one for each analysed entry, and keeps a copy of them.
checkmat_error checkmat_cholesky_factor(checkmat_cholesky* cholesky, const void* values,
                                        checkmat_memory memory, checkmat_factor_report* report);

/// Solves A X = B for `nrhs` columns, and reports on the worst. X and B must not overlap.
checkmat_error checkmat_cholesky_solve(checkmat_cholesky* cholesky, int64_t nrhs, const void* b, int64_t ldb,
                                       void* x, int64_t ldx, checkmat_solve_report* report);

#ifdef __cplusplus
}
#endif
