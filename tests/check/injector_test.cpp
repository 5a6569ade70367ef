// The injector, seen through a product that nothing checks.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

/// The elements of an output that a plan of faults changes.
struct Changes {
  std::vector<std::size_t> places;
  std::vector<double> values;
  std::vector<std::uint64_t> flipped;
  Size injected = 0;
};

template <class Context>
Changes changes(FaultOptions plan, double x = 1) {
  Context context;
  context.set_checking(false);
  const auto a = model_problem("poisson2d:32");
  SparseOperator op{context, a.view()};
  auto input = filled(a.cols, x);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] *= static_cast<double>(i * i);
  const auto right = multiply(op, input).y;
  plan.site = plan.site.value_or(Site::output);
  const auto injector = inject(context, plan);
  const auto y = multiply(op, input).y;
  Changes found;
  found.injected = injector->faults_injected();
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (const auto flipped = std::bit_cast<std::uint64_t>(y[i]) ^ std::bit_cast<std::uint64_t>(right[i]);
        flipped != 0) {
      found.places.push_back(i);
      found.values.push_back(y[i]);
      found.flipped.push_back(flipped);
    }
  }
  return found;
}

CHECKMAT_BACKEND_TEST("injector: each kind has its shape", "[injector][property]") {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    const auto of = [&](FaultKind kind) {
      return changes<TestType>({.kind = kind, .element = 200, .seed = seed});
    };
    CHECK(std::popcount(of(FaultKind::bit).flipped.at(0)) == 1);
    CHECK(of(FaultKind::zero).values == std::vector{0.0});
    CHECK(std::popcount(of(FaultKind::random).flipped.at(0)) > 8);
    CHECK_FALSE(std::isfinite(of(FaultKind::nan).values.at(0)));

    const auto burst = of(FaultKind::burst).places;
    REQUIRE((burst.size() >= 2 && burst.size() <= 32));
    CHECK(burst.back() - burst.front() == (burst.size() - 1) * (burst[1] - burst[0]));

    const auto tile = of(FaultKind::tile).places;
    CHECK((tile.size() == 128 && tile.front() == 128));
  }
}

CHECKMAT_BACKEND_TEST("injector: a seed repeats, and only faults that fire are counted", "[injector]") {
  const Changes first = changes<TestType>({.count = 5, .seed = 9});
  CHECK(first.injected == 5);
  CHECK(first.places.size() == 5);
  CHECK(first.flipped == changes<TestType>({.count = 5, .seed = 9}).flipped);
  CHECK(first.places != changes<TestType>({.count = 5, .seed = 10}).places);
  CHECK(changes<TestType>({.kind = FaultKind::zero}, 0).injected == 0);
  CHECK(changes<TestType>({.site = Site::snapshot}).injected == 0);
}

TEST_CASE("injector: a plan out of range is refused", "[injector]") {
  CHECK_THROWS_AS(Injector{{.count = -1}}, InvalidArgument);
  CHECK_THROWS_AS(Injector{{.count = FaultOptions::max_count + 1}}, InvalidArgument);
  CHECK_THROWS_AS(Injector{{.window = 0}}, InvalidArgument);
  CHECK_THROWS_AS(Injector{{.element = -1}}, InvalidArgument);
  CHECK_THROWS_AS(Injector{{.bit = -1}}, InvalidArgument);
}

}  // namespace
}  // namespace checkmat::test
