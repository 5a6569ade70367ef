#pragma once

#include <concepts>
#include <cstddef>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <utility>
#include <variant>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/ops/detail/gemm_plan.hpp>
#include <checkmat/ops/pending_report.hpp>

#ifdef CHECKMAT_WITH_CUDA
#include <checkmat/backend/cuda.hpp>
#endif

#include "handle.hpp"

namespace checkmat::c_api {

#ifdef CHECKMAT_WITH_CUDA
using AnyContext = std::variant<Cpu, Cuda>;

template <template <class, class> class Plan>
  requires Backend<typename Plan<Cpu, double>::Context>
using AnyOf = std::variant<Plan<Cpu, double>, Plan<Cpu, float>, Plan<Cuda, double>, Plan<Cuda, float>>;
#else
using AnyContext = std::variant<Cpu>;

template <template <class, class> class Plan>
  requires Backend<typename Plan<Cpu, double>::Context>
using AnyOf = std::variant<Plan<Cpu, double>, Plan<Cpu, float>>;
#endif

/// Behind a checkmat_context. Every other body has a share in it as its first member, since the caller's
/// allocator must outlive their plans.
struct Session {
  using Opaque = checkmat_context;
  static constexpr const char* type_name = "checkmat_context";

  std::unique_ptr<std::pmr::memory_resource> allocator;
  AnyContext context;
  std::map<void*, std::shared_ptr<void>> allocations{};  ///< the buffers of checkmat_allocate()
  std::shared_ptr<detail::GemmPlan> gemm{};              ///< made by the first dense product
  std::optional<PendingReport> pending_gemm{};
  std::shared_ptr<Injector> injector{};
  Size injected_earlier = 0;  ///< by the injectors before that one

  /// Gives work(context).
  auto visit(std::invocable<Cpu&> auto&& work) { return std::visit(work, context); }
};

[[nodiscard]] inline const std::shared_ptr<Session>& session_of(const checkmat_context* context) {
  return open<Session>("context", context);
}

}  // namespace checkmat::c_api
