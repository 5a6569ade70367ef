#include "gemm/lanes.hpp"

#include <cstdlib>
#include <string>
#include <string_view>

#include "device_call.hpp"

namespace checkmat::detail {
namespace {

void check(cublasStatus_t status, const char* doing) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw DeviceError{std::string{"cuBLAS failed "} + doing + ": " + cublasGetStatusString(status)};
}

bool is_switched_on(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string_view{value} != "0";
}

cudaDataType type_of(const Strided& x) {
  constexpr std::array types{CUDA_R_64F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF};
  return types.at(static_cast<std::size_t>(x.storage));
}

}  // namespace

Lanes& Lanes::of(CudaRuntime& runtime) {
  std::shared_ptr<void>& blas = runtime.attachments.blas;
  if (!blas) blas = std::make_shared<Lanes>(runtime);
  return *static_cast<Lanes*>(blas.get());
}

// The environment can make cuBLAS round more coarsely than the precision says, which would read as a fault.
// Its pedantic types ignore that.
Lanes::Lanes(const CudaRuntime& runtime)
    : main_{runtime.stream()},
      pedantic_single_{is_switched_on("NVIDIA_TF32_OVERRIDE") ||
                       is_switched_on("CUBLAS_EMULATE_SINGLE_PRECISION")},
      pedantic_double_{is_switched_on("CUBLAS_EMULATE_DOUBLE_PRECISION")} {
  const CurrentDevice current{runtime.device()};
  cudaStream_t side = nullptr;
  int priority = 0;
  check(cudaStreamGetPriority(main_, &priority), "to read the stream's priority");
  check(cudaStreamCreateWithPriority(&side, cudaStreamNonBlocking, priority), "to create a stream");
  side_.reset(side);
  void* mailbox = nullptr;
  check(cudaMallocHost(&mailbox, sizeof(GemmVerdict)), "to pin host memory");
  mailbox_.reset(mailbox);
  const auto memory = unowned(runtime.memory());
  tallies_ = {memory, 2 * max_tally_bytes * runtime.multiprocessors()};

  for (const Lane lane : {Lane::main, Lane::side}) {
    Station& station = stations_.at(static_cast<std::size_t>(lane));
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "to create an event");
    station.reached.reset(event);
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle), "to start");
    station.handle.reset(handle);
    station.workspace = {memory, Size{lane == Lane::main ? 32 : 8} << 20};
    check(cublasSetStream(handle, stream(lane)), "to take a stream");
    check(cublasSetWorkspace(handle, station.workspace.data(), station.workspace.size_bytes()),
          "to take a workspace");
    check(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
          "to set its math mode");
  }
}

void Lanes::multiply(const Problem& problem, Lane lane) const {
  const Problem p = problem.by_columns();
  const bool f64 = p.precision == Precision::f64;
  cublasComputeType_t compute =
      p.precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  if (p.precision == Precision::f32 && pedantic_single_) compute = CUBLAS_COMPUTE_32F_PEDANTIC;
  if (f64) compute = pedantic_double_ ? CUBLAS_COMPUTE_64F_PEDANTIC : CUBLAS_COMPUTE_64F;

  const std::array singles{static_cast<float>(p.alpha), static_cast<float>(p.beta)};
  const void* alpha = f64 ? static_cast<const void*>(&p.alpha) : singles.data();
  const void* beta = f64 ? static_cast<const void*>(&p.beta) : &singles[1];
  const auto op = [](const Strided& x) { return x.by_rows ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const auto narrow = [](Size n) { return static_cast<int>(n); };
  cublasHandle_t handle = station(lane).handle.get();
  const Strided& c = p.result;
  if (p.batches == 1) {
    check(cublasGemmEx(handle, op(p.a), op(p.b), narrow(p.m), narrow(p.n), narrow(p.k), alpha, p.a.data,
                       type_of(p.a), narrow(p.a.leading), p.b.data, type_of(p.b), narrow(p.b.leading), beta,
                       c.data, type_of(c), narrow(c.leading), compute, CUBLAS_GEMM_DEFAULT),
          "to multiply");
  } else {
    check(cublasGemmStridedBatchedEx(handle, op(p.a), op(p.b), narrow(p.m), narrow(p.n), narrow(p.k), alpha,
                                     p.a.data, type_of(p.a), narrow(p.a.leading), p.a.batch_stride, p.b.data,
                                     type_of(p.b), narrow(p.b.leading), p.b.batch_stride, beta, c.data,
                                     type_of(c), narrow(c.leading), c.batch_stride, narrow(p.batches),
                                     compute, CUBLAS_GEMM_DEFAULT),
          "to multiply");
  }
}

void Lanes::mark(Lane lane) const {
  check(cudaEventRecord(station(lane).reached.get(), stream(lane)), "to record an event");
}

void Lanes::await(Lane waiter, Lane other) const {
  check(cudaStreamWaitEvent(stream(waiter), station(other).reached.get()), "to wait for an event");
}

}  // namespace checkmat::detail
