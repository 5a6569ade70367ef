#pragma once

// Plain loops in long double on the host, which share nothing with any kernel.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

#include "subject.hpp"

namespace checkmat::cli {

struct HostReference {
  std::vector<Size> places;
  std::vector<double> exact;       ///< αAB + βC₀
  std::vector<double> magnitudes;  ///< |α|·Σ|a||b| + |βc₀|
};

/// The elements where 64 random rows cross as many columns; fewer if they are longer than 16384.
template <Backend B>
[[nodiscard]] HostReference host_reference(const GemmSubject<B>& subject, std::mt19937_64& random) {
  const GemmProblem& problem = subject.problem();
  const auto depth = static_cast<std::size_t>(problem.depth);
  const std::size_t lines = std::clamp<std::size_t>((1U << 20U) / depth, 1, 64);
  std::vector<Size> rows, cols, in_a, in_b;
  for (std::size_t line = 0; line < lines; ++line) {
    rows.push_back(static_cast<Size>(random() >> 1U) % problem.rows);
    cols.push_back(static_cast<Size>(random() >> 1U) % problem.cols);
    for (Size l = 0; l < problem.depth; ++l) {
      in_a.push_back(rows.back() + l * problem.rows);
      in_b.push_back(l + cols.back() * problem.depth);
    }
  }
  HostReference reference;
  for (const Size col : cols) {
    for (const Size row : rows) reference.places.push_back(row + col * problem.rows);
  }

  const std::vector<double> a = subject.read(subject.a(), in_a);
  const std::vector<double> b = subject.read(subject.b(), in_b);
  const std::vector<double> old_c = subject.read(subject.old_c(), reference.places);
  for (std::size_t e = 0; e < old_c.size(); ++e) {
    const double* const row = &a[e % lines * depth];
    const double* const col = &b[e / lines * depth];
    long double sum = static_cast<long double>(problem.beta) * old_c[e];
    long double magnitudes = std::abs(sum);
    for (std::size_t l = 0; l < depth; ++l) {
      const long double term = static_cast<long double>(problem.alpha) * row[l] * col[l];
      sum += term;
      magnitudes += std::abs(term);
    }
    reference.exact.push_back(static_cast<double>(sum));
    reference.magnitudes.push_back(static_cast<double>(magnitudes));
  }
  return reference;
}

/// Whether `values` are within `share` of the magnitudes from the reference.
[[nodiscard]] inline bool agrees(const std::vector<double>& values, const HostReference& reference,
                                 double share, const Slack& slack) {
  for (std::size_t e = 0; e < values.size(); ++e) {
    if (slack.error(values[e], reference.exact[e]) > share * reference.magnitudes[e]) return false;
  }
  return true;
}

}  // namespace checkmat::cli
