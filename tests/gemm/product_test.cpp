// Products of any shape, placement and range are right, and raise no false alarm.

#include <cmath>
#include <initializer_list>
#include <limits>
#include <random>

#include <checkmat/checkmat.hpp>

#include "gemm/fixture/judge.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

template <std::copyable T>
T pick(std::mt19937_64& random, std::initializer_list<T> choices) {
  return choices.begin()[random() % choices.size()];
}

/// A recipe of the given shape in which all else is drawn from the seed.
Recipe drawn(Precision precision, Size m, Size n, Size k, Size batches, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  const auto placement = [&](Batching third) {
    return Placement{.layout = pick(random, {Layout::column_major, Layout::row_major}),
                     .transposed = pick(random, {false, true}),
                     .padding = pick<Size>(random, {0, 0, 1, 3, 8}),
                     .margin = pick<Size>(random, {0, 0, 1, 1, 64}),
                     .batching = pick(random, {Batching::in_turn, Batching::interleaved, third})};
  };
  return {.method = {precision},
          .m = m,
          .n = n,
          .k = k,
          .batches = batches,
          .alpha = pick(random, {1.0, 1.0, -1.0, 0.375, -2.5}),
          .beta = pick(random, {0.0, 0.0, 1.0, -0.75}),
          .a = placement(Batching::repeated),
          .b = placement(Batching::repeated),
          .c = placement(Batching::in_turn),
          .seed = seed};
}

/// Under every check the result is right, repeats, and has the bits of the plain product.
template <Backend B>
void check_product(const B& context, Problem problem, Status status = Status::clean) {
  const Judge judge{problem};
  const Product plain = run_unchecked(context, problem);
  if (!traits(problem.recipe.method.precision).strict) judge.expect(plain, Status::unchecked);
  for (const GemmCheck check : {GemmCheck::checksums, GemmCheck::twice, GemmCheck::automatic}) {
    problem.recipe.method.check = check;
    const Product product = run(context, problem);
    judge.expect(product, status);
    judge.expect_same(product,
                      traits(problem.recipe.method.precision).strict ? run(context, problem) : plain);
  }
}

CHECKMAT_BACKEND_TEST("gemm: random shapes, placements and batches are right", "[gemm]") {
  const TestType context;
  std::mt19937_64 random{1};
  const auto side = [&] { return pick<Size>(random, {0, 1, 2, 7, 16, 30, 31, 32, 33, 63, 127, 128, 129}); };
  for (const Precision precision : precisions<TestType>()) {
    for (int trial = 0; trial < 60; ++trial) {
      const Size m = side();
      const Size n = side();
      const Size k = side();
      const Size batches = m * n * k > 200000 ? 1 : pick<Size>(random, {1, 1, 2, 3});
      check_product(context, make_problem(drawn(precision, m, n, k, batches, random() >> 32)));
    }
  }
}

CHECKMAT_BACKEND_TEST("gemm: every mix of layouts is right, aligned or not", "[gemm]") {
  const TestType context;
  for (const Precision precision : precisions<TestType>()) {
    for (unsigned mix = 0; mix < 32; ++mix) {
      const Size odd = mix >> 3 & 1U;
      const bool tall = mix >= 16;
      const auto placement = [&](unsigned bit) {
        return Placement{(mix & bit) != 0 ? Layout::row_major : Layout::column_major, tall, odd, odd};
      };
      check_product(context, make_problem({.method = {precision},
                                           .m = tall ? 136 : 40,
                                           .n = tall ? 40 : 136,
                                           .k = 16,
                                           .beta = tall == (odd == 0) ? 0 : 0.5,
                                           .a = placement(1),
                                           .b = placement(2),
                                           .c = placement(4)}));
    }
  }
}

CHECKMAT_BACKEND_TEST("gemm: thin, wide, deep and many products are right", "[gemm]") {
  const TestType context;
  constexpr Size many = std::same_as<TestType, Cpu> ? 2000 : 66000;  // past the 65,535 of a grid's y and z
  const std::vector<std::array<Size, 4>> shapes{{1, 4223, 3, 1}, {4224, 2, 5, 1},  {3, 4225, 9, 2},
                                                {8500, 5, 2, 1}, {2, 3, 20001, 1}, {1, 1, 70000, 1},
                                                {5, 4, 3, 300},  {1, 1, 1, many},  {257, 300, 1, 1},
                                                {9, 8, 7, 0},    {0, 0, 0, 1},     {33, 5, 1025, 2}};
  std::uint64_t seed = 0;
  for (const Precision precision : precisions<TestType>()) {
    for (const auto& [m, n, k, batches] : shapes)
      check_product(context, make_problem(drawn(precision, m, n, k, batches, ++seed)));
  }
}

