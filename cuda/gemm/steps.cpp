#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "device_call.hpp"
#include "gemm/cublas.hpp"
#include "gemm/kernels.hpp"
#include "gemm/plan.hpp"

namespace checkmat::detail {
namespace {

/// The GemmSteps of a GPU.
class CudaGemmSteps {
 public:
  using Runtime = CudaRuntime;

  explicit CudaGemmSteps(CudaRuntime& runtime) : runtime_{runtime}, cublas_{Cublas::of(runtime)} {
    const CurrentDevice current{runtime.device()};
    check(cudaDeviceGetAttribute(&generation_, cudaDevAttrComputeCapabilityMajor, runtime.device()),
          "to read the GPU's properties");
    void* mailbox = nullptr;
    check(cudaMallocHost(&mailbox, sizeof(GemmVerdict)), "to pin host memory");
    mailbox_.reset(mailbox);
    tallies_ = {std::shared_ptr<std::pmr::memory_resource>{std::shared_ptr<void>{}, runtime.memory()},
                2 * max_tally_bytes * runtime.multiprocessors()};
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
            .narrowest = has_tiles ? 256 : 64};
  }

  [[nodiscard]] bool capturing() const {
    const CurrentDevice current{runtime_.device()};
    cudaStreamCaptureStatus status{};
    check(cudaStreamIsCapturing(runtime_.stream(), &status), "to look at the stream");
    return status != cudaStreamCaptureStatusNone;
  }

  [[nodiscard]] GemmVerdict* mailbox() const { return static_cast<GemmVerdict*>(mailbox_.get()); }
  [[nodiscard]] static bool can_copy(const Fold& fold) { return folds_vectors(fold); }

  void multiply(const Problem& problem, Lane lane) const {
    const CurrentDevice current{runtime_.device()};
    cublas_.multiply(problem, lane);
  }

  void fold(const Fold& fold, Lane lane) const {
    const CurrentDevice current{runtime_.device()};
    launch_fold(fold, cublas_.stream(lane));
  }

  void run(const Job auto& job, Lane lane) const {
    const CurrentDevice current{runtime_.device()};
    launch_job(job, runtime_.multiprocessors(), cublas_.stream(lane));
  }

  void settle(const Settle& settle) {
    const CurrentDevice current{runtime_.device()};
    const Problem& p = settle.problem;
    const Size useful = greatest(greatest(settle.queue.count, settle.slots), p.m * p.n * p.batches / 512);
    kernel().launch(settle, static_cast<int>(least<Size>(useful, runtime_.multiprocessors())), tallies_.data(),
                    runtime_.stream());
  }

  void wait(Lane waiter, Lane other) const {
    const CurrentDevice current{runtime_.device()};
    cublas_.wait(waiter, other);
  }

 private:
  [[nodiscard]] const SettleKernel& kernel() const { return *kernels_.at(precision_); }

  CudaRuntime& runtime_;
  const Cublas& cublas_;
  int generation_ = 0;
  std::unique_ptr<void, decltype(&cudaFreeHost)> mailbox_{nullptr, cudaFreeHost};
  Buffer<std::byte, Device> tallies_;
  std::array<std::optional<SettleKernel>, 5> kernels_;
  std::size_t precision_ = 0;  ///< of the latest prepare()
};

}  // namespace

std::shared_ptr<GemmPlan> make_gemm_plan(const std::shared_ptr<CudaRuntime>& runtime) {
  return std::make_shared<PlanOn<CudaGemmSteps>>(*runtime, runtime);
}

GemmPlan& own_gemm_plan(CudaRuntime& runtime) { return attached_plan<CudaGemmSteps>(runtime); }

}  // namespace checkmat::detail
