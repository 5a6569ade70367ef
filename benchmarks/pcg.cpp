#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/ops/sparse_operator.hpp>
#include <checkmat/solvers/jacobi.hpp>
#include <checkmat/solvers/pcg.hpp>

#include "cases.hpp"
#include "peers/library_pcg.hpp"

namespace checkmat::bench {
namespace {

using Ending = LibraryPcg::Ending;

struct Limits {
  Size iterations;        ///< for every entrant
  Size timed_iterations;  ///< for the library peers, when they are timed
  bool must_converge;
};

struct Solver {
  Timing timing;
  double matrix_copy = 0;
  double allowed_residual = 0;              ///< the true one, after it has converged
  std::function<Ending(bool timed)> solve;  ///< from the initial guess in x
};

struct System {
  const Problem* problem;
  DeviceVector b;
  DeviceVector x;
};

/// Everything that checkmat sets up for a solve.
struct Planned {
  Planned(const Cuda& gpu, const Problem& problem, Size max_iterations)
      : op{gpu, problem.on_device()}, pcg{op, Jacobi{op}, PcgOptions{.max_iterations = max_iterations}} {}

  SparseOperator<Cuda, double> op;
  Pcg<SparseOperator<Cuda, double>, Jacobi<Cuda, double>> pcg;
};

Solver checkmat_solver(cudaStream_t stream, System& system, Limits limits, bool checking) {
  Cuda gpu{stream};
  gpu.set_checking(checking);
  const Problem& problem = *system.problem;
  const auto make = [&] { return std::make_shared<Planned>(gpu, problem, limits.iterations); };
  const auto built = set_up(make);
  const auto planned = built.made;
  const std::string name = checking ? "checkmat" : "unchecked";
  const double workspace = problem.in_vectors(planned->op.workspace_bytes() + planned->pcg.workspace_bytes());
  return {.timing = {name, built.ms, workspace},
          .matrix_copy = problem.in_vectors(planned->op.matrix_bytes()),
          .allowed_residual = 1.01 * solve_rtol,  // the 1% is for the rounding in its own residual
          .solve = [planned, name, checking, &system](bool) -> Ending {
            const SolveReport report = planned->pcg.solve(system.b, system.x);
            verify_status(report.status, name, checking ? Status::clean : Status::unchecked);
            return {.iterations = report.iterations, .converged = report.ok()};
          }};
}

Solver library_solver(const Vendor& vendor, System& system, Limits limits, cusparseSpMVAlg_t algorithm,
                      LibraryPcg::Mode mode) {
  const Problem& problem = *system.problem;
  const auto make = [&] {
    return std::make_shared<LibraryPcg>(vendor, problem.on_device(), algorithm, mode, system.x.data());
  };
  const auto built = set_up(make);
  const auto pcg = built.made;
  return {.timing = {mode == LibraryPcg::Mode::loop ? "library-loop" : "library-graph", built.ms,
                     problem.in_vectors(pcg->workspace_bytes())},
          .allowed_residual = 10 * solve_rtol,  // it trusts its recurrence, which drifts
          .solve = [pcg, limits, &system](bool timed) {
            return pcg->solve(system.b.data(), solve_rtol,
                              timed ? limits.timed_iterations : limits.iterations);
          }};
}

/// Warms each solver up with a whole solve, and judges its x on the host. One that stopped at the limit must
/// have come as far as the best of them. Gives the first one's iterations.
Size verify_solvers(const Vendor& vendor, System& system, const std::vector<Solver>& solvers, Limits limits) {
  const std::vector<double> b = download(vendor.gpu(), system.b);
  std::vector<Ending> endings;
  std::vector<double> residuals;
  for (const Solver& solver : solvers) {
    check(cudaMemsetAsync(system.x.data(), 0, system.x.size_bytes(), vendor.stream()));
    endings.push_back(solver.solve(false));
    residuals.push_back(system.problem->relative_residual(b, download(vendor.gpu(), system.x)));
  }
  const double best = std::ranges::min(residuals);
  for (std::size_t k = 0; k < solvers.size(); ++k) {
    const bool capped = !limits.must_converge && endings[k].iterations == limits.iterations;
    const bool right = endings[k].converged ? residuals[k] <= solvers[k].allowed_residual
                                            : capped && residuals[k] <= 1.25 * best;
    std::ostringstream complaint;
    complaint << (endings[k].converged ? "converged" : "stopped") << " after " << endings[k].iterations
              << " iterations with a relative residual of " << residuals[k] << "; the best is " << best;
    verify(right, solvers[k].timing.name, complaint.str());
  }
  return endings.front().iterations;
}

/// The time of a whole solve from x = 0, over its iterations.
double sample(cudaStream_t stream, System& system, const Solver& solver) {
  check(cudaMemsetAsync(system.x.data(), 0, system.x.size_bytes(), stream));
  Ending ending;
  const double ms = device_ms(stream, [&] { ending = solver.solve(true); });
  verify(ending.iterations > 0, solver.timing.name, "it did not iterate");
  return ms / static_cast<double>(ending.iterations);
}

Result pcg_case(benchmark::State& state, const Vendor& vendor, const Problem& problem,
                const std::vector<double>& solution, Limits limits) {
  System system{.problem = &problem,
                .b = upload(vendor.gpu(), problem.product(solution)),
                .x = allocate<double>(vendor.gpu(), problem.rows())};
  const cusparseSpMVAlg_t algorithm = fastest_algorithm(vendor, problem.on_device());
  const std::vector<Solver> solvers{
      checkmat_solver(vendor.stream(), system, limits, true),
      library_solver(vendor, system, limits, algorithm, LibraryPcg::Mode::loop),
      library_solver(vendor, system, limits, algorithm, LibraryPcg::Mode::graph),
      checkmat_solver(vendor.stream(), system, limits, false),
  };
  const Size iterations = verify_solvers(vendor, system, solvers, limits);

  std::vector<Entrant> entrants;
  entrants.reserve(solvers.size());
  for (const Solver& solver : solvers) {
    entrants.push_back({solver.timing, [&] { return sample(vendor.stream(), system, solver); }});
  }
  const std::vector<Timing> timings = race(state, entrants);
  return {.ours = timings.front(),
          .peers = {timings.begin() + 1, timings.end()},
          .per_step = true,
          .matrix_copy = solvers.front().matrix_copy,
          .iterations = iterations};
}

}  // namespace

Result capped_pcg_case(benchmark::State& state, const Vendor& vendor, const Problem& problem) {
  constexpr Size cap = 300;
  static_assert(cap % LibraryPcg::graph_length == 0);
  return pcg_case(state, vendor, problem, random_vector(problem.rows()),
                  {.iterations = cap, .timed_iterations = cap, .must_converge = false});
}

Result converging_pcg_case(benchmark::State& state, const Vendor& vendor, const Problem& problem) {
  const std::vector<double> ones(static_cast<std::size_t>(problem.rows()), 1.0);
  return pcg_case(state, vendor, problem, ones,
                  {.iterations = Size{10} * problem.rows(), .timed_iterations = 500, .must_converge = true});
}

}  // namespace checkmat::bench
