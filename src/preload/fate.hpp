#pragma once

// What becomes of a call. Each is counted under exactly one fate.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "gemm/verdict.hpp"

namespace checkmat::detail::preload {

/// The first three have a verdict, and the first four follow Status.
enum class Fate : std::uint8_t {
  clean,
  corrected,
  failed,
  not_finite,
  too_small,
  not_sampled,
  unsupported,
  invalid,
  no_resources,
  unfinished
};

inline constexpr std::array<std::string_view, 10> fate_names{
    "clean",       "corrected",   "failed",  "not_finite",   "too_small",
    "not_sampled", "unsupported", "invalid", "no_resources", "unfinished"};

inline constexpr std::size_t checked_fates = 3;

[[nodiscard]] constexpr Fate fate_of(Status status) { return static_cast<Fate>(status); }
static_assert(fate_of(Status::unchecked) == Fate::not_finite && fate_of(Status::failed) == Fate::failed);

/// The calls so far.
struct Totals {
  std::array<Workload, fate_names.size()> by_fate{};
  Size faults_injected = 0;

  void add(Fate fate, const Workload& more) {
    Workload& sum = by_fate.at(static_cast<std::size_t>(fate));
    sum.calls += more.calls;
    sum.flops += more.flops;
  }

  /// Of the first so many fates.
  [[nodiscard]] Workload sum(std::size_t fates = fate_names.size()) const {
    Workload total;
    for (std::size_t k = 0; k < fates; ++k) {
      total.calls += by_fate.at(k).calls;
      total.flops += by_fate.at(k).flops;
    }
    return total;
  }
};

}  // namespace checkmat::detail::preload
