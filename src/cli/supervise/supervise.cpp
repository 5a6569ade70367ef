#include <algorithm>
#include <cstring>
#include <filesystem>
#include <iostream>

#include "../tools.hpp"
#include "children.hpp"

namespace checkmat::cli {
namespace {

constexpr const char* supervise_usage = R"(
Usage: checkmat supervise [OPTIONS] -- COMMAND...

Options:
  -h,--help                   Print this help message and exit
  --restarts N                The most restarts (3)
  --no-restart-on CODES|none  The exit codes, with commas, that repeating cannot help
                              (2,126,127; if COMMAND is checkmat, 1,2,4)

The exit code is the command's last, or 128 + N after signal N.
)";

struct SuperviseOptions {
  int restarts = 3;
  std::set<int> final_codes;
  std::vector<std::string> command;
};

std::set<int> exit_codes(const std::string& option, std::string_view list) {
  std::set<int> codes;
  if (list == "none") return codes;
  for (std::size_t at = 0; at <= list.size();) {
    const std::size_t comma = std::min(list.find(',', at), list.size());
    codes.insert(bounded_number(option, list.substr(at, comma - at), 1, 255));
    at = comma + 1;
  }
  return codes;
}

/// Gives nothing if the help was asked for.
std::optional<SuperviseOptions> supervise_options(Words words) {
  SuperviseOptions options;
  std::optional<std::set<int>> final_codes;
  while (words.at_option() && !words.flag("--")) {
    if (words.flag("-h") || words.flag("--help")) return {};
    if (const auto count = words.value("--restarts")) {
      options.restarts = bounded_number("--restarts", *count, 0, 1000000);
    } else if (const auto list = words.value("--no-restart-on")) {
      final_codes = exit_codes("--no-restart-on", *list);
    } else {
      throw InvalidArgument{words.take(), "is not an option of supervise; the command comes after --"};
    }
  }
  while (!words.empty()) options.command.push_back(words.take());
  if (options.command.empty()) throw InvalidArgument{"COMMAND", "is required"};
  // Most CUDA programs exit with 1 when they lose their context. 126 and 127 are a shell's "cannot start".
  const bool own = std::filesystem::path{options.command[0]}.filename() == "checkmat";
  options.final_codes = final_codes.value_or(own ? std::set{1, 2, 4} : std::set{2, 126, 127});
  return options;
}

bool is_fault(const Ending& ending, const SuperviseOptions& options) {
  // Somebody meant these to end the command. A shell in between turns them into exit codes.
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM}) {
    if (ending.status == 128 + signal) return false;
  }
  return ending.status != 0 && !options.final_codes.contains(ending.status);
}

void tell(const std::string& program, const Ending& ending, const std::string& consequence) {
  const std::string how = ending.signal == 0 ? "exited with code " + std::to_string(ending.status)
                                             : "was killed by signal " + std::to_string(ending.signal) +
                                                   " (" + strsignal(ending.signal) + ")";
  std::cerr << "checkmat: '" + program + "' " + how + "; " + consequence + '\n';
}

}  // namespace

int supervise(Words words) {
  const auto options = supervise_options(words);
  if (!options) {
    std::cout << summary_of("supervise") << supervise_usage;
    return 0;
  }
  const std::string& program = options->command[0];
  const std::string limit = std::to_string(options->restarts);
  Children children;
  for (int restarts = 0;; ++restarts) {
    const Ending ending = children.run(options->command);
    const bool fault = is_fault(ending, *options);
    // What a dead command left running would hold on to the GPU and to the checkpoint's folder.
    if (fault || ending.status > 128 || children.told_to_stop()) children.end_leftovers();
    if (ending.status == 0 || children.told_to_stop()) return ending.status;
    if (!fault || restarts == options->restarts) {
      tell(program, ending, fault ? "giving up, as --restarts is " + limit : "starting it again cannot help");
      return ending.status;
    }
    tell(program, ending, "restart " + std::to_string(restarts + 1) + " of " + limit);
  }
}

}  // namespace checkmat::cli
