// PCG that saves its progress, and goes on from it.

#include <cmath>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "support/fixtures.hpp"
#include "support/scratch.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

template <class Solver, class Context, class T>
Solved<T> solve_saving(const Context& context, Solver& solver, const std::vector<T>& b,
                       const PcgCheckpoints& checkpoints) {
  const auto rhs = upload(context, b);
  auto x = upload(context, std::vector<T>(b.size()));
  const SolveReport report = solver.solve(rhs, x, checkpoints);
  return {report, download(context, x)};
}

/// Stops a solve again and again, each time further on, and lets it finish.
template <class Op, class M, class T>
void check_resumed_bits(const Op& op, const M& m, const std::vector<T>& b, PcgOptions options) {
  Pcg plain{op, m, options};
  const auto [expected, x] = solve_with(op.context(), plain, b);
  REQUIRE(expected.iterations > 6);
  const Scratch scratch;
  const PcgCheckpoints checkpoints{.folder = scratch.path(""), .every = 7};
  Size reached = 0;
  for (const Size limit : {Size{1}, expected.iterations / 3, expected.iterations / 2 + 1}) {
    CAPTURE(limit);
    options.max_iterations = limit;
    Pcg stopped{op, m, options};
    const auto [report, so_far] = solve_saving(op.context(), stopped, b, checkpoints);
    REQUIRE(report.outcome == Outcome::max_iterations);
    REQUIRE(report.resumed_from <= reached);
    REQUIRE((so_far == solve_with(op.context(), stopped, b).x));
    reached = limit;
  }
  const auto [report, resumed] = solve_saving(op.context(), plain, b, checkpoints);
  CHECK((report.resumed_from > reached - 7 && report.resumed_from > 0));
  CHECK((report.status == expected.status && report.outcome == expected.outcome));
  CHECK(report.iterations == expected.iterations);
  CHECK((resumed == x));
}

CHECKMAT_BACKEND_TEST("pcg checkpoints: a resumed solve has the bits of one that never saved",
                      "[pcg][checkpoint][property]") {
  TestType context;
  Random random{1};
  const auto a = model_problem("poisson2d:20");
  const auto b = normal_vector(a.rows, random);
  const SparseOperator op{context, a.view()};
  for (const int interval : {1, 5, 50}) check_resumed_bits(op, Jacobi{op}, b, {.check_interval = interval});
  check_resumed_bits(op, Jacobi{op}, b, {.rtol = 1e-17, .check_interval = 10});  // it restarts, and stagnates
  check_resumed_bits(op, Chebyshev{op}, b, {.rtol = 1e-17, .check_interval = 4});
  check_resumed_bits(op, Amg{op, {.coarsest_rows = 40}}, b, {});
  const auto narrow = convert<float>(a);
  const SparseOperator narrow_op{context, narrow.view()};
  check_resumed_bits(narrow_op, NoPreconditioner{}, normal_vector<float>(a.rows, random), {});
  context.set_checking(false);
  check_resumed_bits(op, Jacobi{op}, b, {});
}

CHECKMAT_BACKEND_TEST("pcg checkpoints: under another preconditioner the directions start afresh",
                      "[pcg][checkpoint][data]") {
  const TestType context;
  const auto a = read_matrix(data_path("spd/nos7.mtx.gz"));
  const auto b = row_sums(a);
  const SparseOperator op{context, a.view()};
  const Scratch scratch;
  Pcg first{op, BlockJacobi{op, {1}}, {.rtol = 1e-6, .max_iterations = 20}};
  REQUIRE(solve_saving(context, first, b, {.folder = scratch.path("")}).report.iterations == 20);
  Pcg second{op, BlockJacobi{op, {16}}, {.rtol = 1e-6}};
  const SolveReport report = solve_saving(context, second, b, {.folder = scratch.path("")}).report;
  CHECK((report.ok() && report.status == Status::clean && report.resumed_from == 20));
  CHECK(report.iterations <= 30 + solve_with(context, second, b).report.iterations);
}

