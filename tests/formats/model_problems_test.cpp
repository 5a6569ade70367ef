#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <set>
#include <string>
#include <vector>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/model_problems.hpp>

#include "formats/assembly.hpp"
#include "formats/memory.hpp"
#include "formats/stencil.hpp"
#include "samples.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

struct Definition {
  std::string name;
  int dimensions;
  int reach;  ///< the axes along which two coupled nodes may differ
  int unknowns;
  int stencil_entries;

  [[nodiscard]] bool couples(int i, int j, int side) const {
    int axes = 0;
    for (i /= unknowns, j /= unknowns; i > 0 || j > 0; i /= side, j /= side) {
      const int distance = std::abs(i % side - j % side);
      if (distance > 1) return false;
      axes += distance;
    }
    return axes <= reach;
  }
};

TEST_CASE("each model problem is its definition") {
  const auto definition = GENERATE(Definition{"poisson2d", 2, 1, 1, 5}, Definition{"poisson3d", 3, 1, 1, 7},
                                   Definition{"box27", 3, 3, 1, 27}, Definition{"box27x3", 3, 3, 3, 81});
  const int side = GENERATE(1, 2, 4);
  INFO(definition.name << ':' << side);
  const auto a = model_problem(definition.name + ":" + std::to_string(side));
  REQUIRE(is_canonical(a));
  REQUIRE(a.rows == std::pow(side, definition.dimensions) * definition.unknowns);
  REQUIRE(a.cols == a.rows);

  const auto dense = detail::to_dense(a);
  const auto at = [&](Size i, Size j) { return dense.values[static_cast<std::size_t>(i + j * a.rows)]; };
  std::set<double> distinct;
  for (int i = 0; i < a.rows; ++i) {
    double diagonal = definition.stencil_entries - 1;
    for (int j = 0; j < a.cols; ++j) {
      if (i == j) continue;
      const bool coupled = definition.couples(i, j, side);
      REQUIRE((coupled ? std::abs(at(i, j) + 1) <= 1e-3 && at(i, j) == at(j, i) : at(i, j) == 0));
      if (!coupled) continue;
      diagonal += -at(i, j) - 1;
      distinct.insert(at(i, j));
    }
    REQUIRE(std::abs(at(i, i) - diagonal) < 1e-11);
  }
  CHECK(2 * std::ssize(distinct) + a.rows == std::ssize(a.values));
}

TEST_CASE("the hash is the documented one") {
  // Entry (0, 1) seeds SplitMix64 with 1, whose first output is 0x910a2dec89025cc1.
  const double u = static_cast<double>(0x910a2dec89025cc1U >> 11U) * 0x1p-52 - 1;
  CHECK(model_problem("poisson2d:2").values[1] == Catch::Approx(-(1 + 1e-3 * u)).epsilon(1e-15));
}

TEST_CASE("a range of rows is the same as those rows of the whole") {
  const detail::Stencil stencil{{.dimensions = 3, .box = true, .unknowns = 3}, 5};
  const auto whole = model_problem("box27x3:5");
  const auto part = stencil.build(100, 200);
  const Size begin = whole.offsets[100];
  const Size end = whole.offsets[200];
  CHECK(stencil.nonzeros() == std::ssize(whole.values));
  CHECK(is_canonical(part));
  CHECK(part.columns == std::vector(whole.columns.begin() + begin, whole.columns.begin() + end));
  CHECK(same_bits(part.values, {whole.values.begin() + begin, whole.values.begin() + end}));
}

TEST_CASE("a bad or oversize model problem is refused") {
  for (const char* spec : {"poisson3d:", "poisson3d:0", "poisson3d:-4", "poisson3d:4x", "poisson3d:1291",
                           "poisson2d:46341", "box27x3:895", "box27:99999999999999999999", "shuffled3d:1291",
                           "circuit:0", "circuit:2147483648", "rmat:0", "rmat:31", "rmat:2147483647"}) {
    CHECK(is_model_problem(spec));
    CHECK_THROWS_AS(model_problem(spec), InvalidArgument);
  }
  CHECK(!is_model_problem("poisson3d.mtx"));
  CHECK_THROWS_AS(model_problem("poisson4d:2"), InvalidArgument);
  CHECK_THROWS_AS(model_problem("box27x3:894"), OutOfMemory);  // 2.1 TB
  if (detail::memory_shortfall(2e11)) {
    for (const char* spec : {"shuffled3d:1290", "circuit:2147483647", "rmat:30"}) {
      CHECK_THROWS_AS(model_problem(spec), OutOfMemory);
    }
  }
}

}  // namespace
}  // namespace checkmat::test
