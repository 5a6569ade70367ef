// Products whose BLAS or cuBLAS call really returns a wrong result.

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "gemm/fixture/graph.hpp"
#include "gemm/fixture/judge.hpp"
#include "interpose/vendor_hook.hpp"
#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

/// A rectangle that starts a third of the way into the output. A size of 0 stands for the whole side.
struct Patch {
  const char* name;
  Size height;
  Size width;
  Filling filling;

  void operator()(const VendorOutput& output) const {
    output.fill(height == 0 ? 0 : output.rows / 3, width == 0 ? 0 : output.cols / 3,
                height == 0 ? output.rows : height, width == 0 ? output.cols : width, filling);
  }
};

constexpr std::array patches{
    Patch{"one element", 1, 1, Filling::about_fifty}, Patch{"part of a row", 1, 40, Filling::about_fifty},
    Patch{"part of a column", 40, 1, Filling::zero},  Patch{"NaN", 1, 1, Filling::nan},
    Patch{"a row zeroed", 1, 0, Filling::zero},       Patch{"a column zeroed", 0, 1, Filling::zero},
    Patch{"everything zeroed", 0, 0, Filling::zero}};

/// A plain product, and a batch that adds to a row-major C. Their elements stay below 25 in size.
std::array<Recipe, 2> recipes(Method method) {
  return {Recipe{.method = method, .k = 16}, Recipe{.method = method,
                                                    .m = 70,
                                                    .k = 16,
                                                    .batches = 2,
                                                    .beta = -1,
                                                    .c = {.layout = Layout::row_major, .padding = 2}}};
}

template <Backend B>
Product run_damaged(const B& context, const Problem& problem, const Damage& damage, Calls calls,
                    bool checking = true) {
  // A healthy product first, so that the plan remembers no fault in the same place.
  REQUIRE(run(context, problem).report.status == Status::clean);
  const VendorHook hook{damage, calls};
  Product product = checking ? run(context, problem) : run_unchecked(context, problem);
  REQUIRE(hook.fired() > 0);
  return product;
}

void check_event(const Problem& problem, const Product& product, bool persistent) {
  INFO(describe(problem.recipe, product));
  CHECK((product.events.size() == 1 && product.events[0].persistent == persistent));
}

CHECKMAT_BACKEND_TEST("interpose: a vendor that is wrong once is corrected", "[gemm]") {
  const TestType context;
  for (const Method method : methods<TestType>()) {
    for (const Recipe& recipe : recipes(method)) {
      const Problem problem = make_problem(recipe);
      const Judge judge{problem};
      for (const Patch& patch : patches) {
        INFO(patch.name);
        const Product product = run_damaged(context, problem, patch, Calls::first);
        judge.expect(product, Status::corrected, Within::floor);
        check_event(problem, product, false);
      }
    }
  }
}

CHECKMAT_BACKEND_TEST("interpose: a vendor that is wrong on every call is found to be so", "[gemm]") {
  TestType context;
  for (const Method method : methods<TestType>()) {
    for (const Recipe& recipe : recipes(method)) {
      const Problem problem = make_problem(recipe);
      const Judge judge{problem};
      for (const Patch& patch : patches) {
        INFO(patch.name);
        context.set_max_retries(3);
        const Product product = run_damaged(context, problem, patch, Calls::every);
        judge.expect(product, product.report.ok() ? Status::corrected : Status::failed, Within::floor);
        check_event(problem, product, true);
        context.set_max_retries(0);
        judge.expect(run_damaged(context, problem, patch, Calls::every), Status::failed);
      }
    }
  }
}

CHECKMAT_BACKEND_TEST("interpose: with checking off the same damage gives a wrong result", "[gemm]") {
  const TestType context;
  for (const Precision precision : precisions<TestType>()) {
    for (const Recipe& recipe : recipes({precision})) {
      const Problem problem = make_problem(recipe);
      const Judge judge{problem};
      for (const Patch& patch : patches) {
        const Product product = run_damaged(context, problem, patch, Calls::first, false);
        INFO(patch.name << ": " << describe(recipe, product));
        CHECK(product.report.status == Status::unchecked);
        CHECK(judge.flaw(product.c, Within::floor).starts_with("C("));
      }
    }
  }
}

