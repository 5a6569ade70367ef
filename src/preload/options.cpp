#include "preload/options.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstdlib>
#include <limits>
#include <memory>
#include <string_view>
#include <system_error>

#include <unistd.h>

#include <checkmat/core/error.hpp>

namespace checkmat::detail::preload {
namespace {

constexpr std::string_view variable_prefix = "CHECKMAT_PRELOAD_";

/// One variable that is set.
struct Assignment {
  std::string_view name;
  std::string_view value;

  [[noreturn]] void refuse(std::string_view text, const std::string& expected) const {
    throw InvalidArgument{std::string{name}, "'" + std::string{text} + "' is not " + expected};
  }

  template <class T>
    requires std::integral<T> || std::floating_point<T>
  [[nodiscard]] T number(std::string_view text, T most, const std::string& expected) const {
    T result{};
    const char* const first = std::to_address(text.begin());
    const auto [end, error] = std::from_chars(first, std::to_address(text.end()), result);
    const bool in_range = result >= T{} && result <= most;
    if (error != std::errc{} || end != std::to_address(text.end()) || !in_range) refuse(text, expected);
    return result;
  }

  template <std::integral T>
  [[nodiscard]] T whole(std::string_view text, T most) const {
    return number(text, most, "a whole number from 0 to " + std::to_string(most));
  }

  [[nodiscard]] double share() const { return number(value, 1.0, "a number from 0 to 1"); }

  [[nodiscard]] bool either(const std::string& yes, const std::string& no) const {
    if (value != yes && value != no) refuse(value, yes + " or " + no);
    return value == yes;
  }

  [[nodiscard]] FaultOptions faults() const {
    using enum FaultKind;
    constexpr std::array kinds{bit, zero, random, nan, burst, tile};
    const std::size_t colon = value.find(':');
    const std::string_view word = value.substr(0, colon);
    const auto* const kind = std::ranges::find(kinds, word, [](FaultKind k) { return to_string(k); });
    if (kind == kinds.end() && word != "persistent")
      refuse(word, "one of bit, zero, random, nan, burst, tile and persistent");
    return {.kind = kind == kinds.end() ? tile : *kind,
            .count =
                colon == std::string_view::npos ? 1 : whole(value.substr(colon + 1), FaultOptions::max_count),
            .persistent = kind == kinds.end(),
            .site = Site::output};
  }

  /// The program may change its folder later.
  [[nodiscard]] std::string absolute_path() const {
    if (value.front() == '/') return std::string{value};
    const std::unique_ptr<char, decltype(&std::free)> folder{getcwd(nullptr, 0), std::free};
    return (folder ? std::string{folder.get()} + '/' : "") + std::string{value};
  }

  void apply(Options& options) const {
    const std::string_view key = name.substr(variable_prefix.size());
    if (key == "SAMPLE") {
      options.sample = share();
    } else if (key == "MIN_SIZE") {
      options.min_size = whole(value, std::numeric_limits<std::int32_t>::max());
    } else if (key == "INJECT") {
      options.inject = faults();
    } else if (key == "INJECT_RATE") {
      options.inject_rate = share();
    } else if (key == "SEED") {
      options.seed = whole(value, std::numeric_limits<std::uint64_t>::max());
    } else if (key == "ON_FAILED") {
      options.aborts = either("abort", "continue");
    } else if (key == "LOG") {
      options.log = absolute_path();
    } else if (key == "SUMMARY") {
      options.summary = either("1", "0");
    } else {
      throw InvalidArgument{
          std::string{name},
          "there is no such variable; the names end in SAMPLE, MIN_SIZE, INJECT, INJECT_RATE, "
          "SEED, ON_FAILED, LOG or SUMMARY"};
    }
  }
};

}  // namespace

Options Options::of(const char* const* environment) {
  Options options;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry{*environment};
    const std::size_t equals = entry.find('=');
    if (entry.starts_with(variable_prefix) && equals < entry.size() - 1)
      Assignment{entry.substr(0, equals), entry.substr(equals + 1)}.apply(options);
  }
  return options;
}

}  // namespace checkmat::detail::preload
