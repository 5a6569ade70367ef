// Netlib's own testers of the level-3 BLAS, from Debian's libblas-test.

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <string>

#include "preload/child.hpp"
#include "support/scratch.hpp"

namespace checkmat::test {
namespace {

/// It holds the reference BLAS too.
std::string netlib_folder() {
  for (const auto& entry : std::filesystem::directory_iterator{"/usr/lib"}) {
    std::error_code unreadable;
    const auto has = [&](const char* name) {
      return std::filesystem::exists(entry.path() / name, unreadable);
    };
    if (has("blas/xblat3d") && has("blas/libblas.so.3")) return entry.path() / "blas";
  }
  REQUIRE(std::getenv("CHECKMAT_REQUIRE_DATA") == nullptr);
  std::cerr << "skipped: the packages libblas-test and libblas3 are not both installed\n";
  std::exit(77);
}

/// `letter` is s or d.
void check_netlib_tester(const std::string& letter, bool cblas) {
  const std::string folder = netlib_folder();
  const std::string program = folder + (cblas ? "/x" + letter + "cblat3" : "/xblat3" + letter);
  const std::string input = folder + "/" + letter + (cblas ? "in3" : "blat3.in");
  for (const std::string& blas : {folder, std::string{}}) {
    // The CBLAS testers look into the reference library's own variables.
    if (cblas && blas.empty()) continue;
    const Scratch scratch;
    const Ending ending =
        run_preloaded({.command = {program},
                       .environment = {"LD_LIBRARY_PATH=" + blas, "ASAN_OPTIONS=detect_leaks=0"},
                       .input = input,
                       .folder = scratch.path("")});
    const std::string report = cblas ? ending.out : content_of(scratch.path(letter + "blat3.out"));
    INFO(report << ending.err);
    CHECK(report.find("****") == std::string::npos);

    int passes = 0;
    long products = 0;
    std::istringstream lines{report};
    for (std::string line; std::getline(lines, line);) {
      passes += line.find("PASSED") != std::string::npos ? 1 : 0;
      const bool gemm = line.find(cblas ? "gemm" : "GEMM") != std::string::npos;
      if (gemm && line.ends_with("CALLS)")) products += std::stol(line.substr(line.find('(') + 1));
    }
    CHECK(passes == (cblas ? 18 : 12));  // six routines: their error exits, and their results in each layout

    const nlohmann::json summary = ending.summary();
    CHECK(products > 10000);
    CHECK(summary.at("clean") == products);
    CHECK(summary.at("checked_share") == 1);
    CHECK(summary.at("calls") == products + unchecked_calls(summary, "invalid"));
    CHECK(unchecked_calls(summary, "invalid") == (cblas ? 56 : 28));
  }
}

TEST_CASE("Netlib's tester of sgemm passes, with every product checked") { check_netlib_tester("s", false); }
TEST_CASE("Netlib's tester of dgemm passes, with every product checked") { check_netlib_tester("d", false); }
TEST_CASE("Netlib's tester of cblas_sgemm passes, with every product checked") {
  check_netlib_tester("s", true);
}
TEST_CASE("Netlib's tester of cblas_dgemm passes, with every product checked") {
  check_netlib_tester("d", true);
}

}  // namespace
}  // namespace checkmat::test
