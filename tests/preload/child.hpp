#pragma once

// Runs programs under the preload library.

#include <functional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "support/test.hpp"

namespace checkmat::test {

using Words = std::vector<std::string>;

/// A file of the build, such as "lib/libcheckmat_preload.so".
[[nodiscard]] std::string built_file(const std::string& relative);

struct Ending {
  int exit_code = -1;  ///< −1 after a signal
  int signal = 0;
  std::string out;
  std::string err;
  std::vector<nlohmann::json> log;

  /// The log's records of one kind.
  [[nodiscard]] std::vector<nlohmann::json> events(const std::string& kind) const;

  /// Requires exit code 0 and just one summary, whose counts add up.
  [[nodiscard]] nlohmann::json summary() const;
};

struct Launch {
  Words command{};
  Words environment{};  ///< NAME=VALUE, ahead of this process's own; "@" stands for "CHECKMAT_PRELOAD_"
  std::string input = "/dev/null";
  std::string folder = ".";
  std::string also_preload{};  ///< after ours
};

[[nodiscard]] Ending run_preloaded(const Launch& launch);

/// A part of a test that runs in another process, under the preload library. That process is this program,
/// running the same test, so a Child must come first in it. Its body may use REQUIRE.
class Child {
 public:
  explicit Child(const std::function<void()>& body);

  [[nodiscard]] Ending run(const Words& environment = {}, const std::string& also_preload = "") const;

 private:
  std::string test_name_;
};

/// The unchecked calls for one reason.
[[nodiscard]] inline long unchecked_calls(const nlohmann::json& summary, const char* reason) {
  return summary.at("unchecked").at(reason).at("calls");
}

/// A function as a library defines it, whatever is preloaded.
[[nodiscard]] void* vendors_own(const char* name, const char* neighbour);

}  // namespace checkmat::test
