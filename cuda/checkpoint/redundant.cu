#include <utility>

#include <checkmat/backend/cuda.hpp>
#include <checkmat/backend/detail/crew.hpp>

#include "checkpoint/redundant/seat.hpp"
#include "device_call.hpp"
#include "kernel.cuh"

namespace checkmat::detail {

CHECKMAT_KERNEL(CompareCopies);

namespace {

class CudaSeat final : public Seat {
 public:
  explicit CudaSeat(const Cuda& context) : runtime_{Access::state(context)} {}

  [[nodiscard]] const Settings& settings() const override { return runtime_->settings; }
  [[nodiscard]] std::pmr::memory_resource* memory() const override { return runtime_->memory(); }

  void require_reachable(const char* argument, const void* address) const override {
    runtime_->require_reachable(argument, address);
  }

  void copy(std::byte* to, const std::byte* from, Size bytes) override {
    const CurrentDevice current{runtime_->device()};
    check(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDefault, runtime_->stream()),
          "to copy");
  }

  void fill(std::byte* to, std::uint8_t value, Size bytes) override {
    const CurrentDevice current{runtime_->device()};
    check(cudaMemsetAsync(to, value, static_cast<std::size_t>(bytes), runtime_->stream()), "to fill memory");
  }

  void compare(const CompareCopies& program, std::byte* scratch) override {
    const Size loads = divide_up(program.bytes, 16);
    runtime_->launch(program, runtime_->shape(loads, loads), scratch);
  }

  [[nodiscard]] Size scratch_bytes() const override {
    return Crew<Cuda>::scratch_bytes({.blocks = runtime_->multiprocessors()});
  }

  /// A launch that fails leaves only the thread's last error, and copies that agree since nothing wrote to
  /// them. An earlier error would mask it, and is the caller's to know, so it is not just cleared.
  void invoke(const std::function<void()>& work) override {
    const CurrentDevice current{runtime_->device()};
    check(cudaGetLastError(), "in an earlier call, whose error was still pending");
    try {
      work();
    } catch (...) {
      cudaGetLastError();  // the exception speaks for it
      throw;
    }
    check(cudaGetLastError(), "in the protected callable");
  }

  void synchronize() override { runtime_->synchronize(); }

 private:
  std::shared_ptr<CudaRuntime> runtime_;
};

}  // namespace

std::unique_ptr<Seat> make_seat(const Cuda& context) { return std::make_unique<CudaSeat>(context); }

std::unique_ptr<RedundantPlan> make_redundant_plan(const std::vector<Cuda>& contexts,
                                                   const RedundantOptions& options) {
  Seats seats;
  for (const Cuda& context : contexts) seats.push_back(make_seat(context));
  return make_seated_plan(std::move(seats), options);
}

}  // namespace checkmat::detail
