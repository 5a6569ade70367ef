// Products under injected faults, judged by the reference and the stated floor alone.

#include <cmath>
#include <cstdint>

#include "gemm/fixture/judge.hpp"
#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

Recipe batched(Method method) {
  return {.method = method,
          .m = 30,
          .n = 150,
          .batches = 2,
          .alpha = -0.5,
          .beta = 1.5,
          .a = {.layout = Layout::row_major, .batching = Batching::repeated},
          .b = {.padding = 1},
          .c = {.layout = Layout::row_major, .padding = 3, .margin = 1, .batching = Batching::interleaved}};
}

/// What any product under one drawn fault must satisfy.
void judge_trial(const Problem& problem, const Judge& judge, const Product& product, const Product& healthy) {
  const FaultOptions& plan = *product.faults;
  const bool harmless = plan.site == Site::checksum || product.injected == 0;
  const bool gross = plan.kind == FaultKind::nan || plan.kind == FaultKind::tile;
  const bool incurable = plan.persistent && plan.site == Site::output;
  Status status = incurable && !product.report.ok() ? Status::failed : Status::corrected;
  if (incurable && plan.kind == FaultKind::nan) status = Status::failed;
  if (harmless || (!gross && product.report.status == Status::clean)) status = Status::clean;
  judge.expect(product, status, Within::floor);
  if (harmless) judge.expect_same(product, healthy);

  INFO(describe(problem.recipe, product));
  REQUIRE(std::ssize(product.events) == product.report.faults_detected);
  if (product.events.empty()) return;
  CHECK(product.events[0].action == (product.report.ok() ? Action::recomputed : Action::gave_up));
  if (gross || !plan.persistent) CHECK(product.events[0].persistent == plan.persistent);
}

CHECKMAT_BACKEND_TEST("gemm: no fault of any kind or site gives a wrong result in silence", "[gemm]") {
  const TestType context;
  std::uint64_t seed = 0;
  for (const Method method : methods<TestType>()) {
    for (const Recipe& recipe : {Recipe{.method = method, .m = 140, .n = 40}, batched(method)}) {
      const Problem problem = make_problem(recipe);
      const Judge judge{problem};
      const Product healthy = run(context, problem);
      for (const Site site : {Site::output, Site::compute, Site::checksum}) {
        Size injected = 0;
        for (std::size_t trial = 0; trial < 12; ++trial) {
          const FaultOptions plan{
              .kind = fault_kinds[trial % 6], .persistent = trial >= 6, .site = site, .seed = ++seed};
          const Product product = run(context, problem, plan);
          judge_trial(problem, judge, product, healthy);
          injected += product.injected;
          // Nothing of a fault stays in the workspace. This also parts two faults in the same place.
          if (trial == 11 || !plan.persistent) CHECK(run(context, problem).report.status == Status::clean);
        }
        INFO(describe(recipe) << "\n  site " << to_string(site));
        CHECK((site == Site::checksum && method.check == GemmCheck::twice ? injected == 0 : injected >= 6));
      }
    }
  }
}

CHECKMAT_BACKEND_TEST("gemm: many faults at once are repaired, in every family", "[gemm]") {
  const TestType context;
  for (const Method method : methods<TestType>()) {
    for (std::size_t family = 0; family < detail::family_names.size(); ++family) {
      const Problem problem = make_problem({.method = method,
                                            .m = 33,
                                            .n = 140,
                                            .beta = family % 2 == 0 ? 0 : 1.0,
                                            .family = static_cast<Family>(family)});
      const Judge judge{problem};
      for (const FaultKind kind : {FaultKind::nan, FaultKind::burst}) {
        const Product product =
            run(context, problem, FaultOptions{.kind = kind, .count = 40, .seed = family});
        judge.expect(product, Status::corrected, Within::floor);
      }
    }
  }
}

