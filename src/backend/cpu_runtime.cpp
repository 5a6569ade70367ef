#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>

#include <omp.h>

#include <checkmat/backend/detail/cpu_runtime.hpp>
#include <checkmat/core/error.hpp>

namespace checkmat::detail {

CpuRuntime::CpuRuntime(int threads, std::pmr::memory_resource* memory)
    : threads_{threads > 0 ? threads : omp_get_max_threads()},
      memory_{memory != nullptr ? memory : std::pmr::new_delete_resource()} {
  if (threads < 0) throw InvalidArgument{"threads", std::to_string(threads) + " is negative"};
  settings.name = "cpu";
  settings.uuid = "cpu";
  settings.description = std::to_string(threads_) + (threads_ == 1 ? " thread" : " threads");
}

void CpuRuntime::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memmove(to, from, bytes);
}

void CpuRuntime::zero(void* to, std::size_t bytes) {
  if (bytes > 0) std::memset(to, 0, bytes);
}

Shape CpuRuntime::shape(Size lanes, Size entries) const {
  constexpr Size work_per_thread = 32768;  // less does not repay the barriers
  return {.blocks = static_cast<int>(std::clamp<Size>((4 * lanes + entries) / work_per_thread, 1, threads_))};
}

}  // namespace checkmat::detail
