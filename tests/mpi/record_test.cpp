// What a reduction carries. These need no ranks.

#include "distributed/mpi/record.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "support/reference.hpp"

namespace checkmat::test {
namespace {

using detail::BinnedSum, detail::Record, detail::RecordWords;

/// Merges in a random tree.
double binned_sum(const std::vector<double>& terms, Random& random) {
  std::vector<BinnedSum> sums(terms.begin(), terms.end());
  for (; sums.size() > 1; sums.pop_back()) {
    std::ranges::shuffle(sums, random);
    sums.front().merge(sums.back());
  }
  return sums.front().value();
}

TEST_CASE("a binned sum has the same bits in any order, and is accurate") {
  Random random{4};
  for (int trial = 0; trial < 300; ++trial) {
    auto terms = normal_vector(static_cast<Index>(1 + random() % 20), random);
    const int centre = static_cast<int>(random() % 1900) - 1000;
    long double exact = 0;
    long double size = 0;
    for (double& term : terms) {
      term = std::scalbn(term, centre + static_cast<int>(random() % (trial % 2 == 0 ? 4 : 110)));
      exact += term;
      size += std::abs(term);
      CHECK(BinnedSum{term}.value() == term);
    }
    const double sum = binned_sum(terms, random);
    CHECK(binned_sum(terms, random) == sum);
    CHECK(std::abs(sum - exact) <= 1.2e-16L * std::abs(exact) + 2e-18L * size + 5e-324L);
  }
  using Limits = std::numeric_limits<double>;
  CHECK(binned_sum({1e20, 1, -1e20}, random) == 1);
  CHECK(binned_sum({Limits::denorm_min(), 0}, random) == Limits::denorm_min());
  CHECK(binned_sum({Limits::max(), Limits::max()}, random) == Limits::infinity());
  CHECK(std::isnan(binned_sum({1, Limits::infinity(), 2}, random)));
}

TEST_CASE("a record with any bit flipped is not whole, and marks what it is merged into") {
  const Record record{{.sums = {1.5, -2}, .totals = {3}}, 0, 7};
  CHECK((record.whole() && !Record{}.whole()));
  for (std::size_t bit = 0; bit < 64 * Record::words; ++bit) {
    auto words = std::bit_cast<RecordWords>(record);
    words.at(bit / 64) ^= std::uint64_t{1} << (bit % 64);
    Record merged = record;
    merged.merge(std::bit_cast<Record>(words));
    REQUIRE((!std::bit_cast<Record>(words).whole() && merged.marked()));
  }
}

}  // namespace
}  // namespace checkmat::test