CHECKMAT_BACKEND_TEST("gemm: a flip of any bit is repaired, or is below the floor", "[gemm][slow]") {
  const TestType context;
  for (const Method method : methods<TestType>()) {
    const Problem problem = make_problem({.method = method, .m = 64, .n = 256, .k = 128});
    const Judge judge{problem};
    const Traits& stored = traits(method.precision);
    for (int bit = 0; bit < (stored.strict ? 32 : 8 * stored.bytes); ++bit) {
      const bool repeating = bit % 2 == 0;
      const Product product = run(context, problem,
                                  FaultOptions{.persistent = repeating,
                                               .site = repeating ? Site::compute : Site::output,
                                               .element = 7919 * Size{bit},
                                               .bit = bit});
      REQUIRE(product.injected == 1);
      judge.expect(product, product.events.empty() ? Status::clean : Status::corrected, Within::floor);
    }
  }
}

/// The product has one event, for a change of sign at `at`, and every other element has its healthy bits.
void check_one_repair(const Problem& problem, const Judge& judge, const Product& product, Product healthy,
                      Place at) {
  judge.expect(product, Status::corrected);
  healthy.c[problem.c.index(at)] = product.c[problem.c.index(at)];
  judge.expect_same(product, healthy);

  INFO(describe(problem.recipe, product));
  REQUIRE(product.events.size() == 1);
  const Event& event = product.events[0];
  CHECK(std::array{event.row, event.col, event.batch, event.elements} ==
        std::array<Size, 4>{at.row, at.col, at.batch, 1});
  CHECK(std::abs(event.gap / (2 * std::abs(judge.exact(at))) - 1) < 0.05);
  CHECK((event.threshold > 0 && event.threshold < event.gap));
  CHECK((event.operation == "gemm" && event.action == Action::recomputed && !event.message.empty()));
}

CHECKMAT_BACKEND_TEST("gemm: an event locates the fault, and the repair touches nothing else", "[gemm]") {
  const TestType context;
  for (const Method method : methods<TestType>()) {
    for (const Recipe& recipe :
         {Recipe{.method = method}, batched(method), Recipe{.method = method, .m = 4, .n = 4300, .k = 5},
          Recipe{.method = method, .m = 4300, .n = 4, .k = 5, .beta = 1}}) {
      const Problem problem = make_problem(recipe);
      const Judge judge{problem};
      const Product healthy = run(context, problem);
      for (const Place corner : {Place{}, Place{recipe.m - 4, recipe.n - 4, recipe.batches - 1}}) {
        const Place at = judge.largest(corner, 4, 4);
        const Product product = run(context, problem, sign_flip(problem, at));
        check_one_repair(problem, judge, product, healthy, at);
        CHECK(product.events[0].uuid == context.uuid());
      }
    }
  }
}

CHECKMAT_BACKEND_TEST("gemm: a bad tile makes one event, which counts its elements", "[gemm]") {
  const TestType context;
  for (const Method method : methods<TestType>()) {
    const Problem problem = make_problem({.method = method, .m = 256, .n = 160, .k = 8, .beta = 1});
    const Product product = run(
        context, problem,
        FaultOptions{.kind = FaultKind::tile, .site = Site::output, .element = problem.element({200, 130})});
    Judge{problem}.expect(product, Status::corrected, Within::floor);
    INFO(describe(problem.recipe, product));
    REQUIRE(product.events.size() == 1);
    const Event& event = product.events[0];
    CHECK((event.row >= 128 && event.col == 128 && event.batch == 0));
    CHECK((event.elements > 128 * 32 / 2 && event.elements <= Size{128} * 32));
  }
}

