// The symbolic analysis, against a dense elimination.

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/model_problems.hpp>

#include "cholesky/analysis/assembly.hpp"
#include "support/test.hpp"

namespace checkmat::detail {
namespace {

using Catch::Matchers::ContainsSubstring;
using Rows = std::vector<std::vector<Index>>;

constexpr FrontPolicy gpu_policy{96, 256, 512, 1500, 6, 9};
constexpr FrontPolicy mixed_policy{20, 3, 24, 70, 3, 5};  // small matrices get fronts of every kind

struct Csr {
  std::vector<Size> offsets{0};
  std::vector<Index> columns;

  explicit Csr(const Rows& rows) {
    for (const auto& row : rows) {
      columns.insert(columns.end(), row.begin(), row.end());
      offsets.push_back(std::ssize(columns));
    }
  }
};

Pattern pattern_of(const Rows& rows, Triangle triangle) {
  const Csr csr{rows};
  return make_pattern(csr.offsets, csr.columns, triangle, 1);
}

std::vector<Index> natural(Index n) {
  std::vector<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// A pattern of any density, band and triangle, and an order. Some are tidy: sorted, symmetric and with a
/// diagonal. The others are none of these, and repeat columns.
struct Sample {
  Triangle triangle;
  Rows rows;
  std::vector<Index> order;

  explicit Sample(unsigned seed) : triangle{static_cast<Triangle>(seed % 3)} {
    std::mt19937 random{seed};
    const auto below = [&](Index end) { return static_cast<Index>(random() % static_cast<unsigned>(end)); };
    const Index n = 1 + below(seed % 4 == 0 ? 260 : 60);
    const Index band = 1 + below(n);
    const bool tidy = below(2) == 0;
    rows.resize(n);
    const auto add = [&](Index i, Index j) {
      if (triangle != (i < j ? Triangle::lower : Triangle::upper) || i == j) rows[i].push_back(j);
    };
    for (Index k = below(4 * n); k > 0; --k) {
      const Index i = below(n);
      const Index j = (i + below(band)) % n;
      add(i, j);
      if (tidy || below(4) > 0) add(j, i);
    }
    for (Index i = 0; tidy && i < n; ++i) {
      add(i, i);
      std::ranges::sort(rows[i]);
      rows[i].erase(std::unique(rows[i].begin(), rows[i].end()), rows[i].end());
    }
    order = natural(n);
    if (below(3) > 0) std::ranges::shuffle(order, random);
  }
};

/// The rows of each column of L, from its diagonal down.
Rows dense_factor(const Rows& rows, const std::vector<Index>& order) {
  const auto n = static_cast<Index>(rows.size());
  std::vector<Index> position(n);
  for (Index k = 0; k < n; ++k) position[order[k]] = k;
  std::vector<std::vector<std::uint8_t>> filled(n, std::vector<std::uint8_t>(n));
  for (Index i = 0; i < n; ++i) {
    for (const Index j : rows[i]) filled[position[i]][position[j]] = filled[position[j]][position[i]] = 1;
  }
  Rows factor(n);
  for (Index k = 0; k < n; ++k) {
    factor[k] = {k};
    for (Index i = k + 1; i < n; ++i) {
      if (filled[k][i] != 0) factor[k].push_back(i);
    }
    for (const Index j : factor[k]) {
      std::uint8_t* column = filled[j].data();
      for (const Index i : factor[k]) column[i] = 1;
    }
  }
  return factor;
}

struct Analysed {
  Pattern pattern;
  Tree tree;
  StoreLayout layout;
  FrontAssembly assembly;

  Analysed(Pattern given, const std::vector<Index>& order, const FrontPolicy& policy, int threads = 1)
      : pattern{std::move(given)},
        tree{make_tree(pattern, order, threads)},
        layout{lay_out(tree, policy)},
        assembly{make_assembly(pattern, tree, layout, threads)} {}

  explicit Analysed(const Sample& sample)
      : Analysed{pattern_of(sample.rows, sample.triangle), sample.order, mixed_policy} {}

  [[nodiscard]] std::vector<Index> rows_of(const Front& front) const {
    std::vector<Index> rows(front.pivots);
    std::iota(rows.begin(), rows.end(), front.first);
    const auto list = assembly.rows.begin() + front.list;
    rows.insert(rows.end(), list, list + front.below);
    return rows;
  }

  /// Every number in the tables.
  [[nodiscard]] std::vector<Size> numbers() const {
    std::vector<Size> all = layout.updates;
    for (const auto* part : {&pattern.offsets, &pattern.columns, &pattern.sources, &pattern.mirrors,
                             &tree.permutation, &tree.stages, &assembly.rows, &assembly.tile_entries}) {
      all.insert(all.end(), part->begin(), part->end());
    }
    for (const Cut& cut : assembly.cuts) all.insert(all.end(), {static_cast<Size>(cut.mask), cut.first});
    for (const FrontEntry& entry : assembly.entries)
      all.insert(all.end(), {entry.source, entry.row, entry.col});
    return all;
  }
};

using Extents = std::vector<std::pair<Size, Size>>;

bool lie_apart(Extents extents, Size length) {
  std::erase_if(extents, [](const std::pair<Size, Size>& extent) { return extent.second == 0; });
  std::ranges::sort(extents);
  Size end = 0;
  for (const auto& [start, size] : extents) {
    if (start < end) return false;
    end = start + size;
  }
  return end <= length;
}

/// The chosen updates that are alive in stage s.
Extents live_updates(const Tree& tree, Index s, const std::vector<Size>& updates,
                     const std::vector<std::uint8_t>& chosen) {
  Extents live;
  for (Index f = tree.stages[std::max(s - 1, 0)]; f < tree.stages[s + 1]; ++f) {
    if (chosen.empty() || chosen[f] != 0) live.emplace_back(updates[f], tree.fronts[f].update_size());
  }
  return live;
}

/// The front's rows that a child's update goes to, as its cuts say.
std::vector<Index> rows_from_cuts(const Analysed& analysed, const Front& front, Index child) {
  const std::vector<Index> rows = analysed.rows_of(front);
  std::vector<Index> found(analysed.tree.fronts[front.first_child + child].below, -1);
  for (Index t = 0; t < front.row_tiles(); ++t) {
    const Cut& cut = analysed.assembly.cuts.at(front.cuts + Size{child} * front.row_tiles() + t);
    for (Index b = 0; b < front_tile; ++b) {
      if (cut.row(b) >= 0) found.at(cut.row(b)) = rows.at(front.tile_start(t) + b);
    }
  }
  return found;
}

/// The source of the entry at each (row, column) of the permuted matrix; −2 if it is in the wrong tile or not
/// alone.
std::map<std::pair<Index, Index>, Index> placed_entries(const Analysed& analysed) {
  std::map<std::pair<Index, Index>, Index> placed;
  const FrontAssembly& assembly = analysed.assembly;
  for (const Front& front : analysed.tree.fronts) {
    const std::vector<Index> rows = analysed.rows_of(front);
    for (Index tile = 0; tile < front.panel_tiles(); ++tile) {
      const Index* offset = &assembly.tile_entries.at(front.tiles + tile);
      for (Index k = offset[0]; k < offset[1]; ++k) {
        const auto [source, row, col] = assembly.entries.at(k);
        const std::pair place{rows.at(row), rows.at(col)};
        const bool right = front.tile_number(front.tile_of(row), front.tile_of(col)) == tile;
        const bool alone = !placed.contains(place);
        placed[place] = right && alone ? source : -2;
      }
    }
  }
  return placed;
}

}  // namespace

TEST_CASE("a pattern is that of A + A' + I, and leads to every value", "[cholesky][analysis]") {
  const Sample sample{GENERATE(range(0U, 60U))};
  const Pattern pattern = pattern_of(sample.rows, sample.triangle);
  const bool full = sample.triangle == Triangle::full;

  std::map<std::pair<Index, Index>, std::vector<Index>> expected;
  for (Index i = 0, value = 0; i < pattern.rows; ++i) {
    expected.try_emplace({i, i});
    for (const Index j : sample.rows[i]) {
      auto& mirror = expected[{j, i}];
      if (!full && i != j) mirror.push_back(value);
      expected[{i, j}].push_back(value++);
    }
  }
  const auto chain = [&](Index source) {
    std::vector<Index> values;
    for (; source >= 0; source = pattern.next.empty() ? -1 : pattern.next[source]) values.push_back(source);
    return values;
  };
  REQUIRE(pattern.columns.size() == expected.size());
  REQUIRE(pattern.mirrors.size() == (full ? expected.size() : 0));
  Index k = 0;
  Index wrong = 0;
  for (const auto& [place, values] : expected) {
    const auto [i, j] = place;
    const bool right = pattern.offsets[i] <= k && k < pattern.offsets[i + 1] && pattern.columns[k] == j &&
                       chain(pattern.sources[k]) == values &&
                       (!full || chain(pattern.mirrors[k]) == expected.at({j, i}));
    wrong += right ? 0 : 1;
    ++k;
  }
  CHECK(wrong == 0);
}

TEST_CASE("fronts hold the factor that a dense elimination gives", "[cholesky][analysis]") {
  const Sample sample{GENERATE(range(100U, 160U))};
  const Analysed analysed{sample};
  const Tree& tree = analysed.tree;
  REQUIRE(std::ranges::is_permutation(tree.permutation, sample.order));

  Size nonzeros = 0;
  double flops = 0;
  for (const auto& column : dense_factor(sample.rows, sample.order)) {
    nonzeros += std::ssize(column);
    flops += static_cast<double>(column.size() * column.size());
  }
  CHECK(tree.nonzeros == nonzeros);
  CHECK(tree.flops == flops);

  const Rows factor = dense_factor(sample.rows, tree.permutation);
  Size stored = 0;
  for (const Front& front : tree.fronts) {
    const std::vector<Index> rows = analysed.rows_of(front);
    bool holds = true;
    for (Index j = 0; j < front.pivots; ++j) {
      holds = holds && std::ranges::includes(rows, factor[front.first + j]);
      nonzeros -= std::ssize(factor[front.first + j]);
      stored += front.rows() - j;
    }
    REQUIRE(holds);
    REQUIRE(std::vector(rows.begin() + front.pivots - 1, rows.end()) ==
            factor[front.first + front.pivots - 1]);
  }
  CHECK(nonzeros == 0);
  CHECK(tree.stored_nonzeros == stored);
}

TEST_CASE("children fill the stage and the columns before their parent", "[cholesky][analysis]") {
  const Analysed analysed{Sample{GENERATE(range(200U, 240U))}};
  const Tree& tree = analysed.tree;
  const auto stage_of = [&](Index f) {
    return std::ranges::upper_bound(tree.stages, f) - tree.stages.begin();
  };
  std::vector<Index> subtree_start;
  Index with_parent = 0;
  for (Index f = 0; f < std::ssize(tree.fronts); ++f) {
    const Front& front = tree.fronts[f];
    Index start = front.first;
    for (Index c = front.children - 1; c >= 0; --c, ++with_parent) {
      const Front& child = tree.fronts[front.first_child + c];
      REQUIRE(child.parent == f);
      REQUIRE(stage_of(front.first_child + c) + 1 == stage_of(f));
      REQUIRE(child.first + child.pivots == start);
      start = subtree_start[front.first_child + c];
      const std::vector<Index> rows = analysed.rows_of(child);
      REQUIRE(rows_from_cuts(analysed, front, c) == std::vector(rows.begin() + child.pivots, rows.end()));
    }
    subtree_start.push_back(start);
  }
  CHECK(with_parent == tree.stages[tree.stages.size() - 2]);
}

TEST_CASE("each entry goes to its tile, once", "[cholesky][analysis]") {
  const Analysed analysed{Sample{GENERATE(range(300U, 340U))}};
  const Pattern& pattern = analysed.pattern;
  std::map<std::pair<Index, Index>, Index> expected;
  for (Index col = 0; col < pattern.rows; ++col) {
    const Index i = analysed.tree.permutation[col];
    for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
      const Index row = analysed.tree.position[pattern.columns[k]];
      if (row >= col && pattern.sources[k] >= 0) expected[{row, col}] = pattern.sources[k];
    }
  }
  CHECK((placed_entries(analysed) == expected));
  CHECK(analysed.assembly.entries.size() == expected.size());
}

TEST_CASE("nothing that is alive overlaps in the store or in a workspace", "[cholesky][analysis]") {
  const unsigned seed = GENERATE(range(400U, 460U));
  const Analysed analysed{Sample{seed}};
  const Tree& tree = analysed.tree;
  const StoreLayout& layout = analysed.layout;

  std::mt19937 random{seed};
  std::vector<std::uint8_t> chosen(tree.fronts.size());
  std::ranges::generate(chosen, [&] { return static_cast<std::uint8_t>(random() % 2); });
  std::vector<Size> again(chosen.size(), -4);
  const Size workspace = lay_out_updates(tree, chosen, again);

  Extents panels;
  for (Index s = 0; s + 1 < std::ssize(tree.stages); ++s) {
    for (Index f = tree.stages[s]; f < tree.stages[s + 1]; ++f) {
      const Front& front = tree.fronts[f];
      panels.emplace_back(front.panel, front.panel_size());
      REQUIRE((again[f] == -4) == (chosen[f] == 0));
      if (front.kind == FrontKind::small) {
        REQUIRE((front.rows() <= mixed_policy.small_rows && front.strip_bits == 30));
      } else {
        REQUIRE((front.panel | layout.updates[f] | again[f]) % 4 == 0);
      }
    }
    Extents live = live_updates(tree, s, layout.updates, {});
    live.insert(live.end(), panels.begin(), panels.end());
    REQUIRE(lie_apart(live, layout.store));
    REQUIRE(lie_apart(live_updates(tree, s, again, chosen), workspace));
  }
  CHECK(layout.panels == panels.back().first + panels.back().second);
}

TEST_CASE("the analysis does not depend on the number of threads", "[cholesky][analysis]") {
  const CsrMatrix<double> a = model_problem("poisson2d:120");
  const Triangle triangle = GENERATE(Triangle::full, Triangle::lower);
  Rows rows(a.rows);
  for (Index i = 0; i < a.rows; ++i) {
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (triangle == Triangle::full || a.columns[k] <= i) rows[i].push_back(a.columns[k]);
    }
  }
  const Csr csr{rows};
  std::vector<Index> order = natural(a.rows);
  std::ranges::shuffle(order, std::mt19937{1});
  const auto numbers = [&](int threads) {
    return Analysed{make_pattern(csr.offsets, csr.columns, triangle, threads), order, gpu_policy, threads}
        .numbers();
  };
  CHECK((numbers(1) == numbers(5)));
}

