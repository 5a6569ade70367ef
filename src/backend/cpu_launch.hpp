#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>

#include <omp.h>

#include <checkmat/backend/detail/cpu_runtime.hpp>
#include <checkmat/core/detail/default_rounding.hpp>

#include "backend/cpu_team.hpp"

namespace checkmat::detail {

/// Runs body(team) on at most `threads` threads. A team that reduces needs room for two tallies from each.
void in_parallel(int threads, std::byte* tallies, const std::invocable<CpuTeam&> auto& body) {
#pragma omp parallel num_threads(threads) default(none) shared(body, tallies)
  {
    const DefaultRounding rounding;
    CpuTeam team{omp_get_thread_num(), omp_get_num_threads(), tallies};
    body(team);
  }
}

template <Program P>
void CpuRuntime::launch(const P& program, Shape shape, std::byte* scratch) const {
  in_parallel(shape.blocks, scratch + max_result_bytes, [&](CpuTeam& team) {
    const P own_copy = program;  // no store can alias it, so its pointers stay in registers
    const typename P::Result result = own_copy(team);
    if (team.leader()) std::memcpy(scratch, &result, sizeof(result));
  });
}

}  // namespace checkmat::detail

#define CHECKMAT_KERNEL(...) template void CpuRuntime::launch(const __VA_ARGS__&, Shape, std::byte*) const
