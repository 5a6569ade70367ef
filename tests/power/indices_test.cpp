#include <array>
#include <cmath>
#include <limits>

#include <checkmat/checkmat.hpp>

#include "clusters.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

TEST_CASE("the maximum-entropy function lies within ln(3)/p above the largest index") {
  std::mt19937 random{1};
  int outside = 0;
  int wrong = 0;
  for (int trial = 0; trial < 100'000; ++trial) {
    const double scale = std::pow(10.0, draw(random, -3, trial % 2 == 0 ? 1 : 300));
    const double p = std::pow(10.0, draw(random, -3, 9));
    std::array<double, 3> g{};
    for (double& index : g) index = scale * draw(random, -1, 1);
    if (trial % 5 == 0) g[1] = g[0];
    if (trial % 10 == 0) g[2] = g[0];
    const double top = std::ranges::max(g);
    const double f = max_entropy(g, p);
    outside += top <= f && f <= top + std::log(3.0) / p * (1 + 1e-15) ? 0 : 1;
    if (p * scale > 1000) continue;
    long double sum = 0;
    for (const double index : g) sum += std::exp(static_cast<long double>(p) * index);
    wrong += std::abs(std::log(sum) / p - f) <= 1e-13 * (scale + 1 / p) ? 0 : 1;
  }
  CHECK(outside == 0);
  CHECK(wrong == 0);
}

TEST_CASE("the maximum-entropy function passes on infinities and NaN, and refuses a bad p") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  CHECK(max_entropy(std::array{1.0, infinity, infinity}, 8) == infinity);
  CHECK(max_entropy(std::array{-infinity, 2.0}, 8) == 2);
  CHECK(std::isnan(max_entropy(std::array{infinity, std::nan("")}, 8)));
  CHECK_THROWS_AS(max_entropy({}, 8), InvalidArgument);
  for (const double p : {0.0, -1.0, infinity, std::nan("")})
    CHECK_THROWS_AS(max_entropy(std::array{1.0}, p), InvalidArgument);
}

TEST_CASE("wear follows Arrhenius and Coffin-Manson") {
  CHECK(thermal_hazard({}, 60) == 1);
  CHECK(thermal_hazard({}, 70) ==
        Catch::Approx(2.0351).epsilon(1e-4));  // exp(8123.2 K·(1/333.15 − 1/343.15))
  CHECK(cycle_wear({}, -40) == 240);
  CHECK(cycle_wear({.cycle_exponent = 3}, 10) == Catch::Approx(7.5));
}

}  // namespace
}  // namespace checkmat::test
