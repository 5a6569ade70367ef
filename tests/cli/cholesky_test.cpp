#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <sstream>
#include <string>
#include <vector>

#include <checkmat/formats/matrix_file.hpp>

#include "program.hpp"

namespace checkmat::test {

using Catch::Approx;

static Arguments cholesky(const Arguments& more) { return joined({"solve", "--method", "cholesky"}, more); }

constexpr int side = 20;

/// The exact 5-point Laplacian, whose eigenvalues are known.
static std::string laplacian() {
  std::ostringstream text;
  text << "%%MatrixMarket matrix coordinate real symmetric\n"
       << side * side << ' ' << side * side << ' ' << side * (3 * side - 2) << '\n';
  for (int i = 1; i <= side * side; ++i) {
    text << i << ' ' << i << " 4\n";
    if (i % side != 1) text << i << ' ' << i - 1 << " -1\n";
    if (i > side) text << i << ' ' << i - side << " -1\n";
  }
  return text.str();
}

static double laplacian_logdet() {
  const double angle = std::numbers::pi / (side + 1);
  double sum = 0;
  for (int i = 1; i <= side; ++i) {
    for (int j = 1; j <= side; ++j) sum += std::log(4 - 2 * std::cos(i * angle) - 2 * std::cos(j * angle));
  }
  return sum;
}

static bool is_all_ones(const std::string& path, double margin) {
  return std::ranges::all_of(read_vector(path), [&](double value) { return std::abs(value - 1) <= margin; });
}

CHECKMAT_DEVICE_TEST(direct, "a direct solve finds x and the determinant in each precision and ordering") {
  const Scratch scratch;
  const std::string x = scratch.path("x.mtx");
  for (const std::string choice : {"--ordering=nested-dissection", "--ordering=natural", "--precision=f32"}) {
    INFO(choice);
    const bool single = choice.ends_with("f32");
    const auto result = run_json(device, cholesky({scratch.file(laplacian()), "-o", x, choice}));
    CHECK(result.at("status") == "clean");
    CHECK(result.at("outcome") == "converged");
    CHECK(result.at("col").is_null());
    CHECK(result.at("backward_error") <= (single ? 1e-5 : 1e-14));
    CHECK(result.at("relative_residual") <= (single ? 1e-4 : 1e-13));
    CHECK(result.at("logdet").get<double>() == Approx(laplacian_logdet()).epsilon(single ? 1e-5 : 1e-12));
    // The natural order fills the band, but for the grid's first line.
    constexpr int band = 2 * side - 1 + (side * side - side) * (side + 1);
    CHECK((choice.ends_with("natural") ? result.at("factor_nonzeros") == band
                                       : result.at("factor_nonzeros") < band));
    CHECK(result.at("workspace_bytes") > 4 * result.at("factor_nonzeros").get<int>());
    CHECK(is_all_ones(x, single ? 1e-3 : 1e-12));
  }
}

CHECKMAT_DEVICE_TEST(several_loads, "a direct solve takes several right-hand sides") {
  const Scratch scratch;
  const std::string a = scratch.file(small_matrix);
  const std::string b =
      scratch.file("%%MatrixMarket matrix array real general\n2 3\n6\n7\n0\n0\n3\n-2\n", "b.mtx");
  const std::string x = scratch.path("x.mtx");
  CHECK(run_json(device, cholesky({a, "--rhs", b, "-o", x})).at("right_hand_sides") == 3);
  const DenseMatrix<double> found = read_dense(x);
  CHECK(found.cols == 3);
  CHECK_THAT(found.values, Catch::Matchers::Approx(std::vector<double>{1, 2, 0, 0, 1, -1}));
  CHECK(
      run_json(device, cholesky({a, "--rhs", scratch.file("6\n7\n", "b.txt"), "--no-check"})).at("status") ==
      "unchecked");
}

CHECKMAT_DEVICE_TEST(merges, "a direct solve repairs faults in either phase, and reports them as one") {
  const Scratch scratch;
  const std::string x = scratch.path("x.mtx");
  const Arguments struck = cholesky({scratch.file(laplacian()), "--site", "output", "-o", x});
  for (const std::string phase : {"factor", "solve"}) {
    const auto result = run_json(device, joined(struck, {"--inject", "nan", "--phase", phase}));
    CHECK(result.at("status") == "corrected");
    CHECK(result.at("events").at(0).at("operation") == "cholesky-" + phase);
    CHECK(result.at("logdet").get<double>() == Approx(laplacian_logdet()).epsilon(1e-12));
    CHECK(is_all_ones(x, 1e-12));
  }
  const auto both = run_json(device, joined(struck, {"--inject", "nan:2"}));
  CHECK(both.at("faults_injected") == 2);
  CHECK(both.at("faults_detected") == 2);
}

CHECKMAT_DEVICE_TEST(unusable_direct,
                     "an unusable direct solve has its exit code and leaves the output alone") {
  const Scratch scratch;
  const std::string x = scratch.file("old", "x.mtx");
  const std::string banner = "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 1 4\n3 3 4\n";
  const auto indefinite = run_json(device, cholesky({scratch.file(banner + "2 2 -1"), "-o", x}), 1);
  CHECK(indefinite.at("status") == "clean");
  CHECK(indefinite.at("outcome") == "not_positive_definite");
  CHECK(indefinite.at("col") == 1);
  CHECK(indefinite.at("logdet").is_null());
  CHECK(run_json(device, cholesky({scratch.file(banner + "2 2 nan"), "-o", x}), 1).at("outcome") ==
        "breakdown");

  const auto limited =
      run_json(device, cholesky({"poisson2d:20", "--rtol", "1e-30", "--max-iterations", "0", "-o", x}), 1);
  CHECK(limited.at("outcome") == "max_iterations");
  CHECK(limited.at("iterations") == 0);

  const auto failed = run_json(
      device, cholesky({"poisson2d:20", "--inject", "nan", "--site", "output", "--persistent", "-o", x}), 3);
  CHECK(failed.at("status") == "failed");
  CHECK(failed.at("backward_error").is_null());
  CHECK(content_of(x) == "old");
}

TEST_CASE("a direct solve refuses what is not its problem or its option") {
  const Scratch scratch;
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
  check_refused(cholesky({scratch.file(banner + "2 2 3\n1 1 4\n2 1 1\n2 2 3")}), "symmetric");
  check_refused(cholesky({scratch.file(banner + "2 3 1\n1 1 4")}), "a.mtx: ");
  check_refused(cholesky({"poisson2d:2", "--rhs", scratch.file("1\n2\n")}), "a.mtx: B has 2 rows");
  for (const auto& [option, value] : {std::array{"--precond", "jacobi"},
                                      {"--atol", "1"},
                                      {"--check-interval", "5"},
                                      {"--guess", "x.mtx"},
                                      {"--format", "csr"}}) {
    check_refused(cholesky({"poisson2d:2", option, value}), std::string{option} + ": does not apply");
  }
  check_refused(cholesky({"poisson2d:2", "--inject", "bit", "--site", "scalar"}),
                "'scalar' is not available");
  check_refused(cholesky({"poisson2d:2", "--inject", "bit", "--site", "vector", "--phase", "factor"}),
                "only in --phase solve");
  check_refused({"solve", "poisson2d:2", "--ordering", "natural"}, "--ordering: does not apply");
  check_refused({"solve", "poisson2d:2", "--inject", "bit", "--site", "factor"}, "'factor' is not available");
}

}  // namespace checkmat::test
