#include "ops/cooperation.hpp"

namespace checkmat::detail {
namespace {

/// On the CPU the two parts take turns.
struct ImmediateQueue {
  explicit ImmediateQueue(const CpuRuntime& runtime) : memory{runtime.memory()} {}

  [[nodiscard]] std::pmr::memory_resource* host_memory() const { return memory; }
  static void fork() {}
  static void copy(void* to, const void* from, std::size_t bytes) { CpuRuntime::copy(to, from, bytes); }
  static void call(void (*task)(void*), void* argument) { task(argument); }
  static void join() {}
  static void drain() {}

  std::pmr::memory_resource* memory;
};

}  // namespace

template <Real T>
std::unique_ptr<CooperationPlan<T>> make_cooperation(StoredMatrix<Cpu, T>& matrix) {
  return std::make_unique<Cooperator<Cpu, T, ImmediateQueue>>(matrix);
}

template std::unique_ptr<CooperationPlan<float>> make_cooperation(StoredMatrix<Cpu, float>&);
template std::unique_ptr<CooperationPlan<double>> make_cooperation(StoredMatrix<Cpu, double>&);

}  // namespace checkmat::detail
