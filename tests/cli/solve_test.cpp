#include <cmath>
#include <string>

#include <checkmat/formats/matrix_file.hpp>

#include "program.hpp"

namespace checkmat::test {

static double distance_from_ones(const std::string& path) {
  double squares = 0;
  for (const double value : read_vector(path)) squares += (value - 1) * (value - 1);
  return std::sqrt(squares);
}

CHECKMAT_DEVICE_TEST(defaults, "solve finds the ones behind the default right-hand side") {
  const Scratch scratch;
  const std::string x = scratch.path("x.mtx");
  for (const Arguments& choice : {Arguments{"--format", "hyb"},
                                  {"--format", "csr"},
                                  {"--ell-width", "2"},
                                  {"--precond", "none"},
                                  {"--precond", "block-jacobi"},
                                  {"--precond", "chebyshev"},
                                  {"--precond", "amg"},
                                  {"--precond", "cholesky-f32"},
                                  {"--precision", "f32"}}) {
    INFO(choice[1]);
    const bool single = choice[1] == "f32";
    const auto result = run_json(device, {"solve", "poisson2d:20", "-o", x, choice[0], choice[1]});
    CHECK(result.at("status") == "clean");
    CHECK(result.at("outcome") == "converged");
    CHECK(result.at("device").get<std::string>().starts_with(device));
    CHECK(result.at("relative_residual") <= (single ? 1e-5 : 1e-8));
    CHECK(result.at("faults_injected") == 0);
    CHECK(result.at("faults_detected") == 0);
    CHECK(distance_from_ones(x) < (single ? 3e-3 : 3e-6));  // ‖b‖ < 10 and λmin > 0.04
  }
}

CHECKMAT_DEVICE_TEST(far_scales, "an FP32 factor preconditions a matrix beyond the range of FP32") {
  const Scratch scratch;
  const std::string x = scratch.path("x.mtx");
  const auto solve_at = [&](const std::string& scale) {
    std::string text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n";
    for (const char* entry : {"1 1 4", "2 1 1", "2 2 3"}) text += entry + scale + '\n';
    return Arguments{"solve", scratch.file(text), "--precond", "cholesky-f32", "-o", x};
  };
  for (const char* scale : {"e-119", "e-50", "e50", "e119"}) {
    INFO(scale);
    CHECK(run_json(device, solve_at(scale)).at("status") == "clean");
    CHECK(distance_from_ones(x) < 1e-7);
  }
  for (const char* scale : {"e-200", "e200"}) check_refused(solve_at(scale), "between 1e-120 and 1e120");
}

CHECKMAT_DEVICE_TEST(blocks, "solve takes the size of a preconditioner's blocks") {
  const auto iterations = [&](const char* size) {
    return run_json(device, {"solve", "poisson2d:5", "--precond", "block-jacobi", "--block-size", size})
        .at("iterations");
  };
  CHECK(iterations("25") == 1);
  CHECK(iterations("2") > 1);
  check_refused({"solve", "poisson2d:5", "--block-size", "5"}, "needs --precond block-jacobi or amg");
  check_refused({"solve", "poisson2d:5", "--precond", "amg", "--block-size", "2"}, "does not divide");
  check_refused({"solve", "poisson2d:5", "--format", "csr", "--ell-width", "2"}, "does not apply");
}

CHECKMAT_DEVICE_TEST(vectors, "solve takes a right-hand side, a guess and tolerances") {
  const Scratch scratch;
  const std::string a = scratch.file(small_matrix);
  const std::string b = scratch.file("6\n7\n", "b.txt");
  const std::string x = scratch.path("x.mtx");
  CHECK(run_json(device, {"solve", a, "--rhs", b, "-o", x}).at("output") == x);
  CHECK(read_vector(x).at(0) == Catch::Approx(1));
  CHECK(read_vector(x).at(1) == Catch::Approx(2));
  CHECK(run_json(device, {"solve", a, "--rhs", b, "--guess", x}).at("iterations") == 0);
  CHECK(run_json(device, {"solve", a, "--rhs", b, "--atol", "10"}).at("iterations") == 0);
  CHECK(run_json(device, {"solve", a, "--no-check"}).at("status") == "unchecked");
}

CHECKMAT_DEVICE_TEST(survives, "solve meets every injected fault and still writes the right x") {
  const Scratch scratch;
  const std::string x = scratch.path("x.mtx");
  for (const std::string kind : {"bit", "random", "nan"}) {
    INFO(kind);
    const auto result = run_json(device, {"solve", "poisson2d:20", "--inject", kind + ":3", "--site",
                                          "vector", "--check-interval", "5", "-o", x});
    CHECK(result.at("status") == "corrected");
    CHECK(result.at("faults_injected") == 3);
    CHECK(result.at("faults_detected") == result.at("events").size());
    CHECK(result.at("events").at(0).at("operation") == "pcg");
    CHECK(distance_from_ones(x) < 3e-6);
  }
  CHECK_THAT(run({"solve", "poisson2d:20", "--inject", "nan", "--site", "vector", "--device", device}).err,
             Catch::Matchers::ContainsSubstring("transient fault in pcg"));
}

CHECKMAT_DEVICE_TEST(unusable, "an unusable solve has its exit code and leaves the output alone") {
  const Scratch scratch;
  const std::string x = scratch.file("old", "x.mtx");
  CHECK(run_json(device, {"solve", "poisson2d:20", "--max-iterations", "2", "-o", x}, 1).at("outcome") ==
        "max_iterations");
  const auto failed = run_json(
      device, {"solve", "poisson2d:20", "--inject", "nan", "--site", "vector", "--persistent", "-o", x}, 3);
  CHECK(failed.at("status") == "failed");
  CHECK(failed.at("relative_residual").is_null());
  CHECK(failed.at("output").is_null());
  CHECK(content_of(x) == "old");
  CHECK(scratch.file_count() == 1);
}

TEST_CASE("solve refuses what is not its problem, and names the file") {
  const Scratch scratch;
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
  check_refused({"solve", scratch.file(banner + "2 2 3\n1 1 4\n2 1 1\n2 2 3")}, "symmetric");
  check_refused({"solve", scratch.file(banner + "2 3 1\n1 1 4")}, "a.mtx: ");
  check_refused({"solve", scratch.file(banner + "1 1 1\n1 1 1e50"), "--precision", "f32"}, "overflows FP32");
  check_refused({"solve", "poisson2d:2", "--rhs", scratch.file("1\n2\n")},
                "a.mtx: the vector has 2 elements");
  // The output is tried before the input is opened.
  check_refused({"solve", scratch.path("absent.mtx"), "-o", scratch.path("absent/x.mtx")},
                "x.mtx: cannot write");
}

TEST_CASE("an output may replace the guess, but no other input") {
  const Scratch scratch;
  const std::string a = scratch.file("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 4\n");
  const std::string b = scratch.file("8\n", "b");
  const std::string link = scratch.path("link");
  std::filesystem::create_symlink(a, link);
  const std::string before = content_of(a) + content_of(b);
  for (const std::string& output : {a, b, link}) {
    check_refused({"solve", a, "--rhs", b, "-o", output}, "-o: would overwrite the input");
    check_refused({"multiply", a, b, "-o", output}, "-o: would overwrite the input");
  }
  CHECK(content_of(a) + content_of(b) == before);
  check_refused({"solve", a, "-o", "-"}, "-o: cannot write to standard output");
  check_refused({"solve", a, "-o", ""}, "--output: is empty");
  check_refused({"solve", a, "--rhs", ""}, "--rhs: is empty");

  const std::string x = scratch.file("0\n", "x");
  run_json("cpu", {"solve", a, "--rhs", b, "--guess", x, "-o", x});
  CHECK(content_of(x).ends_with("\n2\n"));
}

TEST_CASE("solve survives faults on a real matrix", "[data]") {
  const auto result = run_json("auto", {"solve", data_path("spd/494_bus.mtx.gz"), "--inject", "bit:3"});
  CHECK(result.at("faults_injected") == 3);
  CHECK(result.at("outcome") == "converged");
  CHECK(result.at("relative_residual") <= 1e-8);
}

}  // namespace checkmat::test
