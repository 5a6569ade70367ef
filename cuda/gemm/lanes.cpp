#include "gemm/lanes.hpp"

namespace checkmat::detail {
namespace {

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

Lanes::Lanes(const CudaRuntime& runtime, CommonHandle* common) : runtime_{runtime}, common_{common} {
  const CurrentDevice current{runtime.device()};
  side_ = make_stream_beside(runtime.stream());
  mailbox_ = make_pinned(sizeof(GemmVerdict));
  const auto memory = unowned(runtime.memory());
  tallies_ = {memory, 2 * max_tally_bytes * runtime.multiprocessors()};

  for (const Lane lane : {Lane::main, Lane::side}) {
    Station& station = stations_.at(static_cast<std::size_t>(lane));
    station.reached = make_event();
    if (common != nullptr && lane == Lane::main) continue;
    station.workspace = {memory, Size{lane == Lane::main ? 32 : 8} << 20};
    if (common != nullptr) continue;
    station.handle = make_cublas_handle();
    bind(station.handle.get(), lane);
  }
}

void Lanes::bind(cublasHandle_t handle, Lane lane) const {
  const Buffer<std::byte, Device>& workspace = station(lane).workspace;
  check(cublasSetStream(handle, stream(lane)), "to take a stream");
  check(cublasSetWorkspace(handle, const_cast<std::byte*>(workspace.data()), workspace.size_bytes()),
        "to take a workspace");
}

void Lanes::multiply(const Problem& problem, Lane lane) const {
  const Problem p = problem.by_columns();
  const bool f64 = p.precision == Precision::f64;
  cublasComputeType_t compute =
      p.precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  if (p.precision == Precision::f32) compute = types_.f32;
  if (f64) compute = types_.f64;

  const std::array singles{static_cast<float>(p.alpha), static_cast<float>(p.beta)};
  const void* alpha = f64 ? static_cast<const void*>(&p.alpha) : singles.data();
  const void* beta = f64 ? static_cast<const void*>(&p.beta) : &singles[1];
  const auto op = [](const Strided& x) { return x.by_rows ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const auto narrow = [](Size n) { return static_cast<int>(n); };
  cublasHandle_t handle = station(lane).handle.get();
  std::unique_lock<std::mutex> turn;
  if (common_ != nullptr) {
    turn = std::unique_lock{common_->mutex};
    handle = common_->handle.get();
    bind(handle, lane);
  }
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
