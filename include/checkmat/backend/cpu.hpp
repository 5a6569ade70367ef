#pragma once

#include <memory>
#include <memory_resource>

#include <checkmat/backend/detail/context.hpp>
#include <checkmat/backend/detail/cpu_runtime.hpp>

namespace checkmat {

struct CpuOptions {
  int threads = 0;                              ///< at most this many; 0 takes OpenMP's default
  std::pmr::memory_resource* memory = nullptr;  ///< for plans and buffers, which it must outlive
};

/// The CPU back end, on OpenMP threads.
class Cpu : public detail::Context<detail::CpuRuntime> {
 public:
  Cpu() : Cpu{CpuOptions{}} {}
  explicit Cpu(const CpuOptions& options)
      : Context{std::make_shared<Runtime>(options.threads, options.memory)} {}
};

}  // namespace checkmat
