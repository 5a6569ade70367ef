// What only a GPU has: streams, graphs and a driver that may be missing.

#include "support/fixtures.hpp"

#ifdef CHECKMAT_WITH_CUDA

#include <cmath>
#include <memory>

#include <cuda_runtime_api.h>

namespace checkmat::test {
namespace {

auto make_stream() {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  return std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>{stream, cudaStreamDestroy};
}

TEST_CASE("cuda: a GPU that is not there is an error, with or without a driver", "[backend]") {
  CHECK_THROWS_AS(Cuda{CudaOptions{.device = Cuda::device_count()}}, DeviceError);
}

TEST_CASE("cuda: too much memory is an error that leaves the context usable", "[backend][cuda]") {
  const Cuda gpu;
  CHECK_THROWS_AS(allocate<double>(gpu, Size{1} << 40), OutOfMemory);
  CHECK(solve(gpu, from_dense({{4}}), {2}).report.ok());
  CHECK(gpu.uuid().size() == 40);
}

TEST_CASE("cuda: a captured product is checked at each replay", "[backend][cuda]") {
  Random random{1};
  const auto stream = make_stream();
  const Cuda gpu{stream.get()};
  auto a = model_problem("poisson2d:100");
  ResidentCsr<Cuda, double> resident{gpu, a};
  SparseOperator op{gpu, resident.view(), {.borrow = true}};
  const auto host_x = normal_vector(a.cols, random);
  const auto x = upload(gpu, host_x);
  auto y = allocate<double>(gpu, a.rows);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  REQUIRE(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal) == cudaSuccess);
  PendingReport pending = op.multiply_async(1, x, 0, y);
  REQUIRE(cudaStreamEndCapture(stream.get(), &graph) == cudaSuccess);
  REQUIRE(cudaGraphInstantiate(&replay, graph, 0) == cudaSuccess);
  const auto replayed = [&] {
    REQUIRE(cudaGraphLaunch(replay, stream.get()) == cudaSuccess);
    return pending.get().status;
  };

  CHECK(pending.get().status == Status::unchecked);
  CHECK(replayed() == Status::clean);
  a.values[5] *= 2;
  copy(gpu, a.values, resident.values);
  CHECK(replayed() == Status::failed);
  op.update_values(resident.view());
  CHECK(replayed() == Status::clean);
  CHECK(rows_beyond_rounding(download(gpu, y), 1, a, host_x) == 0);
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

TEST_CASE("cuda: a cooperative product can be captured", "[backend][cuda]") {
  Random random{1};
  const auto stream = make_stream();
  const Cuda gpu{stream.get()};
  auto a = model_problem("circuit:20000");
  SparseOperator op{gpu, a.view(), {.ell_width = 3, .cooperation = Cooperation::always}};
  auto x = allocate<double>(gpu, a.cols);
  auto y = allocate<double>(gpu, a.rows);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  REQUIRE(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal) == cudaSuccess);
  PendingReport pending = op.multiply_async(1, x, 0, y);
  REQUIRE(cudaStreamEndCapture(stream.get(), &graph) == cudaSuccess);
  REQUIRE(cudaGraphInstantiate(&replay, graph, 0) == cudaSuccess);
  for (int run = 0; run < 3; ++run) {
    const auto host_x = normal_vector(a.cols, random);
    copy(gpu, host_x, x);
    REQUIRE(cudaGraphLaunch(replay, stream.get()) == cudaSuccess);
    CHECK(pending.get().status == Status::clean);
    CHECK(rows_beyond_rounding(download(gpu, y), 1, a, host_x) == 0);
    a.values = normal_vector(static_cast<Index>(a.values.size()), random);
    op.update_values(a.view());
  }
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

TEST_CASE("cuda: a callable is given the context's stream, and need not wait", "[backend][cuda]") {
  const auto stream = make_stream();
  const Cuda gpu{stream.get()};
  const auto a = model_problem("poisson3d:30");
  const SparseOperator op{gpu, a.view()};
  const CustomOperator<Cuda, double> identity{
      gpu, a.rows, [&](DeviceView<const double> x, DeviceView<double> y, cudaStream_t given) {
        REQUIRE(given == stream.get());
        REQUIRE(cudaMemcpyAsync(y.data(), x.data(), x.size_bytes(), cudaMemcpyDefault, given) == cudaSuccess);
      }};
  Pcg pcg{op, identity};
  const auto [report, x] = solve_with(gpu, pcg, row_sums(a));
  CHECK((report.ok() && report.status == Status::clean && report.suspicions_cleared == 0));
}

TEST_CASE("cuda: a solve repeats its bits 100 times beside a busy stream", "[backend][cuda]") {
  const auto stream = make_stream();
  const auto busy_stream = make_stream();
  const Cuda gpu{stream.get()};
  const Cuda busy{busy_stream.get()};
  const auto a = model_problem("poisson3d:40");
  const auto b = row_sums(a);
  const SparseOperator op{gpu, a.view()};
  Pcg pcg{op, Jacobi{op}};
  SparseOperator other{busy, a.view()};
  const auto u = upload(busy, b);
  auto v = allocate<double>(busy, a.rows);

  const auto rhs = upload(gpu, b);
  auto x = allocate<double>(gpu, a.rows);
  const auto first = solve_with(gpu, pcg, b).x;
  for (int run = 0; run < 100; ++run) {
    copy(gpu, filled(a.rows, 0.0), x);
    for (int k = 0; k < 50; ++k) static_cast<void>(other.multiply_async(1, u, 0, v));
    REQUIRE(pcg.solve(rhs, x).status == Status::clean);
    REQUIRE((download(gpu, x) == first));
  }
  CHECK(other.multiply_async(1, u, 0, v).get().status == Status::clean);
}

}  // namespace
}  // namespace checkmat::test

#endif
