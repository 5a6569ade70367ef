#pragma once

// Single-bit faults of a known size.

#include <bit>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "problem.hpp"

namespace checkmat::cli {

/// An element as a fault finds it. Under strict that is the FP32 result, which the reference stands in for.
[[nodiscard]] inline double struck_value(const GemmProblem& problem, const Sample& sample) {
  return problem.checked == problem.storage ? sample.fault_free : rounded(problem.checked, sample.exact);
}

[[nodiscard]] inline double flipped(const GemmProblem& problem, const Sample& sample, int bit) {
  return with_element(problem.checked, [&]<Element T>(T) -> double {
    T value = narrowed<T>(struck_value(problem, sample));
    if constexpr (Real<T>) {
      return std::bit_cast<T>(detail::to_bits(value) ^ detail::Bits<T>{1} << bit);
    } else {
      value.bits ^= static_cast<std::uint16_t>(1U << bit);
      return static_cast<float>(value);
    }
  });
}

/// Aims a flip so that the error is between 1 and 2 times the floor. False, with `faults` unchanged, if the
/// samples that it tries have no such bit.
inline bool aim_just_above_floor(FaultOptions& faults, const GemmProblem& problem,
                                 const std::vector<Sample>& samples, std::mt19937_64& random) {
  constexpr int tries = 256;
  const Slack unrounded{.underflow = problem.slack.underflow};
  for (int attempt = 0; attempt < tries; ++attempt) {
    const Sample& sample = samples[random() % samples.size()];
    const double floor = problem.tau * sample.scale;
    for (int bit = 0; bit < width_in_bits(problem.checked); ++bit) {
      const double error = unrounded.error(flipped(problem, sample, bit), sample.exact);
      if (error > floor && error <= 2 * floor) {
        faults.element = sample.place;
        faults.bit = bit;
        return true;
      }
    }
  }
  return false;
}

}  // namespace checkmat::cli
