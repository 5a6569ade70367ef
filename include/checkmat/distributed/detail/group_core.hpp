#pragma once

// The boundary between DeviceGroup's templates and the compiled group, which is in src/distributed/group/.

#include <cstddef>
#include <memory>

#include <checkmat/distributed/group_options.hpp>
#include <checkmat/ops/detail/gemm_plan.hpp>

namespace checkmat::detail::group {

class Port;

/// Each keeps its runtime alive.
[[nodiscard]] std::shared_ptr<Port> make_port(const std::shared_ptr<CpuRuntime>& runtime);
[[nodiscard]] std::shared_ptr<Port> make_port(const std::shared_ptr<CudaRuntime>& runtime);

class Core {
 public:
  Core() = default;
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  virtual ~Core() = default;

  virtual std::size_t add(std::shared_ptr<Port> port, const GroupMemberOptions& options) = 0;
  virtual void reinstate(std::size_t member) = 0;
  virtual GroupReport multiply(const GemmCall& call) = 0;
};

[[nodiscard]] std::unique_ptr<Core> make_core(const GroupOptions& options);

}  // namespace checkmat::detail::group
