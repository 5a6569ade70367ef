#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "fixture.hpp"
#include "support/scratch.hpp"

namespace checkmat::test::c {
namespace {

using Catch::Matchers::ContainsSubstring;

/// A·x = b with a known x, planned on one back end.
struct System {
  explicit System(checkmat_backend backend) : place{backend} {
    ok(checkmat_sparse_create(place, &csr, nullptr, sparse.anew()));
  }

  /// From x = 0. It returns the call's error, and checks x if the report calls it usable.
  checkmat_error solve(checkmat_pcg* pcg) {
    double* x = place.put(std::vector<double>(exact.size()));
    const checkmat_error error = checkmat_pcg_solve(pcg, b, x, &report);
    CHECK((error == CHECKMAT_SUCCESS) == (report.usable == 1));
    if (report.usable != 0)
      CHECK_THAT(place.get(x, exact.size()), Catch::Matchers::Approx(exact).margin(1e-5));
    return error;
  }

  Size iterations(checkmat_preconditioner* preconditioner, const checkmat_pcg_options* options = nullptr) {
    ok(checkmat_pcg_create(sparse, preconditioner, options, solver.anew()));
    ok(solve(solver));
    return report.iterations;
  }

  Place place;
  CsrMatrix<double> a = model_problem("poisson2d:16");
  checkmat_csr csr = described(a);
  std::mt19937 random{3};
  std::vector<double> exact = small_numbers(256, random);
  const double* b = place.put(times(a, exact));
  Sparse sparse;
  Solver solver;
  checkmat_solve_report report = sized<checkmat_solve_report>();
};

}  // namespace

CHECKMAT_C_TEST(preconditioners, "each preconditioner solves, and its options take effect") {
  System system{backend};
  Preconditioner m;
  const auto with = [&](checkmat_preconditioner_kind kind, const checkmat_preconditioner_options* options) {
    ok(checkmat_preconditioner_create(system.sparse, kind, options, m.anew()));
    const Size iterations = system.iterations(m);
    CHECK(system.report.usable == 1);
    CHECK(system.report.status == CHECKMAT_STATUS_CLEAN);
    CHECK(system.report.relative_residual <= 1e-8);
    return iterations;
  };
  const Size jacobi = with(CHECKMAT_PRECONDITIONER_JACOBI, nullptr);
  CHECK(std::abs(system.iterations(nullptr) - jacobi) <= 2);  // the diagonal is nearly constant

  auto options = defaults(checkmat_preconditioner_options_init);
  const Size blocks = with(CHECKMAT_PRECONDITIONER_BLOCK_JACOBI, &options);
  const Size polynomial = with(CHECKMAT_PRECONDITIONER_CHEBYSHEV, &options);
  const Size one_level = with(CHECKMAT_PRECONDITIONER_AMG, &options);
  CHECK(std::max({blocks, polynomial, one_level}) < jacobi);
  options.block_size = 32;
  options.degree = 10;
  CHECK(with(CHECKMAT_PRECONDITIONER_BLOCK_JACOBI, &options) < blocks);
  CHECK(with(CHECKMAT_PRECONDITIONER_CHEBYSHEV, &options) < polynomial);

  options = defaults(checkmat_preconditioner_options_init);
  options.coarsest_rows = 20;
  const Size levels = with(CHECKMAT_PRECONDITIONER_AMG, &options);
  CHECK(levels > one_level);
  std::vector<double> misleading = system.exact;
  for (double& value : misleading) value += 0.5;
  options.near_null_space = misleading.data();
  refused(checkmat_preconditioner_create(system.sparse, CHECKMAT_PRECONDITIONER_AMG, &options, m.anew()),
          "near_null_vectors");
  options.near_null_vectors = 1;
  CHECK(with(CHECKMAT_PRECONDITIONER_AMG, &options) > levels);
  refused(checkmat_preconditioner_create(system.sparse, 0, nullptr, m.anew()), "kind");
}

CHECKMAT_C_TEST(mixed_precision, "an F32 factor preconditions an F64 solve, and outlives its handles") {
  System system{backend};
  const std::vector<float> values(system.a.values.begin(), system.a.values.end());
  checkmat_csr narrow = system.csr;
  narrow.values = values.data();
  narrow.value_type = CHECKMAT_F32;
  Factor factor;
  Preconditioner m;
  auto factored = sized<checkmat_factor_report>();
  ok(checkmat_cholesky_create(system.place, &narrow, nullptr, factor.anew()));
  ok(checkmat_cholesky_factor(factor, values.data(), CHECKMAT_MEMORY_HOST, &factored));
  ok(checkmat_preconditioner_from_cholesky(factor, m.anew()));
  factor.anew();
  ok(checkmat_pcg_create(system.sparse, m, nullptr, system.solver.anew()));
  m.anew();
  ok(system.solve(system.solver));
  CHECK(system.report.usable == 1);
  CHECK(system.report.iterations <= 3);

  Sparse other;
  ok(checkmat_sparse_create(system.place, &narrow, nullptr, other.anew()));
  ok(checkmat_preconditioner_create(other, CHECKMAT_PRECONDITIONER_JACOBI, nullptr, m.anew()));
  refused(checkmat_pcg_create(system.sparse, m, nullptr, system.solver.anew()), "preconditioner");
  const System elsewhere{backend};
  ok(checkmat_preconditioner_create(elsewhere.sparse, CHECKMAT_PRECONDITIONER_JACOBI, nullptr, m.anew()));
  refused(checkmat_pcg_create(system.sparse, m, nullptr, system.solver.anew()), "preconditioner");
}

CHECKMAT_C_TEST(callbacks, "the caller's preconditioner solves, and its errors and exceptions become codes") {
  System system{backend};
  struct State {
    Place place;
    int mode = 0;
  } state{Place{backend}};
  const auto identity = [](const void* x, void* y, void*, void* data) -> std::int32_t {
    auto& [place, mode] = *static_cast<State*>(data);
    if (mode == 2) throw std::logic_error{"from C++"};
    if (mode == 3) throw 3;  // NOLINT(bugprone-std-exception-baseclass)
    const auto copy = place.get(static_cast<const double*>(x), 256);
    return checkmat_upload(place, y, copy.data(), 256 * sizeof(double)) + 7 * mode;
  };
  Preconditioner m;
  ok(checkmat_preconditioner_from_callback(system.sparse, identity, &state, nullptr, m.anew()));
  ok(checkmat_pcg_create(system.sparse, m, nullptr, system.solver.anew()));
  for (state.mode = 3; state.mode > 0; --state.mode) {
    CHECK(system.solve(system.solver) == (state.mode == 1 ? CHECKMAT_ERROR_CALLBACK : CHECKMAT_ERROR_OTHER));
    CHECK(system.report.usable == 0);
  }
  CHECK_THAT(checkmat_last_error(), ContainsSubstring("returned 7"));
  ok(system.solve(system.solver));
  CHECK(system.report.usable == 1);
}

CHECKMAT_C_TEST(pcg_endings, "a solve that stops has not converged, and resumes from a checkpoint") {
  System system{backend};
  const Size whole = system.iterations(nullptr);
  const Scratch scratch;
  const std::string folder = scratch.path("state");
  auto options = defaults(checkmat_pcg_options_init);
  options.check_interval = 10;
  options.record_history = 1;
  options.checkpoint_folder = folder.c_str();
  options.checkpoint_every = 10;
  Size stop = 20;
  options.progress_data = &stop;
  options.on_progress = [](const checkmat_pcg_progress* progress, void* at) -> std::int32_t {
    return progress->iteration >= *static_cast<Size*>(at) ? 1 : 0;
  };
  ok(checkmat_pcg_set_options(system.solver, &options));
  CHECK(system.solve(system.solver) == CHECKMAT_ERROR_NOT_CONVERGED);
  const checkmat_solve_report& report = system.report;
  CHECK(report.iterations == 20);
  CHECK(std::string{checkmat_last_error()} == report.message);
  CHECK(report.usable == 0);
  CHECK(report.status == CHECKMAT_STATUS_CLEAN);
  CHECK(report.outcome == CHECKMAT_OUTCOME_MAX_ITERATIONS);
  CHECK_FALSE(std::string{report.message}.empty());
  REQUIRE(report.history_length == 21);
  CHECK(report.history[20] == Catch::Approx(report.residual_norm));

  stop = 1000;
  CHECK(system.iterations(nullptr, &options) == whole);
  CHECK(report.resumed_from == 20);
  CHECK(report.usable == 1);
  CHECK((std::string{report.message} + report.warnings).empty());

  options.checkpoint_identity = "another";
  ok(checkmat_pcg_set_options(system.solver, &options));
  CHECK(system.solve(system.solver) == CHECKMAT_ERROR_CHECKPOINT_MISMATCH);
  options = defaults(checkmat_pcg_options_init);
  options.rtol = 0;  // which is not the default
  options.atol = 1e-11;
  CHECK(system.iterations(nullptr, &options) > whole);
  CHECK(report.residual_norm <= 1e-11);
  options.rtol = -2;
  refused(checkmat_pcg_set_options(system.solver, &options), "rtol");

  system.place.strike(CHECKMAT_FAULT_NAN, CHECKMAT_SITE_VECTOR);
  CHECK(system.iterations(nullptr) == whole);
  CHECK(report.status == CHECKMAT_STATUS_CORRECTED);
  CHECK(report.faults_detected > 0);
}

CHECKMAT_C_TEST(failed_solves, "a fault that a solver cannot repair is an error, with its report") {
  System system{backend};
  ok(checkmat_pcg_create(system.sparse, nullptr, nullptr, system.solver.anew()));
  Factor factor;
  ok(checkmat_cholesky_create(system.place, &system.csr, nullptr, factor.anew()));

  system.place.strike(CHECKMAT_FAULT_NAN, CHECKMAT_SITE_VECTOR, true);
  unusable(system.solve(system.solver), CHECKMAT_ERROR_FAULT, "could not be repaired");
  CHECK(system.report.status == CHECKMAT_STATUS_FAILED);
  CHECK(system.report.faults_detected > 0);

  auto fault = defaults(checkmat_fault_options_init);
  fault.kind = CHECKMAT_FAULT_NAN;
  fault.site = CHECKMAT_SITE_OUTPUT;
  fault.element = 0;
  ok(checkmat_rehearsal_begin(system.place, &fault));
  ok(checkmat_context_set_max_retries(system.place, 0));
  auto factored = sized<checkmat_factor_report>();
  unusable(checkmat_cholesky_factor(factor, system.csr.values, CHECKMAT_MEMORY_HOST, &factored),
           CHECKMAT_ERROR_FAULT, "could not be repaired");
  CHECK(factored.status == CHECKMAT_STATUS_FAILED);
  double* x = system.place.put(system.exact);
  CHECK(checkmat_cholesky_solve(factor, 1, system.b, 256, x, 256, &system.report) == CHECKMAT_ERROR_FAULT);
}

CHECKMAT_C_TEST(direct_solves, "Cholesky factors a triangle, solves padded columns, and names a bad pivot") {
  Place place{backend};
  // The lower triangle of [[4, 2], [2, 10]], counted from 1.
  const std::vector<std::int32_t> offsets{1, 2, 4}, columns{1, 1, 2}, order{1, 0};
  const checkmat_csr csr{
      sizeof(csr),          2, 2, 3, offsets.data(), columns.data(), nullptr, CHECKMAT_I32, CHECKMAT_F64,
      CHECKMAT_MEMORY_HOST, 1};
  auto options = defaults(checkmat_cholesky_options_init);
  options.triangle = CHECKMAT_TRIANGLE_LOWER;
  options.permutation = order.data();
  Factor factor;
  ok(checkmat_cholesky_create(place, &csr, &options, factor.anew()));
  auto info = sized<checkmat_cholesky_info>();
  ok(checkmat_cholesky_get_info(factor, &info));
  CHECK(info.factor_nonzeros == 3);
  CHECK(std::vector(info.permutation, info.permutation + info.rows) == order);

  auto factored = sized<checkmat_factor_report>();
  const double* indefinite = place.put<double>({1, 4, 10});
  unusable(checkmat_cholesky_factor(factor, indefinite, CHECKMAT_MEMORY_CONTEXT, &factored),
           CHECKMAT_ERROR_NOT_CONVERGED, "not positive definite");
  CHECK(factored.usable == 0);
  CHECK(factored.status == CHECKMAT_STATUS_CLEAN);
  CHECK(factored.outcome == CHECKMAT_OUTCOME_NOT_POSITIVE_DEFINITE);
  CHECK(factored.col == 0);
  CHECK_FALSE(std::string{factored.message}.empty());

  const std::vector<double> values{4, 2, 10};
  ok(checkmat_cholesky_factor(factor, values.data(), CHECKMAT_MEMORY_HOST, &factored));
  CHECK(factored.usable == 1);
  CHECK(factored.logdet == Catch::Approx(std::log(36.0)));
  const double* b = place.put<double>({6, 12, 0, 0, 4, 2});
  double* x = place.put(std::vector<double>(5, 9));
  auto report = sized<checkmat_solve_report>();
  ok(checkmat_cholesky_solve(factor, 2, b, 4, x, 3, &report));
  CHECK(report.usable == 1);
  CHECK(report.backward_error <= 1e-14);
  CHECK_THAT(place.get(x, 5), Catch::Matchers::Approx<double>({1, 1, 9, 1, 0}).margin(1e-14));

  refused(checkmat_cholesky_solve(factor, -1, b, 4, x, 3, &report), "nrhs");
  refused(checkmat_cholesky_solve(factor, 2, b, 4, x, 1, &report), "ldx");
  refused(checkmat_cholesky_factor(factor, nullptr, CHECKMAT_MEMORY_HOST, &factored), "values");
  options.triangle = 256;  // which a byte would read as 0
  refused(checkmat_cholesky_create(place, &csr, &options, factor.anew()), "triangle");
}

}  // namespace checkmat::test::c
