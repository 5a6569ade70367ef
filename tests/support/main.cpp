// The test programs' main(): Catch2's own, plus skipping (which version 2 lacks) and a listing for ctest.

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#define CATCH_CONFIG_RUNNER
#endif

#include "support/test.hpp"

namespace {

constexpr int skipped_exit_code = 77;

struct Case {
  std::string name;
  bool needs_gpu = false;
  bool needs_data = false;
  bool slow = false;
  bool timed = false;  ///< another test on the machine would distort its clock
};

std::vector<Case> selected_cases(const Catch::Config& config) {
  std::vector<Case> cases;
  for (const auto& test :
       Catch::filterTests(Catch::getAllTestCasesSorted(config), config.testSpec(), config)) {
    const auto& info = test.getTestCaseInfo();
    const std::string tags = info.tagsAsString();
    cases.push_back({.name = info.name,
                     .needs_gpu = tags.find("[cuda]") != std::string::npos,
                     .needs_data = tags.find("[data]") != std::string::npos,
                     .slow = tags.find("[slow]") != std::string::npos,
                     .timed = tags.find("[timed]") != std::string::npos});
  }
  return cases;
}

std::string escape(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

/// The Catch2 filter that selects just this case.
std::string filter_for(const Case& test) { return escape(test.name, R"(\,[]~")"); }

/// Prints CMake code, in which ${program} and ${folder} are set by the reader.
void list_for_ctest(std::vector<Case> cases) {
  std::ranges::sort(cases, {}, &Case::name);  // Catch2's own order may be random
  for (const Case& test : cases) {
    const std::string name = "\"${folder}: " + escape(test.name, R"(\"$)") + '"';
    std::cout << "add_test(" << name << " \"${program}\" [==[" << filter_for(test) << "]==])\n"
              << "set_tests_properties(" << name << " PROPERTIES SKIP_RETURN_CODE " << skipped_exit_code
              << " LABELS \"" << (test.needs_gpu ? "cuda" : "cpu") << (test.needs_data ? ";data" : "")
              << (test.slow ? ";slow" : "") << '"' << (test.timed ? " RUN_SERIAL ON" : "") << ")\n";
  }
}

/// Runs the selected cases whose needs are met, and names the others.
int run_or_skip(Catch::Session& session) {
  std::string runnable;
  int skipped = 0;
  for (const Case& test : selected_cases(session.config())) {
    if (test.needs_gpu && !checkmat::test::has_gpu()) {
      std::cerr << "skipped, no GPU: " << test.name << '\n';
      ++skipped;
    } else if (test.needs_data && !checkmat::test::has_data()) {
      if (std::getenv("CHECKMAT_REQUIRE_DATA") != nullptr) {
        throw std::runtime_error{"CHECKMAT_REQUIRE_DATA is set, and there is no " +
                                 checkmat::test::data_path("")};
      }
      std::cerr << "skipped, no folder " << checkmat::test::data_path("") << ": " << test.name << '\n';
      ++skipped;
    } else {
      runnable += (runnable.empty() ? "" : ",") + filter_for(test);
    }
  }
  if (runnable.empty()) {
    if (skipped > 0) return skipped_exit_code;
    std::cerr << "no test matches\n";
    return 1;
  }
  if (skipped > 0) {
    Catch::ConfigData options = session.configData();
    options.testsOrTags = {runnable};
    session.useConfigData(options);
  }
  // Catch2 may return the number of failures, which must not be taken for a skip.
  return session.run() == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  Catch::Session session;
  if (argc == 2 && std::string_view{argv[1]} == "--list-for-ctest") {
    list_for_ctest(selected_cases(session.config()));
    return 0;
  }
  if (session.applyCommandLine(argc, argv) != 0) return 2;
  const Catch::ConfigData& options = session.configData();
  if (options.showHelp || options.listTests || options.listTags || options.listReporters) {
    session.run();
    return 0;
  }
  return run_or_skip(session);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
