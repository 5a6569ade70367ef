#pragma once

#include <cstddef>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*,
            const int*, const double*, const int*, const double*, double*, const int*, std::size_t,
            std::size_t);
void zgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*,
            const int*, const double*, const int*, const double*, double*, const int*, std::size_t,
            std::size_t);
}
// NOLINTEND(readability-identifier-naming)

namespace checkmat::test {

/// Squares the n × n matrix whose elements are all `value`, and returns whether that came out exactly.
inline bool squares_exactly(int n, double value = 2) {
  const std::vector<double> a(static_cast<std::size_t>(n) * static_cast<std::size_t>(n), value);
  std::vector<double> c(a.size());
  const double one = 1;
  const double zero = 0;
  dgemm_("N", "N", &n, &n, &n, &one, a.data(), &n, a.data(), &n, &zero, c.data(), &n, 1, 1);
  return c == std::vector<double>(a.size(), n * value * value);
}

}  // namespace checkmat::test