CHECKMAT_BACKEND_TEST("gemm: a persistent fault is told from a transient one", "[gemm]") {
  TestType context;
  for (const Method method : methods<TestType>()) {
    const Problem problem = make_problem(batched(method));
    const Judge judge{problem};
    const Place at = judge.largest({0, 0, 1}, 30, 150);
    const auto expect = [&](const char* step, const FaultOptions& plan, Status status, bool persistent) {
      const Product product = run(context, problem, plan);
      judge.expect(product, status);
      INFO(step << ": " << describe(problem.recipe, product));
      REQUIRE(product.events.size() == 1);
      CHECK(product.events[0].persistent == persistent);
      CHECK(product.events[0].action == (status == Status::failed ? Action::gave_up : Action::recomputed));
    };
    const auto heal = [&] { judge.expect(run(context, problem), Status::clean); };

    expect("once", sign_flip(problem, at), Status::corrected, false);
    expect("in the next product too", sign_flip(problem, at), Status::corrected, true);
    expect("elsewhere", sign_flip(problem, judge.largest({}, 30, 150)), Status::corrected, false);
    expect("in the replay", sign_flip(problem, at, Site::compute, true), Status::corrected, true);
    heal();
    expect("in the repair", sign_flip(problem, at, Site::output, true), Status::failed, true);
    context.set_max_retries(0);
    heal();
    expect("without retries", sign_flip(problem, at), Status::failed, false);
    context.set_max_retries(1);
    heal();
  }
}

CHECKMAT_BACKEND_TEST("gemm: with checking off a fault goes through", "[gemm]") {
  const TestType context;
  for (const Precision precision : precisions<TestType>()) {
    const Problem problem = make_problem(batched({precision}));
    const Judge judge{problem};
    const Place at = judge.largest({0, 0, 1}, 30, 150);
    Product product = run_unchecked(context, problem, sign_flip(problem, at));
    product.c[problem.c.index(at)] *= -1;
    judge.expect(product, Status::unchecked, Within::floor);
    CHECK((product.injected == 1 && product.events.empty()));
  }
}

CHECKMAT_BACKEND_TEST("gemm: small rows and small columns are protected beside large ones", "[gemm]") {
  const TestType context;
  for (const Method method : methods<TestType>()) {
    const double small = std::ldexp(1.0, traits(method.precision).min_exponent / 2);
    for (const Size m : {60, 150}) {  // either side is the longer
      Problem problem = make_problem({.method = method, .m = m, .n = 100});
      for (Size l = 0; l < problem.recipe.k; ++l) {
        // Signs, which stay exact when they are scaled.
        problem.a[{17, l}] = std::copysign(small, problem.a[{17, l}]);
        problem.b[{l, 90}] = std::copysign(small, problem.b[{l, 90}]);
      }
      const Judge judge{problem};
      for (const Place at : {judge.largest({17, 0}, 1, 90), judge.largest({18, 90}, 40, 1)})
        judge.expect(run(context, problem, sign_flip(problem, at)), Status::corrected);
    }
  }
}

CHECKMAT_BACKEND_TEST("gemm: a fault in the saved copy of C does not pass for a repair", "[gemm]") {
  const TestType context;
  const Problem problem = make_problem({.method = {Precision::f64, GemmCheck::twice}, .beta = 1});
  for (const FaultKind kind : {FaultKind::zero, FaultKind::nan}) {
    const Product product = run(context, problem, FaultOptions{.kind = kind, .site = Site::snapshot});
    CHECK(product.report.status == Status::failed);
    CHECK((product.events.size() == 1 && product.events[0].site == Site::snapshot));
  }
}

/// C = 1·1ᵀ + C for a result whose checksums take several parts, with faults in all of them.
template <Element T, Backend B>
void check_parts(Size m, Size n, Size k) {
  CAPTURE(m, n, k);
  using View = MatrixView<T, typename B::Space>;
  B context;
  Gemm plan{context};
  auto ones = upload(context, std::vector(static_cast<std::size_t>(std::max(m, n) * k), T{1.0F}));
  auto c = upload(context, std::vector(static_cast<std::size_t>(m * n), T{1.0F}));
  inject(context, {.kind = FaultKind::nan, .count = 50, .site = Site::output});
  const Report report =
      plan.multiply(1, View{ones.data(), m, k}, View{ones.data(), k, n}, 1, View{c.data(), m, n});
  CHECK(report.status == Status::corrected);
  CHECK(plan.checksums() > 0);
  CHECK(std::ranges::all_of(download(context, c), [&](T x) { return Scalar<T>(x) == Scalar<T>(k + 1); }));
}

