#pragma once

// The commands that parse their own words. They share no option with the numerical ones.

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <string_view>

#include <checkmat/core/error.hpp>

namespace checkmat::cli {

/// The words after a command's name, taken from the front.
class Words {
 public:
  explicit Words(std::span<const char* const> words) : words_{words} {}

  [[nodiscard]] bool empty() const { return words_.empty(); }
  [[nodiscard]] bool at_option() const { return !empty() && *words_.front() == '-'; }

  std::string take() {
    std::string word = words_.front();
    words_ = words_.subspan(1);
    return word;
  }

  /// Takes the next word if it is `name`.
  bool flag(std::string_view name) {
    if (empty() || name != words_.front()) return false;
    take();
    return true;
  }

  /// Takes "NAME VALUE" or "NAME=VALUE", if that comes next.
  std::optional<std::string> value(const std::string& name) {
    if (flag(name)) {
      if (empty()) throw InvalidArgument{name, "needs a value"};
      return take();
    }
    if (empty() || !std::string_view{words_.front()}.starts_with(name + '=')) return {};
    return take().substr(name.size() + 1);
  }

 private:
  std::span<const char* const> words_;
};

/// The whole of `text` as a decimal number from `low` to `high`.
template <class T>
  requires std::integral<T> || std::floating_point<T>
[[nodiscard]] T bounded_number(const std::string& option, std::string_view text, T low, T high) {
  T value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc{} && stop == text.data() + text.size() && value >= low && value <= high)
    return value;
  std::ostringstream cause;
  cause << '\'' << text << "' is not a " << (std::integral<T> ? "whole " : "") << "number from " << low
        << " to " << high;
  throw InvalidArgument{option, cause.str()};
}

// Each gives the exit code. Bad input throws.
[[nodiscard]] int govern(Words words);
[[nodiscard]] int harden(Words words);
[[nodiscard]] int supervise(Words words);

struct Tool {
  const char* name;
  int (*run)(Words words);
  const char* summary;
};

/// In the order of the help.
inline constexpr std::array tools{
    Tool{"govern", govern, "Compare power policies on a simulated cluster that serves a load trace"},
    Tool{"supervise", supervise, "Run a command, and start it again after a crash"},
    Tool{"harden", harden, "Rewrite the launches that a pragma marks to run redundantly"},
};

/// For a command's own help. A name that is not in the table does not compile.
[[nodiscard]] consteval const char* summary_of(std::string_view name) {
  return std::ranges::find(tools, name, &Tool::name)->summary;
}

}  // namespace checkmat::cli