TEST_CASE("extreme shapes take linear time", "[cholesky][analysis]") {
  constexpr Index n = 100'000;
  Rows rows(n);
  SECTION("nothing") {
    const Analysed analysed{pattern_of({}, Triangle::full), {}, gpu_policy};
    CHECK(analysed.tree.stages == std::vector<Index>{0});
    CHECK(analysed.layout.store == 0);
  }
  SECTION("a diagonal") {
    const Analysed analysed{pattern_of(rows, Triangle::full), natural(n), gpu_policy};
    CHECK(analysed.tree.stages == std::vector<Index>{0, n});
    CHECK(analysed.layout.store == n);
  }
  SECTION("a dense last row") {
    rows.back() = natural(n);
    const Analysed analysed{pattern_of(rows, Triangle::lower), natural(n), gpu_policy};
    CHECK(analysed.tree.nonzeros == 2 * n - 1);
    CHECK(analysed.tree.stages.size() == 3);
  }
  SECTION("a dense first row") {
    rows.front() = natural(n);
    Tree tree = make_tree(pattern_of(rows, Triangle::upper), natural(n), 1);
    CHECK(tree.nonzeros == Size{n} * (n + 1) / 2);
    CHECK(lay_out(tree, gpu_policy).store == Size{n} * n);
  }
  SECTION("a path") {
    for (Index i = 1; i < n; ++i) rows[i] = {i - 1, i};
    const Analysed analysed{pattern_of(rows, Triangle::lower), natural(n), gpu_policy};
    CHECK(analysed.tree.nonzeros == 2 * n - 1);
    CHECK(n / std::ssize(analysed.tree.fronts) == Catch::Approx(32).margin(4));
  }
}