CHECKMAT_BACKEND_TEST("gemm: a matrix too large for one set of checksums is repaired in all its parts",
                      "[gemm][slow]") {
  if constexpr (std::same_as<TestType, Cpu>) {
    check_parts<double, Cpu>(1500, 1500, 2);
  } else {
    check_parts<BFloat16, TestType>(16384, 4096, 32);
    check_parts<BFloat16, TestType>(8192, 8192, 32);
  }
}

CHECKMAT_BACKEND_TEST("gemm: a batch too large for one set of checksums is repaired in all its parts",
                      "[gemm][slow]") {
  constexpr Size m = 64;
  constexpr Size n = 256;
  constexpr Size k = 16;
  constexpr Size count = std::same_as<TestType, Cpu> ? 900 : 8000;
  // Small integers, whose products are exact. Each operand slides along the one array by an element a batch.
  Random random{1};
  std::vector<float> factors(n * k + count);
  for (float& element : factors) element = static_cast<float>(random() % 7) - 3;
  std::vector<float> expected(m * n * count, 1);
  for (Size col = 0; col < n * count; ++col) {
    const float* first = factors.data() + col / n;
    float* sums = expected.data() + col * m;
    for (Size l = 0; l < k; ++l) {
      const float factor = first[l + col % n * k];
      for (Size row = 0; row < m; ++row) sums[row] += first[row + l * m] * factor;
    }
  }

  using View = MatrixView<float, typename TestType::Space>;
  TestType context;
  Gemm plan{context};
  auto inputs = upload(context, factors);
  const auto events = record_events(context);
  for (const int faults : {0, 50}) {
    auto c = upload(context, std::vector<float>(expected.size(), 1));
    const auto injector = inject(context, {.kind = FaultKind::nan, .count = faults, .site = Site::output});
    const Report report = plan.multiply(1, View{inputs.data(), m, k}.batched(count, 1),
                                        View{inputs.data(), k, n}.batched(count, 1), 1,
                                        View{c.data(), m, n}.batched(count, m * n));
    CAPTURE(faults, injector->faults_injected());
    CHECK(plan.checksums() > 0);
    CHECK(report.status == (faults == 0 ? Status::clean : Status::corrected));
    CHECK((download(context, c) == expected));
  }
  REQUIRE(events->size() == 1);
  CHECK(events->front().elements == 50);
}

#ifdef CHECKMAT_WITH_CUDA

TEST_CASE("gemm: a strict product catches an error that rounding to BF16 hides", "[gemm][cuda]") {
  const Cuda gpu;
  for (const bool strict : {false, true}) {
    const Method method{strict ? Precision::strict_bf16 : Precision::bf16, GemmCheck::checksums};
    const Problem problem = make_problem({.method = method, .m = 64, .n = 4224, .k = 16});
    const Judge judge{problem};
    // The rms element is 4. In one between 4 and 8, this bit is worth 1/8, or 3% of that.
    Place at{5, 0};
    while (std::abs(judge.exact(at) - 6) > 1.5) ++at.col;
    const Product product =
        run(gpu, problem,
            FaultOptions{.site = Site::output, .element = problem.element(at), .bit = strict ? 18 : 2});
    judge.expect(product, strict ? Status::corrected : Status::clean, Within::floor);
    const double error = std::abs(product.c[problem.c.index(at)] - judge.exact(at));
    CHECK((strict ? error < 0.02 : error > 0.1));
  }
}

#endif

}  // namespace
}  // namespace checkmat::test
