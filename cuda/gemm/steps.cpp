#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "device_call.hpp"
#include "gemm/kernels.hpp"
#include "gemm/lanes.hpp"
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

  void multiply(const Problem& problem) const {
    const CurrentDevice current{runtime_.device()};
    lanes_.multiply(problem, Lane::main);
  }

  void predict(const Problem& p) const {
    const CurrentDevice current{runtime_.device()};
    const Size most = p.precision == Precision::f32 ? 1 << 23 : p.precision == Precision::f64 ? 1 << 20 : 0;
    if (p.m * p.k * p.batches <= most && p.k <= 4096 && p.n <= 32 && kernel().has_tiles()) {
      launch_narrow_product(p, chain(Lane::side));
    } else {
      lanes_.multiply(p, Lane::side);
    }
  }

  /// cuBLAS's kernels for the narrow precisions, and short ones in FP64, hold every multiprocessor to their
  /// end. Before those, B is better encoded while the host is still busy launching them.
  [[nodiscard]] static bool leaves_gaps(const Problem& p) {
    const double work = static_cast<double>(p.m * p.n * p.batches) * static_cast<double>(p.k);
    return p.precision == Precision::f32 || (p.precision == Precision::f64 && work > 0x1p32);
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
    kernel().launch(settle, static_cast<int>(least<Size>(useful, runtime_.multiprocessors())),
                    lanes_.tallies(), runtime_.stream());
  }

  void mark(Lane lane) const {
    const CurrentDevice current{runtime_.device()};
    lanes_.mark(lane);
  }

  void await(Lane waiter, Lane other) const {
    const CurrentDevice current{runtime_.device()};
    lanes_.await(waiter, other);
  }

 private:
  [[nodiscard]] const SettleKernel& kernel() const { return *kernels_.at(precision_); }

  [[nodiscard]] Chain chain(Lane lane) const { return {lanes_.stream(lane), kernel().compiled_for() >= 90}; }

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
