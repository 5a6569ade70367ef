#pragma once

// Hearing of faults, and rehearsing them.

#include <checkmat/c/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Where a fault strikes, or where one was found.
typedef int32_t checkmat_site;
enum {
  CHECKMAT_SITE_COMPUTE = 401,         ///< a value inside a kernel
  CHECKMAT_SITE_OUTPUT = 402,          ///< a result, before its check
  CHECKMAT_SITE_MATRIX_VALUE = 403,    ///< a stored value of the matrix
  CHECKMAT_SITE_MATRIX_INDEX = 404,    ///< a stored column, row or offset
  CHECKMAT_SITE_VECTOR = 405,          ///< a solver's vector, between steps
  CHECKMAT_SITE_SCALAR = 406,          ///< a solver's scalar or inner product
  CHECKMAT_SITE_PRECONDITIONER = 407,  ///< its stored data
  CHECKMAT_SITE_SNAPSHOT = 408,        ///< the state that a solver rolls back to
  CHECKMAT_SITE_CHECKSUM = 409,        ///< a checksum, digest or parity word
  CHECKMAT_SITE_FACTOR = 410           ///< a stored factor
};

/// What was done about a fault.
typedef int32_t checkmat_action;
enum {
  CHECKMAT_ACTION_REPLAYED = 501,     ///< the same code ran again
  CHECKMAT_ACTION_RECOMPUTED = 502,   ///< an independent kernel replaced the wrong elements
  CHECKMAT_ACTION_RESTORED = 503,     ///< stored data was rebuilt from parity or a copy
  CHECKMAT_ACTION_ROLLED_BACK = 504,  ///< a solver went back to its last verified snapshot
  CHECKMAT_ACTION_GAVE_UP = 505,      ///< nothing helped: the status is FAILED
  CHECKMAT_ACTION_OUTVOTED = 506      ///< two replicas agreed against a third
};

/// Such as "compute" and "replayed"; "unknown" for a value that is none of the above.
const char* checkmat_site_name(checkmat_site site);
const char* checkmat_action_name(checkmat_action action);

/// One detected fault. The library sets `size`. Places are counted from 0, and are -1 where unknown.
typedef struct checkmat_event {
  size_t size;
  const char* operation;  ///< such as "gemm", "spmv", "pcg" or "cholesky-factor"
  const char* uuid;       ///< the GPU's, or "cpu"
  const char* message;    ///< the finding, in a sentence
  checkmat_site site;
  checkmat_action action;
  int32_t persistent;  ///< 1 if it came back when the work was done again
  int32_t reserved;
  int64_t row;
  int64_t col;
  int64_t batch;
  int64_t iteration;
  int64_t elements;  ///< a dense product's wrong elements, or the supernodes done again; otherwise 0
  double gap;        ///< what the check measured; 0 for an exact digest
  double threshold;  ///< what the check allowed
} checkmat_event;

/// Runs on the thread that gets the report. The event and its texts last until it returns. Like every
/// callback, it must not use the context's handles, nor leave by longjmp.
typedef void (*checkmat_event_fn)(const checkmat_event* event, void* data);

/// NULL removes the handler.
checkmat_error checkmat_context_on_event(checkmat_context* context, checkmat_event_fn handler, void* data);

typedef int32_t checkmat_fault_kind;
enum {
  CHECKMAT_FAULT_BIT = 0,     ///< one bit of one element flips
  CHECKMAT_FAULT_ZERO = 1,    ///< one element becomes zero
  CHECKMAT_FAULT_RANDOM = 2,  ///< one element becomes random bits
  CHECKMAT_FAULT_NAN = 3,     ///< one element becomes NaN or Inf
  CHECKMAT_FAULT_BURST = 4,   ///< 2 to 32 elements, 1 to 16 apart
  CHECKMAT_FAULT_TILE = 5     ///< a block of 128 elements, or 128 x 128 of a dense product
};

/// The faults that strike each operation.
typedef struct checkmat_fault_options {
  size_t size;
  checkmat_fault_kind kind;
  int32_t count;       ///< 0 to 1000; 1
  int32_t persistent;  ///< if not 0, a fault strikes every later step and retry
  checkmat_site site;  ///< CHECKMAT_DEFAULT draws one
  int64_t window;      ///< a solve is first struck in an iteration below this; 1
  int64_t element;     ///< modulo the length; CHECKMAT_DEFAULT draws one
  int64_t bit;         ///< 0 to 63, modulo the width; CHECKMAT_DEFAULT draws one
  uint64_t seed;       ///< 1
} checkmat_fault_options;

checkmat_error checkmat_fault_options_init(checkmat_fault_options* options, size_t size);

/// Corrupts the real data of every later operation of the context. Meanwhile the _async functions block.
checkmat_error checkmat_rehearsal_begin(checkmat_context* context, const checkmat_fault_options* options);
checkmat_error checkmat_rehearsal_end(checkmat_context* context);

#ifdef __cplusplus
}
#endif
