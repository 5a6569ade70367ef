#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <omp.h>

#include <checkmat/formats/model_problems.hpp>

#include "formats/node_shuffle.hpp"
#include "samples.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

using EntryMap = std::map<std::pair<Index, Index>, double>;

EntryMap entry_map(const CsrMatrix<double>& a) {
  EntryMap entries;
  std::size_t k = 0;
  for (Index i = 0; i < a.rows; ++i) {
    for (; std::cmp_less(k, a.offsets[static_cast<std::size_t>(i) + 1]); ++k) {
      entries[{i, a.columns[k]}] = a.values[k];
    }
  }
  return entries;
}

TEST_CASE("an irregular model problem is the same on any number of threads") {
  const std::string spec = GENERATE("rmat:1", "rmat:11", "circuit:1", "circuit:3000", "shuffled3d:12");
  INFO(spec);
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const auto alone = model_problem(spec);
  omp_set_num_threads(3);
  const auto shared = model_problem(spec);
  omp_set_num_threads(threads);
  CHECK(is_canonical(alone));
  CHECK(alone.rows == alone.cols);
  CHECK(same_bits(alone, shared));
}

TEST_CASE("R-MAT has the entries that its probabilities lead one to expect") {
  constexpr int scale = 9;
  constexpr Index n = 1 << scale;
  constexpr double chance[2][2] = {{0.57, 0.19}, {0.19, 0.05}};
  const auto a = model_problem("rmat:9");
  REQUIRE(a.rows == n);
  CHECK(std::ranges::all_of(a.values, [](double value) { return value != 0 && std::abs(value) <= 1; }));

  // By the quadrant of the highest bit, and of the lowest.
  const EntryMap entries = entry_map(a);
  for (const int level : {scale - 1, 0}) {
    double expected[2][2] = {};
    double found[2][2] = {};
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) {
        double p = 1;
        for (int bit = 0; bit < scale; ++bit) p *= chance[(i >> bit) & 1][(j >> bit) & 1];
        expected[(i >> level) & 1][(j >> level) & 1] += 1 - std::pow(1 - p, 16 * n);
      }
    }
    for (const auto& [at, value] : entries) ++found[(at.first >> level) & 1][(at.second >> level) & 1];
    for (int k = 0; k < 4; ++k) {
      CHECK(std::abs(found[k / 2][k % 2] - expected[k / 2][k % 2]) < 4 * std::sqrt(expected[k / 2][k % 2]));
    }
  }
}

TEST_CASE("a circuit is symmetric and strictly diagonally dominant") {
  const Index nodes = GENERATE(1, 2, 5, 13, 2000);
  const auto a = model_problem("circuit:" + std::to_string(nodes));
  REQUIRE(a.rows == nodes);
  REQUIRE(is_canonical(a));
  const EntryMap entries = entry_map(a);
  EntryMap transposed;
  std::vector<double> margins(static_cast<std::size_t>(nodes));
  for (const auto& [at, value] : entries) {
    transposed[{at.second, at.first}] = value;
    margins[static_cast<std::size_t>(at.first)] += at.first == at.second ? value : -std::abs(value);
  }
  CHECK((entries == transposed));
  CHECK(std::ranges::all_of(margins, [](double margin) { return std::abs(margin - 1.0 / 16) < 1e-9; }));
}

TEST_CASE("a circuit has short rows with mostly near neighbours, and a few rails") {
  constexpr Index nodes = 8000;
  std::vector<int> lengths(nodes);
  int near = 0;
  int far = 0;
  for (const auto& [at, value] : entry_map(model_problem("circuit:8000"))) {
    ++lengths[static_cast<std::size_t>(at.first)];
    if (at.first != at.second) ++(std::abs(at.first - at.second) <= 12 ? near : far);
  }
  std::ranges::sort(lengths, std::greater{});
  CHECK(std::abs(lengths[0] - nodes / 2) < 200);
  CHECK(std::abs(lengths[1] - nodes / 8) < 120);
  CHECK(lengths[6] < 30);
  CHECK(lengths[6] > 4 * lengths.back());
  CHECK(near > 2 * far);
  CHECK(far > 2 * nodes);
}

TEST_CASE("a shuffled mesh is the mesh with its nodes renumbered") {
  const Index side = GENERATE(1, 2, 7);
  const auto mesh = model_problem("poisson3d:" + std::to_string(side));
  const auto shuffled = model_problem("shuffled3d:" + std::to_string(side));
  const detail::NodeShuffle shuffle{mesh.rows};
  EntryMap restored;
  for (const auto& [at, value] : entry_map(shuffled)) {
    restored[{shuffle.image(at.first), shuffle.image(at.second)}] = value;
  }
  CHECK(is_canonical(shuffled));
  CHECK((restored == entry_map(mesh)));
  CHECK((side == 1 || shuffled.columns != mesh.columns));
}

}  // namespace
}  // namespace checkmat::test
