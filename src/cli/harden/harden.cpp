#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

#include "../output_path.hpp"
#include "../tools.hpp"
#include "io/atomic_file.hpp"
#include "rewrite.hpp"

namespace checkmat::cli {
namespace {

constexpr const char* harden_usage = R"(
Usage: checkmat harden IN.cu -o OUT.cu

Options:
  -h,--help         Print this help message and exit
  -o,--output FILE  Write the rewritten source here, unless a launch cannot be rewritten

Above a launch:
  #pragma checkmat protect in(a[0:n], b[0:n]) out(c[0:n]) inout(d[first:count])
and, if wanted, tolerance(RELATIVE[, ABSOLUTE]), report(VARIABLE) and with(REDUNDANT).
)";

struct HardenOptions {
  std::string input;
  std::string output;
};

/// Gives nothing if the help was asked for.
std::optional<HardenOptions> harden_options(Words words) {
  HardenOptions options;
  while (!words.empty()) {
    if (words.flag("-h") || words.flag("--help")) return {};
    auto output = words.value("-o");
    if (!output) output = words.value("--output");
    if (output) {
      options.output = *output;
    } else if (words.at_option() || !options.input.empty()) {
      throw InvalidArgument{words.take(), "was not expected: harden takes IN.cu -o OUT.cu"};
    } else {
      options.input = words.take();
    }
  }
  if (options.input.empty()) throw InvalidArgument{"IN.cu", "is required"};
  if (options.output.empty()) throw InvalidArgument{"-o", "is required"};
  return options;
}

/// It stops soon after the most that a Source takes.
std::string read_source(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  if (!file) throw FileError{path, 0, "cannot open: " + std::generic_category().message(errno)};
  std::string text;
  for (std::array<char, 65536> block{}; file && text.size() <= Source::max_bytes + 3;) {
    file.read(block.data(), block.size());
    text.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (file.bad()) throw FileError{path, 0, "cannot read: " + std::generic_category().message(errno)};
  return text;
}

}  // namespace

int harden(Words words) {
  namespace fs = std::filesystem;
  const auto options = harden_options(words);
  if (!options) {
    std::cout << summary_of("harden") << harden_usage;
    return 0;
  }
  const auto& [input, output] = *options;
  require_output(output, {input});
  std::error_code absent;
  const bool moved =
      !fs::equivalent(fs::absolute(input).parent_path(), fs::absolute(output).parent_path(), absent);
  const std::string text = hardened(input, read_source(input), moved);
  detail::AtomicFile file{output};
  file.write(text);
  file.commit();
  return 0;
}

}  // namespace checkmat::cli
