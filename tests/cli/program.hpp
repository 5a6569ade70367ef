#pragma once

#include <string>
#include <vector>

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/scratch.hpp"
#include "support/test.hpp"

namespace checkmat::test {

using Arguments = std::vector<std::string>;

inline Arguments joined(Arguments arguments, const Arguments& more) {
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

/// The options that choose each precision that a device has for dense products.
inline std::vector<Arguments> dense_precisions(const std::string& device) {
  std::vector<Arguments> all{{"--precision=f64"},
                             {"--precision=f32"},
                             {"--precision=tf32"},
                             {"--precision=f16"},
                             {"--precision=bf16"},
                             {"--precision=f16", "--strict"},
                             {"--precision=bf16", "--strict"}};
  if (device == "cpu") all.resize(2);
  return all;
}

struct Run {
  int exit_code = -1;
  std::string out;
  std::string err;

  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(out); }
};

/// Runs the built program. Standard error goes to `terminal`, if one is named.
inline Run run(Arguments arguments, const char* terminal = nullptr) {
  arguments.insert(arguments.begin(), CHECKMAT_CLI);
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  const Scratch scratch;
  const std::string out = scratch.file("", "out");
  const std::string err = scratch.file("", "err");
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, terminal ? terminal : err.c_str(),
                                   O_WRONLY | O_NOCTTY, 0);
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE(error == 0);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
          .out = content_of(out),
          .err = content_of(err)};
}

/// Runs with --json on `device`, requires the exit code, and gives the object.
inline nlohmann::json run_json(const std::string& device, Arguments arguments, int exit_code = 0) {
  arguments.insert(arguments.end(), {"--device", device, "--json"});
  const Run result = run(arguments);
  INFO(result.err << result.out);
  REQUIRE(result.exit_code == exit_code);
  return result.json();
}

inline void check_refused(const Arguments& arguments, const std::string& cause) {
  const Run result = run(arguments);
  CHECK(result.exit_code == 2);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, Catch::Matchers::ContainsSubstring(cause));
}

/// [[4, 1], [1, 3]].
inline constexpr const char* small_matrix =
    "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 3\n";

}  // namespace checkmat::test

/// One test for each device. In the body, `device` is its name.
#define CHECKMAT_DEVICE_TEST(body, name) CHECKMAT_TAGGED_DEVICE_TEST(body, name, "")

#define CHECKMAT_TAGGED_DEVICE_TEST(body, name, tags)        \
  static void body(const std::string& device);               \
  TEST_CASE(name " (cpu)", tags) { body("cpu"); }            \
  TEST_CASE(name " (cuda)", tags "[cuda]") { body("cuda"); } \
  static void body(const std::string& device)
