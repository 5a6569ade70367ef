#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/ops/sparse_operator.hpp>

#include "cases.hpp"
#include "peers/cusparse_product.hpp"

namespace checkmat::bench {
namespace {

/// The bytes read and written by a copy of 1 GiB on the device, in GB/s: the best of five, measured once.
double copy_bandwidth(const Vendor& vendor) {
  static const double bandwidth = [&] {
    constexpr Size bytes = Size{1} << 30;
    auto from = allocate<std::byte>(vendor.gpu(), bytes);
    auto to = allocate<std::byte>(vendor.gpu(), bytes);
    check(cudaMemsetAsync(from.data(), 0x5A, bytes, vendor.stream()));
    double best = 0;
    for (int trial = 0; trial < 5; ++trial) {
      const double ms = device_ms(vendor.stream(), [&] {
        check(cudaMemcpyAsync(to.data(), from.data(), bytes, cudaMemcpyDeviceToDevice, vendor.stream()));
      });
      best = std::max(best, 2e-6 * bytes / ms);
    }
    return best;
  }();
  return bandwidth;
}

/// The x and y that all entrants share. A sample is `batch` products back to back, and gives the time of one.
template <Real T>
class ProductSampler {
 public:
  using Operator = SparseOperator<Cuda, T>;

  ProductSampler(const Vendor& vendor, const Problem& problem, int batch)
      : vendor_{&vendor},
        problem_{&problem},
        batch_{batch},
        host_x_{random_vector<T>(problem.cols())},
        x_{upload(vendor.gpu(), host_x_)},
        y_{allocate<T>(vendor.gpu(), problem.rows())} {}

  [[nodiscard]] T* x() { return x_.data(); }
  [[nodiscard]] T* y() { return y_.data(); }

  [[nodiscard]] double in_vectors(std::size_t bytes) const {
    return static_cast<double>(bytes) / static_cast<double>(y_.size_bytes());
  }

  double enqueued(Operator& op, Status expected = Status::clean) {
    std::vector<PendingReport> pending;
    pending.reserve(static_cast<std::size_t>(batch_));
    const double ms = sample([&] { pending.push_back(op.multiply_async(1, x_, 0, y_)); });
    for (auto& report : pending) verify_status(report.get().status, "checkmat", expected);
    return ms;
  }

  double blocking(Operator& op) {
    return sample([&] { verify_status(op.multiply(1, x_, 0, y_).status, "checkmat"); });
  }

  double of_peer(CusparseProduct<T>& product) {
    return sample([&] { product.multiply(x(), y()); });
  }

  /// The warm-up. y starts near overflow, so an entrant cannot pass on another's result.
  void verify_entrants(const std::vector<Entrant>& entrants) {
    std::vector<T> host_y(static_cast<std::size_t>(y_.size()));
    for (const Entrant& entrant : entrants) {
      check(cudaMemsetAsync(y(), 0x7F, y_.size_bytes(), vendor_->stream()));
      entrant.run();
      checkmat::copy(vendor_->gpu(), y_, host_y);
      const Size wrong = problem_->wrong_rows(host_x_, host_y);
      verify(wrong == 0, entrant.timing.name, std::to_string(wrong) + " elements of y are wrong");
    }
  }

 private:
  template <std::invocable Multiply>
  double sample(const Multiply& multiply) {
    const double ms = device_ms(vendor_->stream(), [&] {
      for (int call = 0; call < batch_; ++call) multiply();
    });
    return ms / batch_;
  }

