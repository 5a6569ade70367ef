// PCG with each preconditioner against Jacobi-PCG, on one plan.

#include <concepts>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/solvers/amg.hpp>
#include <checkmat/solvers/block_jacobi.hpp>
#include <checkmat/solvers/chebyshev.hpp>
#include <checkmat/solvers/jacobi.hpp>
#include <checkmat/solvers/pcg.hpp>

#include "cases.hpp"

namespace checkmat::bench {
namespace {

using GpuOperator = SparseOperator<Cuda, double>;

/// A solver, and what its preconditioner cost.
struct Preconditioned {
  std::string name;
  double setup_ms = 0;
  std::function<SolveReport(const DeviceVector& b, DeviceVector& x)> solve;
  Size iterations = 0;  ///< 0 until it has solved
};

/// Far more than any of these problems needs.
PcgOptions bounded_options() { return {.rtol = solve_rtol, .max_iterations = 20000}; }

Result against_jacobi(benchmark::State& state, const Vendor& vendor, const Problem& problem,
                      const GpuOperator& op, Preconditioned ours) {
  const auto diagonal = set_up([&] { return Jacobi{op}; });
  Pcg pcg{op, diagonal.made, bounded_options()};
  Preconditioned jacobi{"jacobi", diagonal.ms,
                        [&](const DeviceVector& b, DeviceVector& x) { return pcg.solve(b, x); }};

  const std::vector<double> host_b = problem.row_sums();
  const DeviceVector b = upload(vendor.gpu(), host_b);
  DeviceVector x = allocate<double>(vendor.gpu(), problem.rows());
  // The first sample is verified on the host. It also loads the kernels, and so is not the median.
  const auto sample = [&](Preconditioned& solver) {
    check(cudaMemsetAsync(x.data(), 0, x.size_bytes(), vendor.stream()));
    SolveReport report;
    const double ms = device_ms(vendor.stream(), [&] { report = solver.solve(b, x); });
    verify_status(report.status, solver.name);
    const double residual = solver.iterations == 0
                                ? problem.relative_residual(host_b, download(vendor.gpu(), x))
                                : report.relative_residual;
    verify_solved(solver.name, report.ok(), residual, 1.01 * solve_rtol);
    solver.iterations = report.iterations;
    return ms;
  };
  const std::vector<Timing> timings = race(
      state, {{{ours.name}, [&] { return sample(ours); }}, {{jacobi.name}, [&] { return sample(jacobi); }}});

  const double saved_ms = timings[1].ms - timings[0].ms;
  const double solves_to_repay =
      saved_ms > 0 ? (ours.setup_ms - jacobi.setup_ms) / saved_ms : std::numeric_limits<double>::infinity();
  return {.ours = timings[0],
          .peers = {timings[1]},
          .iterations = ours.iterations,
          .figures = {{"peer_iterations", static_cast<double>(jacobi.iterations)},
                      {"setup_ms", ours.setup_ms},
                      {"peer_setup_ms", jacobi.setup_ms},
                      {"setup_ns_per_nonzero", 1e6 * ours.setup_ms / static_cast<double>(op.entries())},
                      {"solves_to_repay", solves_to_repay}}};
}

/// The preconditioner is built once, after one for a small problem has loaded its kernels.
template <std::invocable<const GpuOperator&> Make>
Result preconditioner_case(benchmark::State& state, const Vendor& vendor, const Problem& problem,
                           const Make& make) {
  const Problem small{vendor.gpu(), miniature(problem.name())};
  static_cast<void>(make(GpuOperator{vendor.gpu(), small.on_device()}));

  const GpuOperator op{vendor.gpu(), problem.on_device()};
  const Stopwatch watch;
  auto preconditioner = make(op);
  vendor.gpu().synchronize();
  const double setup = watch.ms();
  Pcg pcg{op, preconditioner, bounded_options()};
  const auto solve = [&](const DeviceVector& b, DeviceVector& x) { return pcg.solve(b, x); };
  Result result = against_jacobi(state, vendor, problem, op, {"checkmat", setup, solve});
  if constexpr (std::same_as<decltype(make(op)), Amg<Cuda, double>>) {
    result.figures.push_back({"levels", static_cast<double>(preconditioner.levels())});
    result.figures.push_back({"operator_complexity", preconditioner.operator_complexity()});
  }
  return result;
}

}  // namespace

Result amg_case(benchmark::State& state, const Vendor& vendor, const Problem& problem) {
  return preconditioner_case(state, vendor, problem,
                             [](const GpuOperator& op) { return Amg<Cuda, double>{op}; });
}

Result chebyshev_case(benchmark::State& state, const Vendor& vendor, const Problem& problem) {
  return preconditioner_case(state, vendor, problem,
                             [](const GpuOperator& op) { return Chebyshev<Cuda, double>{op}; });
}

Result block_jacobi_case(benchmark::State& state, const Vendor& vendor, const Problem& problem) {
  return preconditioner_case(state, vendor, problem, [](const GpuOperator& op) {
    return BlockJacobi<Cuda, double>{op, {.block_size = 3}};
  });
}

}  // namespace checkmat::bench
