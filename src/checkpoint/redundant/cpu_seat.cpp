#include <cstring>
#include <utility>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/backend/detail/crew.hpp>

#include "backend/cpu_launch.hpp"
#include "checkpoint/redundant/seat.hpp"

namespace checkmat::detail {
namespace {

class CpuSeat final : public Seat {
 public:
  explicit CpuSeat(const Cpu& context) : runtime_{Access::state(context)} {}

  [[nodiscard]] const Settings& settings() const override { return runtime_->settings; }
  [[nodiscard]] std::pmr::memory_resource* memory() const override { return runtime_->memory(); }
  void require_reachable(const char* /*argument*/, const void* /*address*/) const override {}

  void copy(std::byte* to, const std::byte* from, Size bytes) override {
    CpuRuntime::copy(to, from, static_cast<std::size_t>(bytes));
  }

  void fill(std::byte* to, std::uint8_t value, Size bytes) override {
    std::memset(to, value, static_cast<std::size_t>(bytes));
  }

  void compare(const CompareCopies& program, std::byte* scratch) override {
    runtime_->launch(program, runtime_->shape(program.bytes / 64, 0), scratch);
  }

  [[nodiscard]] Size scratch_bytes() const override {
    return Crew<Cpu>::scratch_bytes(runtime_->shape(Size{1} << 40, 0));
  }

  void invoke(const std::function<void()>& work) override { work(); }
  void synchronize() override {}

 private:
  std::shared_ptr<CpuRuntime> runtime_;
};

}  // namespace

std::unique_ptr<Seat> make_seat(const Cpu& context) { return std::make_unique<CpuSeat>(context); }

std::unique_ptr<RedundantPlan> make_redundant_plan(const std::vector<Cpu>& contexts,
                                                   const RedundantOptions& options) {
  Seats seats;
  for (const Cpu& context : contexts) seats.push_back(make_seat(context));
  return make_seated_plan(std::move(seats), options);
}

}  // namespace checkmat::detail