TEST_CASE("a bad pattern is refused by its first bad row", "[cholesky][analysis]") {
  const auto refusal = [](const std::vector<Size>& offsets, const std::vector<Index>& columns,
                          Triangle triangle = Triangle::full) -> std::string {
    try {
      return "accepted " + std::to_string(make_pattern(offsets, columns, triangle, 4).rows) + " rows";
    } catch (const InvalidArgument& error) {
      return error.what();
    }
  };
  CHECK_THAT(refusal({1, 2}, {0, 0}), ContainsSubstring("matrix.offsets: run from 1 to 2"));
  CHECK_THAT(refusal({0, 1}, {0, 0}), ContainsSubstring("the number of entries, 2"));
  CHECK_THAT(refusal({0, 2, 1, 2}, {0, 1}), ContainsSubstring("row 1 runs from 2 to 1"));
  CHECK_THAT(refusal({0, 9, 2}, {0, 1}), ContainsSubstring("row 0 runs from 0 to 9"));
  CHECK_THAT(refusal({0, 1, 2}, {0, 2}),
             ContainsSubstring("row 1 has a column, 2, that is not one of the 2"));
  CHECK_THAT(refusal({0, 1, 2}, {-1, 2}), ContainsSubstring("row 0 has a column, -1,"));
  CHECK_THAT(refusal({0, 1, 2}, {1, 1}, Triangle::lower), ContainsSubstring("1, that is above the diagonal"));
  CHECK_THAT(refusal({0, 1, 2}, {0, 0}, Triangle::upper), ContainsSubstring("0, that is below the diagonal"));

  std::vector<Index> columns = natural(40'000);
  std::vector<Size> offsets(columns.size() + 1);
  std::iota(offsets.begin(), offsets.end(), 0);
  std::fill(columns.begin() + 12'345, columns.end(), -7);
  CHECK_THAT(refusal(offsets, columns), ContainsSubstring("row 12345 has"));
}

}  // namespace checkmat::detail
