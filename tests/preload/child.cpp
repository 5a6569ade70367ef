#include "preload/child.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/scratch.hpp"

namespace checkmat::test {
namespace {

/// The library that defines a symbol in this process, or nothing.
std::string library_with(const char* symbol) {
  Dl_info info{};
  const void* const address = dlsym(RTLD_DEFAULT, symbol);
  return address != nullptr && dladdr(address, &info) != 0 ? info.dli_fname : "";
}

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Of two settings of one variable, the first is kept.
Words environment_of(const Launch& launch, const std::string& log) {
  Words wanted = launch.environment;
  // A sanitizer's runtime must be the first library.
  wanted.push_back("LD_PRELOAD=" + library_with("__asan_init") + " " +
                   built_file("lib/libcheckmat_preload.so") + " " + launch.also_preload);
  wanted.push_back("@LOG=" + log);
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view{*entry}.starts_with("CHECKMAT_PRELOAD_")) wanted.emplace_back(*entry);
  }
  Words kept;
  for (std::string entry : wanted) {
    if (entry.starts_with('@')) entry.replace(0, 1, "CHECKMAT_PRELOAD_");
    const std::string name = entry.substr(0, entry.find('=') + 1);
    if (std::ranges::none_of(kept, [&](const std::string& e) { return e.starts_with(name); }))
      kept.push_back(entry);
  }
  return kept;
}

}  // namespace

std::string built_file(const std::string& relative) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

Ending run_preloaded(const Launch& launch) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const Scratch scratch;
  const std::string out = scratch.file("", "out");
  const std::string err = scratch.file("", "err");
  Words command = launch.command;
  Words environment = environment_of(launch, scratch.path("log"));
  posix_spawn_file_actions_t streams{};
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, launch.input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, out.c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, err.c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_addchdir_np(&streams, launch.folder.c_str());
  pid_t process = 0;
  const int error = posix_spawnp(&process, command.front().c_str(), &streams, nullptr,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&streams);
  int status = 0;
  REQUIRE((error == 0 && waitpid(process, &status, 0) == process));

  Ending ending{WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                content_of(out),
                content_of(err),
                {}};
  std::istringstream lines{content_of(scratch.path("log"))};
  for (std::string line; std::getline(lines, line);) ending.log.push_back(nlohmann::json::parse(line));
  return ending;
}

std::vector<nlohmann::json> Ending::events(const std::string& kind) const {
  std::vector<nlohmann::json> chosen;
  for (const nlohmann::json& record : log) {
    if (record.at("event") == kind) chosen.push_back(record);
  }
  return chosen;
}

nlohmann::json Ending::summary() const {
  if (exit_code != 0) std::cerr << out << err;
  REQUIRE((exit_code == 0 && events("summary").size() == 1));
  const nlohmann::json record = events("summary").front();
  long calls = 0;
  for (const char* verdict : {"clean", "corrected", "failed"}) calls += record.at(verdict).get<long>();
  REQUIRE(record.at("checked_calls") == calls);
  double flops = record.at("checked_flops");
  for (const nlohmann::json& reason : record.at("unchecked")) {
    calls += reason.at("calls").get<long>();
    flops += reason.at("flops").get<double>();
  }
  REQUIRE(record.at("calls") == calls);
  REQUIRE(record.at("flops") == flops);
  return record;
}

Child::Child(const std::function<void()>& body) {
  for (const char letter : Catch::getResultCapture().getCurrentTestName())
    test_name_ += letter == ',' ? "\\," : std::string{letter};
  if (std::getenv("CHECKMAT_TEST_CHILD") == nullptr) return;
  std::cout << '\f' << std::flush;  // what comes before is Catch2's
  body();
  std::exit(0);
}

Ending Child::run(const Words& environment, const std::string& also_preload) const {
  Launch launch{.command = {built_file("bin/test_preload"), test_name_},
                .environment = environment,
                .also_preload = also_preload};
  launch.environment.emplace_back("CHECKMAT_TEST_CHILD=1");
  Ending ending = run_preloaded(launch);
  ending.out.erase(0, ending.out.find('\f') + 1);
  return ending;
}

void* vendors_own(const char* name, const char* neighbour) {
  void* const address = dlsym(dlopen(library_with(neighbour).c_str(), RTLD_LAZY | RTLD_NOLOAD), name);
  if (address == nullptr || address == dlsym(RTLD_DEFAULT, name))
    throw std::runtime_error{std::string{name} + " is missing, or not interposed"};
  return address;
}

}  // namespace checkmat::test
