#pragma once

// Sparse matrices, planned once for many checked products.

#include <checkmat/c/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Compressed sparse rows in the caller's arrays. A row's columns may come in any order, and duplicates add
/// up. It has no _init function: the last two members are 0 by default, and the others must be set.
typedef struct checkmat_csr {
  size_t size;
  int64_t rows;
  int64_t cols;
  int64_t entries;
  const void* offsets;        ///< rows + 1 of them
  const int32_t* columns;     ///< one for each entry
  const void* values;         ///< one for each entry
  checkmat_type offset_type;  ///< I32 or I64
  checkmat_type value_type;   ///< F64 or F32: the type of all vectors too
  checkmat_memory memory;     ///< of all three arrays
  int32_t index_base;         ///< 0, or 1 if offsets and columns are counted as in Fortran
} checkmat_csr;

typedef int32_t checkmat_format;
enum { CHECKMAT_FORMAT_AUTO = 0, CHECKMAT_FORMAT_HYB = 1, CHECKMAT_FORMAT_CSR = 2 };

typedef int32_t checkmat_cooperation;
enum { CHECKMAT_COOPERATION_AUTO = 0, CHECKMAT_COOPERATION_NEVER = 1, CHECKMAT_COOPERATION_ALWAYS = 2 };

typedef struct checkmat_sparse_options {
  size_t size;
  checkmat_format format;
  /// If not 0, the plan works on the caller's arrays, and not on a copy. They must be in the context's
  /// memory, be counted from 0, and outlive the plan and its solvers. An unannounced change makes a product
  /// FAILED.
  int32_t borrow;
  int32_t ell_width;  ///< the most entries of a row in HYB's ELL part, 0 to 256, or CHECKMAT_DEFAULT
  checkmat_cooperation cooperation;  ///< whether CPU threads sum HYB's COO part
} checkmat_sparse_options;

checkmat_error checkmat_sparse_options_init(checkmat_sparse_options* options, size_t size);

typedef struct checkmat_sparse checkmat_sparse;

/// Validates, converts and encodes the matrix. It blocks and allocates.
checkmat_error checkmat_sparse_create(checkmat_context* context, const checkmat_csr* matrix,
                                      const checkmat_sparse_options* options, checkmat_sparse** sparse);
checkmat_error checkmat_sparse_destroy(checkmat_sparse* sparse);

/// Takes new values in the same pattern. Preconditioners and solvers follow.
checkmat_error checkmat_sparse_update_values(checkmat_sparse* sparse, const checkmat_csr* matrix);

/// Checks and repairs all that a plan stores, after it has lain idle.
checkmat_error checkmat_sparse_scrub(checkmat_sparse* sparse, checkmat_report* report);

typedef struct checkmat_sparse_info {
  size_t size;
  int64_t rows;
  int64_t cols;
  int64_t entries;
  checkmat_type value_type;
  checkmat_format format;  ///< the one that was chosen
  size_t matrix_bytes;     ///< of the plan's copy; 0 if it borrows
  size_t workspace_bytes;
} checkmat_sparse_info;

checkmat_error checkmat_sparse_get_info(const checkmat_sparse* sparse, checkmat_sparse_info* info);

/// y = alpha A x + beta y. It blocks. x and y have the matrix's type, and must not overlap.
checkmat_error checkmat_spmv(checkmat_sparse* sparse, double alpha, const void* x, double beta, void* y,
                             checkmat_report* report);

/// The same, enqueued with its check and its repair. Only the first call with a beta other than 0 allocates;
/// any other can be captured in a CUDA graph.
checkmat_error checkmat_spmv_async(checkmat_sparse* sparse, double alpha, const void* x, double beta,
                                   void* y);

/// As checkmat_gemm_wait(), for this matrix's products.
checkmat_error checkmat_spmv_wait(checkmat_sparse* sparse, checkmat_report* report);

#ifdef __cplusplus
}
#endif
