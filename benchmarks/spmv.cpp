#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/ops/sparse_operator.hpp>

#include "cases.hpp"

namespace checkmat::bench {
namespace {

/// The products in one sample, enqueued back to back.
constexpr int batch = 20;

using Operator = SparseOperator<Cuda, double>;

void verify_status(const Report& report, Status expected) {
  verify(report.status == expected, "checkmat", "the status is " + std::string{to_string(report.status)});
}

double sample_async(cudaStream_t stream, Operator& op, const DeviceVector& x, DeviceVector& y,
                    Status expected) {
  std::vector<PendingReport> pending;
  pending.reserve(batch);
  const double ms = device_ms(stream, [&] {
    for (int call = 0; call < batch; ++call) pending.push_back(op.multiply_async(1.0, x, 0.0, y));
  });
  for (auto& report : pending) verify_status(report.get(), expected);
  return ms / batch;
}

double sample_blocking(cudaStream_t stream, Operator& op, const DeviceVector& x, DeviceVector& y) {
  const double ms = device_ms(stream, [&] {
    for (int call = 0; call < batch; ++call) verify_status(op.multiply(1.0, x, 0.0, y), Status::clean);
  });
  return ms / batch;
}

double sample_cusparse(cudaStream_t stream, CusparseProduct& product, DeviceVector& x, DeviceVector& y) {
  const double ms = device_ms(stream, [&] {
    for (int call = 0; call < batch; ++call) product.multiply(x.data(), y.data());
  });
  return ms / batch;
}

}  // namespace

Result spmv_case(benchmark::State& state, const Vendor& vendor, const Problem& problem,
                 const SparseOptions& options) {
  cudaStream_t stream = vendor.stream();
  const Cuda gpu{stream};
  Cuda unchecked_gpu{stream};
  unchecked_gpu.set_checking(false);

  const std::vector<double> host_x = random_vector(problem.rows());
  DeviceVector x = upload(gpu, host_x);
  DeviceVector y = allocate<double>(gpu, problem.rows());

  const cusparseSpMVAlg_t algorithm = fastest_algorithm(vendor, problem);
  const auto plan_checked = [&] { return Operator{gpu, problem.on_device(), options}; };
  const auto plan_unchecked = [&] { return Operator{unchecked_gpu, problem.on_device(), options}; };
  const auto plan_cusparse = [&] { return CusparseProduct{vendor, problem, algorithm, x.data(), y.data()}; };
  Operator checked = plan_checked();
  Operator unchecked = plan_unchecked();
  CusparseProduct cusparse = plan_cusparse();

  std::vector<Entrant> entrants;
  const auto enter = [&](const char* name, double setup, std::size_t bytes,
                         const std::function<double()>& run) {
    const Timing timing{.name = name, .setup_ms = setup, .workspace = problem.in_vectors(bytes)};
    entrants.push_back({.timing = timing, .run = run});
  };
  enter("checkmat", setup_ms(plan_checked), checked.workspace_bytes(),
        [&] { return sample_async(stream, checked, x, y, Status::clean); });
  enter("cusparse-csr", setup_ms(plan_cusparse), cusparse.workspace_bytes(),
        [&] { return sample_cusparse(stream, cusparse, x, y); });
  enter("unchecked", setup_ms(plan_unchecked), unchecked.workspace_bytes(),
        [&] { return sample_async(stream, unchecked, x, y, Status::unchecked); });
  enter("blocking", 0, 0, [&] { return sample_blocking(stream, checked, x, y); });

  // The warm-up. y starts as NaN, so an entrant cannot pass on another's result.
  for (const Entrant& entrant : entrants) {
    check(cudaMemsetAsync(y.data(), 0xFF, y.size_bytes(), stream));
    entrant.run();
    const Size wrong = problem.wrong_rows(host_x, download(gpu, y));
    verify(wrong == 0, entrant.timing.name, std::to_string(wrong) + " elements of y are wrong");
  }

  const std::vector<Timing> timings = race(state, entrants);
  return {.ours = timings[0],
          .peers = {timings[1], timings[2]},
          .matrix_copy = problem.in_vectors(checked.matrix_bytes()),
          .blocking_ms = timings[3].ms};
}

}  // namespace checkmat::bench
