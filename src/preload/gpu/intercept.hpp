#pragma once

#include <concepts>
#include <type_traits>

#include "preload/gpu/call.hpp"
#include "preload/routine.hpp"
#include "preload/session.hpp"

namespace checkmat::detail::preload {

/// One interposed call, whose `arguments` reach the vendor as they came. `describe` fills in a GpuCall.
template <std::invocable<GpuCall&> Describe, class... Arguments>
  requires(std::is_scalar_v<Arguments> && ...)
cublasStatus_t intercept(Routine& routine, const void* caller, Describe describe, Arguments... arguments) {
  auto* const vendor = routine.as<cublasStatus_t(Arguments...)>(caller);
  // What cuBLAS asks of cuBLASLt is a step of another routine, with options that no interface shows.
  if (Inside::already() || routine.bind(caller).from_cublas) return vendor(arguments...);

  const Inside inside;
  GpuCall call{.caller = caller, .label = {.routine = routine.name()}};
  describe(call);
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  const auto forward = [&] { status = vendor(arguments...); };
  run_on_gpu(call, Callback{forward}, status);
  return status;
}

}  // namespace checkmat::detail::preload
