// Jacobi-PCG from host arrays to x on the host, by the wall clock.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/backend/transfer.hpp>
#include <checkmat/solvers/jacobi.hpp>
#include <checkmat/solvers/pcg.hpp>

#include "cases.hpp"
#include "peers/library_pcg.hpp"

namespace checkmat::bench {
namespace {

struct WholeSolve {
  double ms = 0;
  double setup_ms = 0;  ///< the part before the solver starts: upload and planning
  Size iterations = 0;
};

/// Ax = A·1 on the host, with 32-bit offsets for all. Each solve starts from x = 0 and verifies its answer.
/// Freeing the solver is not timed.
class HostSystem {
 public:
  HostSystem(const Vendor& vendor, const Problem& problem)
      : vendor_{&vendor},
        problem_{&problem},
        offsets_(problem.on_host().offsets.begin(), problem.on_host().offsets.end()),
        b_{problem.row_sums()},
        x_(b_.size()) {}

  WholeSolve on_gpu() {
    const Cuda& gpu = vendor_->gpu();
    const Stopwatch watch;
    const SparseOperator<Cuda, double> op{gpu, matrix()};
    Pcg pcg{op, Jacobi{op}, PcgOptions{.rtol = solve_rtol}};
    const DeviceVector b = upload(gpu, b_);
    DeviceVector x = zeros();
    const double setup = watch.ms();
    const SolveReport report = pcg.solve(b, x);
    checkmat::copy(gpu, x, x_);
    const double ms = watch.ms();
    verify_status(report.status, "checkmat");
    verify_solved("checkmat", report.ok(), problem_->relative_residual(b_, x_), 1.01 * solve_rtol);
    return {.ms = ms, .setup_ms = setup, .iterations = report.iterations};
  }

  /// It has checkmat's upload through pinned memory, which beats a plain cudaMemcpy.
  WholeSolve by_library(cusparseSpMVAlg_t algorithm) {
    const Cuda& gpu = vendor_->gpu();
    const auto a = matrix();
    const Stopwatch watch;
    const auto offsets = upload(gpu, a.offsets);
    const auto columns = upload(gpu, a.columns);
    const auto values = upload(gpu, a.values);
    const DeviceVector b = upload(gpu, b_);
    DeviceVector x = zeros();
    const DeviceCsr<double> uploaded{a.rows, a.cols, offsets.view(), columns.view(), values.view()};
    LibraryPcg pcg{*vendor_, uploaded, algorithm, LibraryPcg::Mode::loop, x.data()};
    const double setup = watch.ms();
    const LibraryPcg::Ending ending = pcg.solve(b.data(), solve_rtol, 20000);
    checkmat::copy(gpu, x, x_);
    const double ms = watch.ms();
    verify_solved("library-loop", ending.converged, problem_->relative_residual(b_, x_), 10 * solve_rtol);
    return {.ms = ms, .setup_ms = setup, .iterations = ending.iterations};
  }

  /// Extrapolated. A solve of one iteration bears the costs that come once, such as page faults; a second one
  /// gives the time of each further iteration.
  WholeSolve on_cpu(Size iterations) {
    constexpr Size timed_iterations = 50;
    std::vector<double> x(b_.size());
    const Stopwatch watch;
    const SparseOperator<Cpu, double> op{Cpu{}, matrix()};
    Pcg pcg{op, Jacobi{op}, PcgOptions{.rtol = solve_rtol, .max_iterations = 1}};
    const double setup = watch.ms();
    verify_status(pcg.solve(b_, x).status, "cpu");
    const double start = watch.ms();
    pcg.set_options({.rtol = solve_rtol, .max_iterations = timed_iterations});
    const SolveReport report = pcg.solve(b_, x);
    const double each = (watch.ms() - start) / static_cast<double>(report.iterations);

    verify_status(report.status, "cpu");
    const double residual = problem_->relative_residual(b_, x);
    verify(report.iterations > 0 && residual < 1 && std::abs(report.relative_residual / residual - 1) < 0.01,
           "cpu", "its x does not have the residual that it reports, or has not improved");
    return {.ms = start + each * static_cast<double>(iterations - 1),
            .setup_ms = setup,
            .iterations = iterations};
  }

 private:
  [[nodiscard]] CsrView<double, std::int32_t, Host> matrix() const {
    const CsrMatrix<double>& a = problem_->on_host();
    return {a.rows, a.cols, offsets_, a.columns, a.values};
  }

  [[nodiscard]] DeviceVector zeros() const {
    DeviceVector x = allocate<double>(vendor_->gpu(), problem_->rows());
    check(cudaMemsetAsync(x.data(), 0, x.size_bytes(), vendor_->stream()));
    return x;
  }

  const Vendor* vendor_;
  const Problem* problem_;
  std::vector<std::int32_t> offsets_;
  std::vector<double> b_;
  std::vector<double> x_;
};

}  // namespace

Result whole_solve_case(benchmark::State& state, const Vendor& vendor, const Problem& problem) {
  // The trial also makes the context's pinned buffers, which a program does once.
  const cusparseSpMVAlg_t algorithm = fastest_algorithm(vendor, problem.on_device());
  const Problem small{vendor.gpu(), miniature(problem.name())};
  HostSystem warm_up{vendor, small};
  warm_up.on_gpu();
  warm_up.by_library(algorithm);

  // In the first round the entrants go in this order, so the CPU knows the GPU's iterations.
  HostSystem system{vendor, problem};
  WholeSolve gpu;
  WholeSolve library;
  WholeSolve cpu;
  std::vector<Entrant> entrants(3);
  entrants[0].timing.name = "checkmat";
  entrants[0].run = [&] { return (gpu = system.on_gpu()).ms; };
  entrants[1].timing.name = "library-loop";
  entrants[1].run = [&] { return (library = system.by_library(algorithm)).ms; };
  entrants[2].timing = {.name = "cpu", .extrapolated = true};
  entrants[2].run = [&] { return (cpu = system.on_cpu(gpu.iterations)).ms; };
  const std::vector<Timing> timings = race(state, entrants);
  return {.ours = timings[0],
          .peers = {timings[1], timings[2]},
          .iterations = gpu.iterations,
          .figures = {{"library_iterations", static_cast<double>(library.iterations)},
                      {"setup_ms", gpu.setup_ms},
                      {"library_setup_ms", library.setup_ms},
                      {"cpu_setup_ms", cpu.setup_ms}}};
}

}  // namespace checkmat::bench