CHECKMAT_BACKEND_TEST("pcg checkpoints: no fault gets into one", "[pcg][checkpoint][faults][property]") {
  TestType context;
  const auto a = model_problem("poisson2d:12");
  const auto b = row_sums(a);
  const SparseOperator op{context, a.view()};
  Pcg pcg{op, Jacobi{op}};
  const auto x = solve_with(context, pcg, b).x;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    const Scratch scratch;
    const PcgCheckpoints checkpoints{.folder = scratch.path(""), .every = 4, .keep = 1};
    inject(context, {.kind = fault_kinds[seed % 6],
                     .persistent = seed % 4 == 3,
                     .site = Site::vector,
                     .window = 20,
                     .seed = seed});
    static_cast<void>(solve_saving(context, pcg, b, checkpoints));
    context.set_injector(nullptr);
    const auto [report, resumed] = solve_saving(context, pcg, b, checkpoints);
    REQUIRE(report.status == Status::clean);
    REQUIRE((resumed == x));
  }
}

CHECKMAT_BACKEND_TEST("pcg checkpoints: another system's are refused, and damaged ones passed over",
                      "[pcg][checkpoint]") {
  const TestType context;
  auto a = model_problem("poisson2d:12");
  auto b = row_sums(a);
  const Scratch scratch;
  const PcgCheckpoints checkpoints{.folder = scratch.path(""), .every = 5};
  const auto attempt = [&](const PcgCheckpoints& where, const PcgOptions& options = {.max_iterations = 10}) {
    const SparseOperator op{context, a.view()};
    Pcg pcg{op, Jacobi{op}, options};
    return solve_saving(context, pcg, b, where).report;
  };
  REQUIRE(attempt(checkpoints).resumed_from == 0);
  CHECK_THROWS_WITH(attempt({.folder = scratch.path(""), .every = 0}),
                    ContainsSubstring("every: must be positive"));
  CHECK_THROWS_WITH(attempt(checkpoints, {.rtol = 1e-3}), ContainsSubstring("rtol 0.001"));
  CHECK_THROWS_AS(attempt({.folder = scratch.path(""), .identity = "mine"}), CheckpointError);
  for (double* number : {b.data(), a.values.data()}) {
    const double before = std::exchange(*number, std::nextafter(*number, 0));
    CHECK_THROWS_WITH(attempt(checkpoints), ContainsSubstring("belongs to another problem"));
    *number = before;
  }

  std::filesystem::resize_file(scratch.path("checkpoint-000000000002.ckpt"), 1000);
  const SolveReport report = attempt(checkpoints, {.record_history = true});
  CHECK((report.ok() && report.resumed_from == 5));
  REQUIRE(report.warnings.size() == 1);
  CHECK_THAT(report.warnings[0], ContainsSubstring("000002.ckpt: has 1000 bytes"));
  REQUIRE(std::ssize(report.history) == report.iterations + 1);
  CHECK((std::isnan(report.history[5]) && report.history[6] > 0));
}

CHECKMAT_BACKEND_TEST("pcg checkpoints: a solve that its callback stops saves where it stands",
                      "[pcg][checkpoint]") {
  const TestType context;
  const auto a = model_problem("poisson2d:12");
  const SparseOperator op{context, a.view()};
  Pcg pcg{op, Jacobi{op}, {.check_interval = 6, .on_progress = [](const PcgProgress& at) {
                             return at.iteration < 12;
                           }}};
  const Scratch scratch;
  REQUIRE(solve_saving(context, pcg, row_sums(a), {.folder = scratch.path("")}).report.iterations == 12);
  pcg.set_options({});
  CHECK(solve_saving(context, pcg, row_sums(a), {.folder = scratch.path("")}).report.resumed_from == 12);
}

CHECKMAT_BACKEND_TEST("pcg checkpoints: a solve goes on from one of format version 1", "[pcg][checkpoint]") {
  const TestType context;
  const auto a = model_problem("poisson2d:6");
  const auto b = filled(a.rows, 1.0);
  const SparseOperator op{context, a.view()};
  Pcg pcg{op, Jacobi{op}};
  const Scratch scratch;
  std::filesystem::copy(stored_path("version-1/pcg"), scratch.path(""));
  const auto [report, x] = solve_saving(context, pcg, b, {.folder = scratch.path("")});
  CHECK((report.ok() && report.status == Status::clean && report.resumed_from == 4));
  CHECK(report.iterations == solve_with(context, pcg, b).report.iterations);
  CHECK(relative_residual(a, x, b) <= 1e-8);
}

}  // namespace
}  // namespace checkmat::test
