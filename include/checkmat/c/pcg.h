#pragma once

// Preconditioned conjugate gradients. Every call blocks.

#include <checkmat/c/cholesky.h>
#include <checkmat/c/sparse.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct checkmat_preconditioner checkmat_preconditioner;

typedef int32_t checkmat_preconditioner_kind;
enum {
  CHECKMAT_PRECONDITIONER_JACOBI = 1,
  CHECKMAT_PRECONDITIONER_BLOCK_JACOBI = 2,
  CHECKMAT_PRECONDITIONER_CHEBYSHEV = 3,
  CHECKMAT_PRECONDITIONER_AMG = 4
};

/// Each kind reads its own members. docs/preconditioners.md explains them.
typedef struct checkmat_preconditioner_options {
  size_t size;
  int32_t block_size;       ///< 1 to 32; CHECKMAT_DEFAULT is 4 for block-Jacobi, and 1 for AMG
  int32_t degree;           ///< CHECKMAT_DEFAULT is 4 for Chebyshev, and 2 for AMG's smoother
  double eigenvalue_ratio;  ///< Chebyshev's, or CHECKMAT_DEFAULT
  /// A callback's: the share by which two results may differ. CHECKMAT_DEFAULT is 1e-10, or 1e-3 in F32.
  double repeatability;
  // The rest are AMG's.
  double strength;                ///< 0 to 1; CHECKMAT_DEFAULT is 0.2
  const double* near_null_space;  ///< on the host, one vector after another
  int32_t near_null_vectors;      ///< 0 to 32
  int32_t coarsest_rows;          ///< 1000
  int32_t max_levels;             ///< 20
  int32_t threads;                ///< for the set-up; 0 takes OpenMP's default
  int32_t keep_coarse_levels;     ///< if not 0, new values renew only the finest smoother
  int32_t reserved;
} checkmat_preconditioner_options;

checkmat_error checkmat_preconditioner_options_init(checkmat_preconditioner_options* options, size_t size);

/// It follows checkmat_sparse_update_values(), and may serve any matrix of this size, type and context.
checkmat_error checkmat_preconditioner_create(checkmat_sparse* sparse, checkmat_preconditioner_kind kind,
                                              const checkmat_preconditioner_options* options,
                                              checkmat_preconditioner** preconditioner);

/// The latest factor of `cholesky`, which may have either type.
checkmat_error checkmat_preconditioner_from_cholesky(checkmat_cholesky* cholesky,
                                                     checkmat_preconditioner** preconditioner);

/// Writes all of y = inverse(M) x in the order of `stream`, which is NULL on the CPU; it need not wait. It is
/// also called on probes and for replays, so one x must give one y. It returns 0, or else the solve ends with
/// CHECKMAT_ERROR_CALLBACK.
typedef int32_t (*checkmat_apply_fn)(const void* x, void* y, void* stream, void* data);

/// The caller's own, for vectors of this matrix's length and type.
checkmat_error checkmat_preconditioner_from_callback(checkmat_sparse* sparse, checkmat_apply_fn apply,
                                                     void* data,
                                                     const checkmat_preconditioner_options* options,
                                                     checkmat_preconditioner** preconditioner);

checkmat_error checkmat_preconditioner_destroy(checkmat_preconditioner* preconditioner);

/// A solve as it stands at a check. The library sets `size`.
typedef struct checkmat_pcg_progress {
  size_t size;
  int64_t iteration;
  double residual_norm;  ///< of b - Ax, recomputed
  double relative_residual;
} checkmat_pcg_progress;

/// Hears of each check. It returns 0 for the solve to go on.
typedef int32_t (*checkmat_progress_fn)(const checkmat_pcg_progress* progress, void* data);

/// A solve has converged when the recomputed |b - Ax| <= max(rtol |b|, atol). The texts are copied.
typedef struct checkmat_pcg_options {
  size_t size;
  double rtol;             ///< CHECKMAT_DEFAULT is 1e-8, or 1e-5 in F32
  double atol;             ///< 0
  int64_t max_iterations;  ///< CHECKMAT_DEFAULT is max(1000, 10 rows)
  int32_t check_interval;  ///< the iterations between snapshots, 1 to 10,000; 50
  int32_t record_history;  ///< if not 0, the report has a history
  checkmat_progress_fn on_progress;
  void* progress_data;
  /// If not NULL, a solve saves its progress in this folder, and goes on from the newest checkpoint there.
  const char* checkpoint_folder;
  const char* checkpoint_identity;  ///< what the solver cannot tell of the problem by itself, or NULL
  int64_t checkpoint_every;         ///< in iterations; CHECKMAT_DEFAULT goes by the clock
  int32_t checkpoint_keep;          ///< 1 to 1000; 3
  int32_t reserved;
} checkmat_pcg_options;

checkmat_error checkmat_pcg_options_init(checkmat_pcg_options* options, size_t size);

typedef struct checkmat_pcg checkmat_pcg;

/// The matrix must be symmetric, with both triangles stored. `preconditioner` is NULL for none.
checkmat_error checkmat_pcg_create(checkmat_sparse* sparse, checkmat_preconditioner* preconditioner,
                                   const checkmat_pcg_options* options, checkmat_pcg** pcg);
checkmat_error checkmat_pcg_destroy(checkmat_pcg* pcg);

/// Replaces all options for the solves to come.
checkmat_error checkmat_pcg_set_options(checkmat_pcg* pcg, const checkmat_pcg_options* options);

/// Solves A x = b, from the guess in x. x and b must not overlap.
checkmat_error checkmat_pcg_solve(checkmat_pcg* pcg, const void* b, void* x, checkmat_solve_report* report);

#ifdef __cplusplus
}
#endif
