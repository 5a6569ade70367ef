// How the library sits in a process: what it exports and needs, whose BLAS it finds, and its environment.

#include <array>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <random>
#include <sstream>
#include <string>
#include <utility>

#include <sys/stat.h>
#include <unistd.h>

#include "preload/child.hpp"
#include "preload/host_blas.hpp"
#include "preload/json.hpp"
#include "support/scratch.hpp"

namespace checkmat::test {
namespace {

TEST_CASE("a program that never multiplies notices nothing, even of a bad variable") {
  const Ending ending = run_preloaded({.command = {"sh", "-c", "(echo hello) | cat; exit 3"},
                                       .environment = {"@SAMPLE=many", "ASAN_OPTIONS=detect_leaks=0"}});
  CHECK(ending.exit_code == 3);
  CHECK(ending.out == "hello\n");
  CHECK(ending.err.empty());
  CHECK(ending.log.empty());
}

TEST_CASE("the library exports only products, and needs no BLAS, OpenMP or CUDA") {
  const std::string library = built_file("lib/libcheckmat_preload.so");
  const auto output_of = [](Words command) {
    return run_preloaded({.command = std::move(command), .environment = {"LD_PRELOAD=", "LC_ALL=C"}}).out;
  };
  std::istringstream symbols{output_of({"nm", "--dynamic", "--defined-only", library})};
  int count = 0;
  for (std::string line; std::getline(symbols, line); ++count)
    CHECK_THAT(line, Catch::Matchers::Matches(
                         R"(\w+ T ((scipy_)?(.gemm_|cblas_.gemm)(64_)?|cublas.?[gG]emm\w*|cublasLtMatmul))"));
  CHECK(count >= 8);

  const std::string needs = output_of({"readelf", "--dynamic", library});
  CHECK(needs.find("[libc.so") != std::string::npos);
  for (const char* other : {"blas", "lapack", "gomp", "[libcu", "libz."})
    CHECK(needs.find(other) == std::string::npos);
}

/// Runs two copies of a plug-in, each with a BLAS of its own.
Ending run_plugins(const std::string& task, const Words& environment = {},
                   const std::string& name = "plugin") {
  const Scratch scratch;
  Words command{built_file("bin/preload_plugin_host"), task};
  for (const char* version : {".so.1", ".so.2"}) {
    command.push_back(scratch.path(name + version));
    std::filesystem::copy_file(built_file("lib/libpreload_plugin.so"), command.back());
  }
  return run_preloaded({.command = command, .environment = environment});
}

TEST_CASE("a BLAS in the global scope comes first, as for the loader, but not another version of cuBLAS") {
  CHECK(run_plugins("multiply", {"PLUGINS_ARE_GLOBAL=1"}).out == "right, 2 calls\nright, 0 calls\n");
  CHECK(run_plugins("multiply", {"PLUGINS_ARE_GLOBAL=1"}, "libcublas").out ==
        "right, 2 calls\nright, 2 calls\n");
}

TEST_CASE("a library is not taken for cuBLAS because its name starts alike") {
  const Words global{"PLUGINS_ARE_GLOBAL=1"};
  CHECK(run_plugins("multiply", global, "libcublas_plugin").out == "right, 2 calls\nright, 0 calls\n");
  CHECK(run_plugins("multiply", global, "libcublasLt-1a2b").out == "right, 2 calls\nright, 2 calls\n");
}

TEST_CASE("each plug-in keeps the BLAS that it brought, though that has only CBLAS and 64-bit integers") {
  const Ending ending = run_plugins("multiply");
  CHECK(ending.summary().at("clean") == 2);
  CHECK(ending.out == "right, 2 calls\nright, 2 calls\n");  // the product, and its checksums
}

TEST_CASE("a BLAS that is really wrong is corrected, and found to be so persistently") {
  const Ending ending = run_plugins("multiply", {"PLUGIN_IS_BROKEN=1"});
  CHECK(ending.summary().at("corrected") == 2);
  CHECK(ending.summary().at("faults_injected") == 0);
  CHECK(ending.out.find("wrong") == std::string::npos);
  const nlohmann::json fault = ending.events("fault").at(0);
  CHECK((fault.at("row") == 3 && fault.at("col") == 0 && fault.at("persistent") == true));
  CHECK(fault.at("routine") == "cblas_dgemm");
}

TEST_CASE("a BLAS may throw on a bad argument, and later products are still checked") {
  const Ending ending = run_plugins("misuse");
  CHECK(ending.out == "refused\nright, 2 calls\nrefused\nright, 2 calls\n");
  CHECK(ending.summary().at("clean") == 2);
  CHECK(unchecked_calls(ending.summary(), "invalid") == 2);
}

TEST_CASE("an exception from the BLAS in a valid call reaches the program") {
  const Ending ending = run_plugins("exhaust");
  CHECK(ending.out == "exhausted\nright, 2 calls\nexhausted\nright, 2 calls\n");
  CHECK(ending.summary().at("clean") == 2);
  CHECK(unchecked_calls(run_plugins("exhaust", {"@MIN_SIZE=100"}).summary(), "too_small") == 2);
}

TEST_CASE("a bad variable is refused at the first product, with its name and the cause") {
  const Child child{[] { REQUIRE(squares_exactly(2)); }};
  for (const auto& [setting, cause] : {
           std::pair{"SAMPLE=1.5", "SAMPLE: '1.5' is not a number from 0 to 1"},
           {"SAMPLE=nan", "SAMPLE: 'nan' is not"},
           {"INJECT_RATE=0,5", "INJECT_RATE: '0,5' is not"},
           {"MIN_SIZE=-1", "MIN_SIZE: '-1' is not a whole number"},
           {"SEED=99999999999999999999", "SEED: '99999999999999999999' is not a whole number"},
           {"INJECT=bits", "INJECT: 'bits' is not one of bit, zero"},
           {"INJECT=bit:", "INJECT: '' is not a whole number from 0 to 1000"},
           {"ON_FAILED=exit", "ON_FAILED: 'exit' is not abort or continue"},
           {"SUMMARY=no", "SUMMARY: 'no' is not 1 or 0"},
           {"LOG=/dev/null/log", "LOG: cannot write to /dev/null/log: Not a directory"},
           {"SAMPEL=1", "SAMPEL: there is no such variable"},
       }) {
    const Ending ending = child.run({std::string{"@"} + setting});
    CHECK(ending.exit_code == 2);
    CHECK_THAT(ending.err, Catch::Matchers::ContainsSubstring(std::string{"CHECKMAT_PRELOAD_"} + cause));
  }
  const Ending quiet = child.run({"@SUMMARY=0", "@SAMPLE="});
  CHECK(quiet.summary().at("clean") == 1);
  CHECK(quiet.err.empty());
}

TEST_CASE("a pipe that nobody reads neither ends nor holds up the program") {
  const Child child{[] {
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    std::signal(SIGPIPE, SIG_DFL);
    alarm(60);
    REQUIRE(squares_exactly(70));
  }};
  CHECK(child.run({"@INJECT=tile"}).summary().at("corrected") == 1);

  const Scratch scratch;
  REQUIRE(mkfifo(scratch.path("fifo").c_str(), 0600) == 0);
  CHECK(child.run({"@LOG=" + scratch.path("fifo")}).exit_code == 2);
}

TEST_CASE("the log holds a program's name as text, and stays where it was named") {
  const Scratch scratch;
  const std::string name = "a \"b\"\n\\\xC3\xA9\xFF";
  std::filesystem::create_symlink(built_file("bin/preload_plugin_host"), scratch.path(name));
  const Ending ending =
      run_preloaded({.command = {scratch.path(name), "multiply", built_file("lib/libpreload_plugin.so")},
                     .environment = {"@LOG=events"},
                     .folder = scratch.path("")});
  REQUIRE(ending.exit_code == 0);
  CHECK(nlohmann::json::parse(content_of(scratch.path("events"))).at("program") ==
        "a \"b\"\n\\\xC3\xA9\xEF\xBF\xBD");
}

TEST_CASE("any bytes make a line of valid JSON, and valid text comes back unchanged") {
  std::mt19937 random{4};
  const std::string bytes{"a\"\\\n\0\x7F\x80\x8F\x90\xA0\xBF\xC0\xC2\xE0\xED\xEF\xF0\xF4\xF8", 19};
  int valid = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text;
    for (auto left = random() % 5; left > 0; --left) text += bytes[random() % bytes.size()];
    const double number = std::ldexp(static_cast<double>(random()), static_cast<int>(random() % 2200) - 1100);
    const std::string line = detail::preload::JsonObject{}.text("text", text).real("number", number).str();
    REQUIRE(line.find('\n') == std::string::npos);
    const nlohmann::json parsed = nlohmann::json::parse(line);
    REQUIRE((std::isfinite(number) ? parsed.at("number") == number : parsed.at("number").is_null()));

    const auto written = [&](auto handler) { return nlohmann::json(text).dump(-1, ' ', false, handler); };
    if (written(nlohmann::json::error_handler_t::ignore) != written(nlohmann::json::error_handler_t::replace))
      continue;
    REQUIRE(parsed.at("text") == text);
    ++valid;
  }
  CHECK(valid > 500);
}

}  // namespace
}  // namespace checkmat::test
