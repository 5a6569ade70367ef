#pragma once

#include <cfenv>
#include <cstddef>
#include <cstring>

#include <omp.h>

#include <checkmat/backend/cpu/runtime.hpp>

#include "backend/cpu_team.hpp"

namespace checkmat::detail {

template <Program P>
void CpuRuntime::launch(const P& program, Shape shape, std::byte* scratch) const {
#pragma omp parallel num_threads(shape.blocks) default(none) shared(program, scratch)
  {
    // The bounds assume rounding to nearest and subnormals, which a program built with -ffast-math turns off.
    std::fenv_t callers_environment;
    std::fegetenv(&callers_environment);
    std::fesetenv(FE_DFL_ENV);

    CpuTeam team{omp_get_thread_num(), omp_get_num_threads(), scratch + max_result_bytes};
    const P own_copy = program;  // no store can alias it, so its pointers stay in registers
    const typename P::Result result = own_copy(team);
    if (team.leader()) std::memcpy(scratch, &result, sizeof(result));

    std::fesetenv(&callers_environment);
  }
}

}  // namespace checkmat::detail

#define CHECKMAT_KERNEL(...) template void CpuRuntime::launch(const __VA_ARGS__&, Shape, std::byte*) const