  const Vendor* vendor_;
  const Problem* problem_;
  int batch_;
  std::vector<T> host_x_;
  Buffer<T, Device> x_;
  Buffer<T, Device> y_;
};

/// A product reads the matrix, x and the column sums, and writes y.
template <Real T>
double bytes_moved(const SparseOperator<Cuda, T>& op, const DeviceCsr<T>& a) {
  const std::size_t matrix = op.borrows_matrix()
                                 ? a.offsets.size_bytes() + a.columns.size_bytes() + a.values.size_bytes()
                                 : op.matrix_bytes();
  return static_cast<double>(matrix) + (2.0 * a.cols + a.rows) * sizeof(T);
}

template <Real T>
Result against_cusparse(benchmark::State& state, const Vendor& vendor, const Problem& problem,
                        const DeviceCsr<T>& a, const SparseOptions& options) {
  using Operator = SparseOperator<Cuda, T>;
  Cuda unchecked_gpu{vendor.stream()};
  unchecked_gpu.set_checking(false);
  ProductSampler<T> sampler{vendor, problem, 20};

  const cusparseSpMVAlg_t algorithm = fastest_algorithm(vendor, a);
  auto checked = set_up([&] { return Operator{vendor.gpu(), a, options}; });
  auto unchecked = set_up([&] { return Operator{unchecked_gpu, a, options}; });
  auto csr = set_up([&] { return CusparseProduct<T>{vendor, a, algorithm, sampler.x(), sampler.y()}; });
  const auto sliced = fastest_sliced_product(vendor, problem.on_host(), sampler.x(), sampler.y());

  std::vector<Entrant> entrants;
  const auto enter = [&](const char* name, double setup, std::size_t bytes, std::function<double()> run) {
    entrants.push_back({{name, setup, sampler.in_vectors(bytes)}, std::move(run)});
  };
  enter("checkmat", checked.ms, checked.made.workspace_bytes(),
        [&] { return sampler.enqueued(checked.made); });
  enter("cusparse-csr", csr.ms, csr.made.workspace_bytes(), [&] { return sampler.of_peer(csr.made); });
  enter("unchecked", unchecked.ms, unchecked.made.workspace_bytes(),
        [&] { return sampler.enqueued(unchecked.made, Status::unchecked); });
  enter("blocking", 0, 0, [&] { return sampler.blocking(checked.made); });
  if (sliced) {
    enter("cusparse-sell", sliced->setup_ms, sliced->matrix.bytes() + sliced->product.workspace_bytes(),
          [&] { return sampler.of_peer(sliced->product); });
  }
  sampler.verify_entrants(entrants);
  const std::vector<Timing> timings = race(state, entrants);

  const bool sliced_wins = sliced && timings[4].ms < timings[1].ms;
  Timing best = timings[sliced_wins ? 4 : 1];
  best.name = "cusparse-best";
  const double bandwidth = 1e-6 * bytes_moved(checked.made, a) / timings[0].ms;
  return {.ours = timings[0],
          .peers = {timings[1], best, timings[2]},
          .per_step = true,
          .matrix_copy = sampler.in_vectors(checked.made.matrix_bytes()),
          .blocking_ms = timings[3].ms,
          .figures = {{"plan_in_spmvs", checked.ms / timings[0].ms},
                      {"gb_per_s", bandwidth},
                      {"copy_gb_per_s", copy_bandwidth(vendor)},
                      {"share_of_copy", bandwidth / copy_bandwidth(vendor), true},
                      {"best_slice_rows", sliced_wins ? static_cast<double>(sliced->matrix.slice_rows) : 0}}};
}

double share_beyond(const CsrMatrix<double>& a, int width) {
  Size beyond = 0;
#pragma omp parallel for reduction(+ : beyond)
  for (std::size_t i = 1; i < a.offsets.size(); ++i) {
    beyond += std::max<Size>(a.offsets[i] - a.offsets[i - 1] - width, 0);
  }
  return static_cast<double>(beyond) / static_cast<double>(a.offsets.back());
}

}  // namespace

Result spmv_case(benchmark::State& state, const Vendor& vendor, const Problem& problem) {
  return against_cusparse(state, vendor, problem, problem.on_device(), {});
}

Result borrowed_spmv_case(benchmark::State& state, const Vendor& vendor, const Problem& problem) {
  return against_cusparse(state, vendor, problem, problem.on_device(), {.borrow = true});
}

Result fp32_spmv_case(benchmark::State& state, const Vendor& vendor, const Problem& problem) {
  const Buffer<float, Device> values = problem.rounded_values(vendor.gpu());
  const DeviceCsr<double> a = problem.on_device();
  return against_cusparse<float>(state, vendor, problem,
                                 {a.rows, a.cols, a.offsets, a.columns, values.view()}, {});
}

Result cooperative_case(benchmark::State& state, const Vendor& vendor, const Problem& problem,
                        int ell_width) {
  const auto plan = [&](Cooperation cooperation) {
    const SparseOptions options{.ell_width = ell_width, .cooperation = cooperation};
    return set_up([&] { return SparseOperator<Cuda, double>{vendor.gpu(), problem.on_device(), options}; });
  };
  auto together = plan(Cooperation::always);
  auto alone = plan(Cooperation::never);
  ProductSampler<double> sampler{vendor, problem, 5};
  const std::vector<Entrant> entrants{
      {{"checkmat", together.ms, sampler.in_vectors(together.made.workspace_bytes())},
       [&] { return sampler.blocking(together.made); }},
      {{"gpu-alone", alone.ms, sampler.in_vectors(alone.made.workspace_bytes())},
       [&] { return sampler.blocking(alone.made); }},
      {{"async"}, [&] { return sampler.enqueued(together.made); }},
      {{"gpu-alone-async"}, [&] { return sampler.enqueued(alone.made); }},
  };
  sampler.verify_entrants(entrants);
  const std::vector<Timing> timings = race(state, entrants);
  return {.ours = timings[0],
          .peers = {timings[1]},
          .per_step = true,
          .matrix_copy = sampler.in_vectors(together.made.matrix_bytes()),
          .figures = {{"ell_width", static_cast<double>(ell_width)},
                      {"coo_share", share_beyond(problem.on_host(), ell_width)},
                      {"async_ms", timings[2].ms},
                      {"peer_async_ms", timings[3].ms}}};
}

}  // namespace checkmat::bench
