#pragma once

// Errors, element types and reports.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// In an option that says so, asks for the value that the library would choose.
enum { CHECKMAT_DEFAULT = -1 };

/// Whether a call did its work. FAULT and NOT_CONVERGED come with a full report; any other error leaves zeros
/// in a report, after its `size`. Later releases may add errors.
typedef int32_t checkmat_error;
enum {
  CHECKMAT_SUCCESS = 0,
  CHECKMAT_ERROR_INVALID_ARGUMENT = 1,  ///< the text starts with what is wrong; no output was touched
  CHECKMAT_ERROR_OUT_OF_MEMORY = 2,
  CHECKMAT_ERROR_DEVICE = 3,  ///< a missing GPU, a CUDA error, or a device too faulty to make a plan on
  CHECKMAT_ERROR_FILE = 4,
  CHECKMAT_ERROR_CALLBACK = 5,  ///< the caller's preconditioner returned an error
  CHECKMAT_ERROR_OTHER = 6,
  CHECKMAT_ERROR_FAULT = 10,                    ///< the status is FAILED: the output must not be used
  CHECKMAT_ERROR_NOT_CONVERGED = 11,            ///< the status is not FAILED, nor the outcome CONVERGED
  CHECKMAT_ERROR_CHECKPOINT_DAMAGED = 20,       ///< there are checkpoints, but none can be read whole
  CHECKMAT_ERROR_CHECKPOINT_MISMATCH = 21,      ///< they have another identity, or other regions
  CHECKMAT_ERROR_CHECKPOINT_BUSY = 22,          ///< another store has the folder open
  CHECKMAT_ERROR_CHECKPOINT_NEWER_FORMAT = 23,  ///< a later release wrote them
  CHECKMAT_ERROR_CHECKPOINT_NOT_CONSTANT = 24   ///< a constant region has changed
};

/// Why this thread's latest failed call failed; empty if none has. The next failure overwrites the text.
const char* checkmat_last_error(void);

/// That of the library which was loaded, as "major.minor.patch".
const char* checkmat_version(void);

/// No value is 0 or one of cudaDataType's, so that neither is misread.
typedef int32_t checkmat_type;
enum {
  CHECKMAT_F64 = 101,
  CHECKMAT_F32 = 102,
  CHECKMAT_F16 = 103,
  CHECKMAT_BF16 = 104,
  CHECKMAT_I8 = 111,
  CHECKMAT_I16 = 112,
  CHECKMAT_I32 = 113,
  CHECKMAT_I64 = 114,
  CHECKMAT_U8 = 121,
  CHECKMAT_U16 = 122,
  CHECKMAT_U32 = 123,
  CHECKMAT_U64 = 124,
  CHECKMAT_BYTES = 131  ///< of a struct or a text
};

/// Where an array lies, in the calls that take either. On the CPU the two are the same.
typedef int32_t checkmat_memory;
enum { CHECKMAT_MEMORY_CONTEXT = 0, CHECKMAT_MEMORY_HOST = 1 };

/// The verdict on the hardware's work. No verdict equals a checkmat_error, so the two cannot be confused.
typedef int32_t checkmat_status;
enum {
  CHECKMAT_STATUS_NONE = 0,         ///< an error left the report blank
  CHECKMAT_STATUS_CLEAN = 201,      ///< checked; no fault found
  CHECKMAT_STATUS_CORRECTED = 202,  ///< a fault was found and repaired, and the repair was checked again
  CHECKMAT_STATUS_FAILED = 203,     ///< bounded retries did not repair a fault; the output must not be used
  CHECKMAT_STATUS_UNCHECKED = 204   ///< checking was off, or NaN, Inf or an overflow made it impossible
};

/// How a solve or a factorisation ended. This is about the mathematics, and never blames the hardware.
typedef int32_t checkmat_outcome;
enum {
  CHECKMAT_OUTCOME_NONE = 0,  ///< an error left the report blank
  CHECKMAT_OUTCOME_CONVERGED = 301,
  CHECKMAT_OUTCOME_MAX_ITERATIONS = 302,
  CHECKMAT_OUTCOME_STAGNATED = 303,
  CHECKMAT_OUTCOME_BREAKDOWN = 304,
  CHECKMAT_OUTCOME_NOT_POSITIVE_DEFINITE = 305
};

/// Such as "clean" and "converged"; "unknown" for a value that is none of the above.
const char* checkmat_status_name(checkmat_status status);
const char* checkmat_outcome_name(checkmat_outcome outcome);

/// Of a product. In every report `usable` is 1 exactly if the call returned CHECKMAT_SUCCESS.
typedef struct checkmat_report {
  size_t size;
  int32_t usable;  ///< 1 unless the status is FAILED or NONE
  checkmat_status status;
  int64_t faults_detected;
  int64_t suspicions_cleared;  ///< checksum gaps that recomputation showed to be rounding
} checkmat_report;

/// Of a solve. Its pointers are valid until the next call on the same solver.
typedef struct checkmat_solve_report {
  size_t size;
  int32_t usable;  ///< 1 if the outcome is CONVERGED, and the status is not FAILED
  checkmat_status status;
  int64_t faults_detected;
  int64_t suspicions_cleared;
  checkmat_outcome outcome;
  int32_t reserved;
  int64_t iterations;           ///< those that led to x; in a direct solve, the refinements
  int64_t repeated_iterations;  ///< those that rollbacks threw away
  int64_t resumed_from;         ///< the iteration of the checkpoint that the solve went on from, or 0
  double residual_norm;         ///< of b - Ax, recomputed from x; NaN if the status is FAILED
  double relative_residual;
  double backward_error;  ///< of a direct solve
  const char* message;    ///< why x is not usable; otherwise empty
  const char* warnings;   ///< of checkpoints, each ending with a newline
  const double* history;  ///< on request: the recurrence's residual norm at iteration 0, 1, ...
  int64_t history_length;
} checkmat_solve_report;

#ifdef __cplusplus
}
#endif
