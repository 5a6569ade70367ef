#pragma once

// checkmat for C99, and for any language that can call C. Link with -lcheckmat. docs/c-api.md is the manual.
//
// - A function that fills a report with a verdict returns CHECKMAT_SUCCESS only if the result is usable. An
//   _async function returns before there is a verdict: only its _wait gives one.
// - Each struct starts with `size`, which the caller sets to its sizeof. Later releases only append members.
//   Options start from their _init function, and a NULL in their place stands for the defaults.
// - Handles keep alive what they were made from, so they may be destroyed in any order. Use a context and all
//   that was made from it from one thread at a time.
// - Vectors and dense matrices are in the context's memory: the GPU's for CUDA. All else is in the host's.

#include <checkmat/c/base.h>
#include <checkmat/c/checkpoint.h>
#include <checkmat/c/cholesky.h>
#include <checkmat/c/context.h>
#include <checkmat/c/faults.h>
#include <checkmat/c/gemm.h>
#include <checkmat/c/governor.h>
#include <checkmat/c/pcg.h>
#include <checkmat/c/sparse.h>