CHECKMAT_BACKEND_TEST("interpose: equal and opposite errors do not cancel", "[gemm]") {
  const TestType context;
  // In a column, in a row, and at the corners of a rectangle, where every plain sum of a line is right.
  const std::vector<std::array<Size, 2>> distances{{1, 0},  {0, 1},  {31, 0}, {0, 31},
                                                   {32, 0}, {0, 32}, {1, 1},  {62, 62}};
  for (const Method method : methods<TestType>()) {
    const Problem problem = make_problem(recipes(method)[0]);
    const Judge judge{problem};
    for (const auto& distance : distances) {
      const Size down = distance[0];
      const Size across = distance[1];
      CAPTURE(down, across);
      const auto damage = [&](const VendorOutput& output) {
        output.add(5, 7, 64);
        if (down > 0) output.add(5 + down, 7, -64);
        if (across > 0) output.add(5, 7 + across, -64);
        if (down > 0 && across > 0) output.add(5 + down, 7 + across, 64);
      };
      const Product product = run_damaged(context, problem, damage, Calls::first);
      judge.expect(product, Status::corrected);
      for (const Event& event : product.events)
        CHECK(std::array{event.row, event.col, event.elements} ==
              std::array<Size, 3>{5, 7, down * across > 0 ? 4 : 2});
    }
  }
}

CHECKMAT_BACKEND_TEST("interpose: a vendor that mixes up the same rows in every call is caught", "[gemm]") {
  const TestType context;
  for (const Precision precision : precisions<TestType>()) {
    const Problem problem = make_problem(recipes({precision, GemmCheck::checksums})[0]);
    const auto damage = [](const VendorOutput& output) { output.copy_row(3, 7); };
    const Product product = run_damaged(context, problem, damage, Calls::every);
    Judge{problem}.expect(product, Status::corrected, Within::floor);
    check_event(problem, product, true);
  }
}

CHECKMAT_BACKEND_TEST("interpose: a product that an exception cuts short leaves its plan sound", "[gemm]") {
  const TestType context;
  for (const GemmCheck check : forced_checks) {
    const Problem problem = make_problem(recipes({Precision::f32, check})[1]);
    Gemm plan{context, problem.recipe.method.options()};
    Resident resident{context, problem};
    {
      const VendorHook hook{[](const VendorOutput&) { throw DeviceError{"the vendor failed"}; },
                            Calls::first};
      CHECK_THROWS_AS(resident.multiply(plan), DeviceError);
    }
    resident.load(problem);
    const VendorHook hook{patches[0], Calls::first};
    Judge{problem}.expect({resident.multiply(plan), resident.result()}, Status::corrected);
  }
}

CHECKMAT_BACKEND_TEST("interpose: the asynchronous form repairs before its report is read", "[gemm]") {
  const TestType context;
  for (const Method method : methods<TestType>()) {
    const Problem problem = make_problem(recipes(method)[1]);
    const Judge judge{problem};
    Gemm plan{context, method.options()};
    for (const Calls calls : {Calls::first, Calls::every}) {
      Resident resident{context, problem};
      const VendorHook hook{patches[1], calls};
      PendingReport pending = resident.multiply_async(plan);
      auto seen = resident.result();
      judge.expect({pending.get(), std::move(seen)}, Status::corrected);
      CHECK(hook.fired() > 0);
    }
  }
}

#ifdef CHECKMAT_WITH_CUDA

TEST_CASE("interpose: damage that is captured in a graph is repaired at each replay", "[gemm][cuda]") {
  const auto stream = make_stream();
  Cuda gpu{stream.get()};
  const auto events = record_events(gpu);
  for (const Method method : methods<Cuda>()) {
    for (Recipe recipe : recipes(method)) {
      INFO(describe(recipe));
      Gemm plan{gpu, method.options()};
      Resident resident{gpu, make_problem(recipe)};
      CHECK(resident.multiply_async(plan).get().status == Status::clean);
      const VendorHook hook{patches[1], Calls::first};
      Graph graph{stream.get(), [&] { return resident.multiply_async(plan); }};
      REQUIRE(hook.fired() == 1);
      for (const bool again : {false, true}) {
        ++recipe.seed;
        const Problem problem = make_problem(recipe);
        resident.load(problem);
        graph.launch();
        Product product{.c = resident.result()};
        product.report = graph.report();
        product.events = std::exchange(*events, {});
        Judge{problem}.expect(product, Status::corrected);
        check_event(problem, product, again);
      }
    }
  }
}

#endif

}  // namespace
}  // namespace checkmat::test
