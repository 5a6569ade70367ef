#include <array>
#include <cmath>
#include <cstdlib>
#include <string>

#include <checkmat/version.hpp>

#include "program.hpp"

namespace checkmat::test {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("the help and the version go to standard output") {
  CHECK(run({"--version"}).out == std::string{"checkmat "}.append(version) + "\n");
  const Run help = run({"solve", "--help"});
  CHECK(help.exit_code == 0);
  CHECK_THAT(help.out, ContainsSubstring("--inject"));
  check_refused({}, "Usage");
  const Run commands = run({"--help"});
  for (const char* command : {"info", "screen", "supervise", "harden"}) {
    CHECK_THAT(commands.out, ContainsSubstring(std::string{"\n  "} + command + ' '));
    CHECK(run({command, "--help"}).exit_code == 0);
  }
}

TEST_CASE("what does not exist is refused by name") {
  check_refused({"invert"},
                "'invert' is not available: choose info|solve|multiply|campaign|screen|govern|supervise");
  check_refused({"campaign", "lu"}, "'lu' is not available");
  check_refused({"campaign"}, "gemm|spmv|pcg|cholesky");
  check_refused({"solve"}, "MATRIX");
  for (const auto& [option, value] : {std::array{"--method", "lu"},
                                      {"--precond", "ilu"},
                                      {"--precision", "bf16"},
                                      {"--format", "ell"},
                                      {"--device", "tpu"},
                                      {"--inject", "cosmic"},
                                      {"--rtol", "nan"},
                                      {"--rtol", "-1"},
                                      {"--max-iterations", "1.5"},
                                      {"--check-interval", "0"},
                                      {"--seed", "-1"}}) {
    check_refused({"solve", "poisson2d:4", option, value}, std::string{option} + ": '" + value + "'");
  }
  check_refused({"solve", "poisson2d:4", "--inject", "bit:many"}, "'many'");
  check_refused({"solve", "poisson2d:4", "--site", "vector"}, "--inject");
  check_refused({"solve", "poisson2d:4", "--checkpoint-every", "5"}, "requires --checkpoint");
  check_refused({"solve", "poisson2d:4", "--checkpoint", "folder", "--checkpoint-every", "0"}, "'0'");
  check_refused({"solve", "poisson2d:4", "--checkpoint", "folder", "--method", "cholesky"}, "--checkpoint:");
  check_refused({"campaign", "spmv", "--site", "snapshot"}, "'snapshot' is not available");
  check_refused({"campaign", "spmv", "--precision", "tf32"}, "'tf32' is not available");
  check_refused({"campaign", "spmv", "--inject", "none"}, "'none' is not available");
  check_refused({"campaign", "spmv", "--trials", "0"}, "--trials");
  check_refused({"solve", "poisson2d:4", "--device", "cuda:999"}, "checkmat: ");
}

TEST_CASE("auto says which device it took") {
  const Run result = run({"solve", "poisson2d:4", "--json"});
  const std::string device = has_gpu() ? "cuda:0" : "cpu";
  CHECK(result.json().at("device") == device);
  CHECK_THAT(result.err, ContainsSubstring("using " + device));
}

TEST_CASE("info gives a matrix's figures") {
  const Scratch scratch;
  const std::string path = scratch.file(small_matrix);
  const auto info = run({"info", path, "--json"}).json();
  CHECK(info.at("rows") == 2);
  CHECK(info.at("cols") == 2);
  CHECK(info.at("nonzeros") == 4);
  CHECK(info.at("sum") == 9);
  CHECK(info.at("frobenius").get<double>() == Catch::Approx(std::sqrt(27.0)).epsilon(1e-15));
  CHECK(info.at("symmetric") == true);
  CHECK_THAT(run({"info", path}).out, ContainsSubstring("frobenius"));

  const auto huge =
      run({"info",
           scratch.file("%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 3e200\n1 2 4e200\n2 2 0"),
           "--json"})
          .json();
  CHECK(huge.at("frobenius").get<double>() == Catch::Approx(5e200));
  CHECK(huge.at("nonzeros") == 2);
  CHECK(huge.at("stored_entries") == 3);
  CHECK(huge.at("symmetric") == false);
}

TEST_CASE("bad input is refused with its file, line and cause") {
  const Scratch scratch;
  check_refused({"info", scratch.file("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 x\n")},
                "a.mtx:3: 'x' is not a number");
  check_refused({"info", scratch.path("absent.mtx")}, "absent.mtx: cannot open");
  check_refused({"solve", "poisson3d"}, "poisson3d: is neither a file nor a model problem");
  check_refused({"info", "box27x3:894"}, "GB of memory");
}

TEST_CASE("JSON stays valid with NaN and with a name that is not UTF-8") {
  const Scratch scratch;
  const std::string path =
      scratch.file("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 nan", "caf\xE9.mtx");
  const auto product = run_json("cpu", {"multiply", path, scratch.file("1")});
  CHECK(product.at("status") == "unchecked");
  CHECK(product.at("sum").is_null());
  CHECK(product.at("matrix") == scratch.path("caf\xEF\xBF\xBD.mtx"));
}

TEST_CASE("progress is shown on a terminal and nowhere else") {
  const bool solves = GENERATE(true, false);
  const Arguments arguments = joined(solves ? Arguments{"solve", "poisson2d:8"}
                                            : Arguments{"screen", "--seconds", "0.001", "--precision", "f64"},
                                     {"--device", "cpu"});
  CHECK(run(arguments).err.empty());

  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  REQUIRE(terminal >= 0);
  REQUIRE(unlockpt(terminal) == 0);
  CHECK(run(arguments, ptsname(terminal)).exit_code == 0);
  std::string shown;
  for (char c = 0; read(terminal, &c, 1) == 1;) shown += c;
  close(terminal);
  CHECK_THAT(shown, ContainsSubstring(solves ? "\rsolving" : "\rscreening"));
  CHECK(shown.ends_with("\r\033[K"));
}

}  // namespace checkmat::test
