#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "device_call.hpp"
#include "gemm/lanes.hpp"
#include "gemm/kernels.hpp"
#include "gemm/plan.hpp"

namespace checkmat::detail {
namespace {

/// The GemmSteps of a GPU.
class CudaGemmSteps {
 public:
  using Runtime = CudaRuntime;

  explicit CudaGemmSteps(CudaRuntime& runtime) : runtime_{runtime}, lanes_{Lanes::of(runtime)} {
    const CurrentDevice current{runtime.device()};
    check(cudaDeviceGetAttribute(&generation_, cudaDevAttrComputeCapabilityMajor, runtime.device()),
          "to read the GPU's properties");
  }

  void prepare(const Problem& problem) {
    precision_ = static_cast<std::size_t>(problem.precision);
    if (kernels_.at(precision_)) return;
    if (generation_ < 8 && (problem.precision == Precision::tf32 || problem.precision == Precision::bf16)) {
      throw InvalidArgument{"precision", std::string{to_string(problem.precision)} + " is not available on " +
                                             runtime_.settings.name + " (" + runtime_.settings.description +
                                             "): it needs compute capability 8.0"};
    }
    const CurrentDevice current{runtime_.device()};
    kernels_.at(precision_).emplace(problem.precision);
  }

  [[nodiscard]] GemmCosts costs() const {
    const bool has_tiles = kernel().has_tiles();
    return {.workers = runtime_.multiprocessors(),
            .has_tiles = has_tiles,
            .twice_up_to = has_tiles ? 0x1p28 : 0x1p24,
            .narrowest = has_tiles ? 256 : 64,
.spare_bytes = has_tiles ? 0 : 0x1p25};
  }

  [[nodiscard]] bool capturing() const {
    const CurrentDevice current{runtime_.device()};
    cudaStreamCaptureStatus status{};
    check(cudaStreamIsCapturing(runtime_.stream(), &status), "to look at the stream");
    return status != cudaStreamCaptureStatusNone;
  }

  [[nodiscard]] GemmVerdict* mailbox() const { return lanes_.mailbox(); }
  [[nodiscard]] static bool can_copy(const Fold& fold) { return folds_vectors(fold); }

  void multiply(const Problem& problem, Lane lane) const {
    const CurrentDevice current{runtime_.device()};
    lanes_.multiply(problem, lane);
  }

  void predict(const Problem& problem, Lane lane) const {
    const CurrentDevice current{runtime_.device()};
    const bool small = problem.m * problem.k * problem.batches <= Size{1} << 23 && problem.k <= 4096 && problem.n <= 32;
    const bool real = problem.precision == Precision::f64 || problem.precision == Precision::f32;
    if (small && real && kernel().has_tiles() && !std::getenv("NONARROW")) {
      launch_narrow_product(problem, chain(lane));
    } else {
      lanes_.multiply(problem, lane);
    }
  }

  void fold(const Fold& fold, Lane lane) const {
    const CurrentDevice current{runtime_.device()};
    launch_fold(fold, chain(lane));
  }

  void run(const Job auto& job, Lane lane) const {
    const CurrentDevice current{runtime_.device()};
    launch_job(job, runtime_.multiprocessors(), lanes_.stream(lane));
  }

  void compare(const CompareSums& sums) const {
    const CurrentDevice current{runtime_.device()};
    launch_comparison(sums, chain(Lane::main));
  }

  void synchronize() const { runtime_.synchronize(); }

  void settle(const Settle& settle) const {
    const CurrentDevice current{runtime_.device()};
    const Problem& p = settle.problem;
    const Size useful = greatest(greatest(settle.queue.count, settle.slots), p.m * p.n * p.batches / 512);
    kernel().launch(settle, static_cast<int>(least<Size>(useful, runtime_.multiprocessors())), lanes_.tallies(),
                    runtime_.stream());
  }

  void wait(Lane waiter, Lane other) const {
    const CurrentDevice current{runtime_.device()};
    lanes_.wait(waiter, other);
  }

 private:
  [[nodiscard]] const SettleKernel& kernel() const { return *kernels_.at(precision_); }

  [[nodiscard]] Chain chain(Lane lane) const { return {lanes_.stream(lane), kernel().compiled_for() >= 90 && !std::getenv("NOPDL")}; }

  CudaRuntime& runtime_;
  Lanes& lanes_;
  int generation_ = 0;
  std::array<std::optional<SettleKernel>, 5> kernels_;
  std::size_t precision_ = 0;  ///< of the latest prepare()
};

}  // namespace

std::shared_ptr<GemmPlan> make_gemm_plan(const std::shared_ptr<CudaRuntime>& runtime) {
  return std::make_shared<PlanOn<CudaGemmSteps>>(*runtime, runtime);
}

GemmPlan& own_gemm_plan(CudaRuntime& runtime) { return attached_plan<CudaGemmSteps>(runtime); }

}  // namespace checkmat::detail
