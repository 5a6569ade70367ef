#pragma once

// Runs the campaign's steps where the matrices are, so that a trial on a GPU downloads only two numbers.

#include <concepts>

#include <checkmat/backend/cpu.hpp>

#include "floor.hpp"

#ifdef CHECKMAT_WITH_CUDA
#include <checkmat/backend/cuda.hpp>
#endif

namespace checkmat::cli {

template <std::invocable<Size> Step>
void for_each(const Cpu&, Size count, const Step& step) {
#ifdef _OPENMP  // not under nvcc
#pragma omp parallel for
#endif
  for (Size index = 0; index < count; ++index) step(index);
}

inline void find_largest(const Cpu&, const Compare& compare, Errors* out) {
  Errors largest;
  for (Size place = 0; place < compare.c.size(); ++place) largest.merge(compare(place));
  *out = largest;
}

#ifdef CHECKMAT_WITH_CUDA
// Both are enqueued on the context's stream. loops.cu lists the steps.
template <std::invocable<Size> Step>
void for_each(const Cuda& gpu, Size count, const Step& step);

void find_largest(const Cuda& gpu, const Compare& compare, Errors* out);
#endif

}  // namespace checkmat::cli