CHECKMAT_BACKEND_TEST("gemm: no family of inputs raises a false alarm", "[gemm][slow]") {
  const TestType context;
  const std::vector<std::array<Size, 3>> shapes{
      {140, 130, 1}, {66, 260, 6}, {130, 70, 65}, {33, 40, 600}, {2, 3, 12000}};
  for (const Precision precision : precisions<TestType>()) {
    for (std::size_t family = 0; family < detail::family_names.size(); ++family) {
      for (const auto& [m, n, k] : shapes) {
        Problem problem = make_problem({.method = {precision},
                                        .m = m,
                                        .n = n,
                                        .k = k,
                                        .alpha = k > 1000 ? 1.0 / 32 : 1,  // within FP16's range
                                        .beta = k == 6 ? -1.0 : 0,
                                        .family = static_cast<Family>(family)});
        const Judge judge{problem};
        for (const GemmCheck check : forced_checks) {
          problem.recipe.method.check = check;
          judge.expect(run(context, problem), Status::clean);
        }
      }
    }
  }
}

CHECKMAT_BACKEND_TEST("gemm: what BLAS does not read may be NaN", "[gemm]") {
  const TestType context;
  for (const Precision precision : precisions<TestType>()) {
    check_product(context, make_problem({.method = {precision}, .m = 40, .n = 33, .beta = 0}));
    for (const double beta : {0.0, 1.0, -0.5}) {
      Problem unread = make_problem({.method = {precision}, .m = 40, .n = 33, .alpha = 0, .beta = beta});
      for (double& cell : unread.a.cells) cell = not_a_number;
      for (double& cell : unread.b.cells) cell = infinity;
      check_product(context, unread);
      const Placement padded{.padding = 2, .margin = 50};
      check_product(context, make_problem({.method = {precision},
                                           .m = 40,
                                           .n = 33,
                                           .k = 0,
                                           .beta = beta,
                                           .a = padded,
                                           .b = padded,
                                           .c = padded}));
    }
  }
}

CHECKMAT_BACKEND_TEST("gemm: NaN, Inf and a true overflow propagate and give no verdict", "[gemm]") {
  const TestType context;
  for (const Precision precision : precisions<TestType>()) {
    const Problem finite =
        make_problem({.method = {precision}, .m = 40, .n = 35, .k = 9, .batches = 2, .beta = 1});
    for (const double value : {not_a_number, infinity, -infinity}) {
      for (Operand Problem::* const operand : {&Problem::a, &Problem::b, &Problem::c}) {
        INFO(value << " in " << (operand == &Problem::a ? "A" : operand == &Problem::b ? "B" : "C"));
        Problem problem = finite;
        (problem.*operand)[{8, 3, 1}] = value;
        check_product(context, problem, Status::unchecked);
      }
    }
    // One element overflows. In FP16 it does so only when it is rounded.
    Problem problem = finite;
    problem.a[{39, 4}] = problem.b[{4, 7}] = std::ldexp(2.0, traits(precision).max_exponent / 2);
    check_product(context, problem, Status::unchecked);
    check_product(context, finite);
  }
}

/// The scales of A and B that take a product to the ends of its range.
std::vector<std::array<double, 2>> extreme_scales(Precision precision) {
  const Traits& stored = traits(precision);
  const double large = stored.bytes == 8 ? 1e150 : stored.max_exponent == 128 ? 1e15 : 10;
  const double near_overflow = std::ldexp(1.0, stored.max_exponent / 2 - 4);
  const double subnormal = std::ldexp(0.5, stored.min_exponent);
  const double subnormal_result = std::ldexp(1.0, stored.min_exponent / 2 - 3);
  return {{large, large},
          {1 / large, 1 / large},
          {large, 1 / large},
          {near_overflow, near_overflow},
          {subnormal, large},
          {large, subnormal},
          {subnormal_result, subnormal_result}};
}

CHECKMAT_BACKEND_TEST("gemm: huge, tiny and subnormal data is clean, and a fault in it is caught", "[gemm]") {
  const TestType context;
  for (const Method method : methods<TestType>()) {
    for (const auto& [scale_a, scale_b] : extreme_scales(method.precision)) {
      for (const double beta : {0.0, 1.0}) {
        const Problem problem = make_problem({.method = method,
                                              .m = 40,
                                              .n = 70,
                                              .k = 16,
                                              .beta = beta,
                                              .scale_a = scale_a,
                                              .scale_b = scale_b});
        const Judge judge{problem};
        judge.expect(run(context, problem), Status::clean);
        const Place at = judge.largest({}, 40, 70);
        FaultOptions fault = sign_flip(problem, at);
        // Tensor cores need not keep sums below FP32's normal range, so no small error there is a fault.
        const bool tensor = method.precision != Precision::f64 && method.precision != Precision::f32;
        if (tensor && std::abs(judge.exact(at)) < 0x1p-120) fault.kind = FaultKind::nan;
        judge.expect(run(context, problem, fault), Status::corrected);
      }
    }
  }
}

}  // namespace
}  // namespace checkmat::test
