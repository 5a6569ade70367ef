// Arguments that make no product are refused by name, and unusual ones that do are accepted.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include <checkmat/checkmat.hpp>

#include "gemm/fixture/resident.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Small integers, whose products are exact.
std::vector<double> integers(std::size_t count) {
  std::vector<double> cells(count);
  for (std::size_t i = 0; i < count; ++i) cells[i] = static_cast<double>(i * i % 11) - 5;
  return cells;
}

template <MemorySpace Space>
struct Arguments {
  const char* what;
  std::string blamed;  ///< the names of the arguments that may be called wrong
  MatrixView<double, Space> a;
  MatrixView<double, Space> b;
  MatrixView<double, Space> c;
};

template <MemorySpace Space>
std::vector<Arguments<Space>> misuses(double* cells) {
  using View = MatrixView<double, Space>;
  using enum Layout;
  const View a{cells, 4, 3};
  const View b{cells + 100, 3, 5};
  const View c{cells + 200, 4, 5};
  const View square{cells, 8, 8};
  const auto two = [](View view, Size stride) { return view.batched(2, stride); };
  constexpr Size huge = Size{1} << 31;
  return {
      {"inner sizes", "ab", a, {b.data(), 4, 5}, c},
      {"rows of C", "ac", a, b, {c.data(), 5, 5}},
      {"columns of C", "bc", a, b, {c.data(), 4, 4}},
      {"a forgotten transpose", "abc", a.transposed(), b, c},
      {"negative m", "ac", {cells, -4, 3, row_major}, b, {c.data(), -4, 5, row_major}},
      {"negative n", "bc", a, {b.data(), 3, -5}, {c.data(), 4, -5}},
      {"negative k", "ab", {cells, 4, -3}, {b.data(), -3, 5, row_major}, c},
      {"short leading dimension of A", "a", {cells, 4, 3, column_major, 3}, b, c},
      {"short leading dimension of B", "b", a, {b.data(), 3, 5, row_major, 4}, c},
      {"short leading dimension of C", "c", a, b, {c.data(), 4, 5, row_major, 4}},
      {"negative leading dimension", "b", a, {b.data(), 3, 5, column_major, -3}, c},
      {"batches of A", "abc", a.batched(3, 12), two(b, 15), two(c, 20)},
      {"batches of B", "bc", two(a, 12), b.batched(3, 15), two(c, 20)},
      {"batches of C", "abc", two(a, 12), two(b, 15), c},
      {"negative batches", "abc", a.batched(-1, 12), b.batched(-1, 15), c.batched(-1, 20)},
      {"null A", "a", {nullptr, 4, 3}, b, c},
      {"null B", "b", a, {nullptr, 3, 5}, c},
      {"null C", "c", a, b, {nullptr, 4, 5}},
      {"C is A", "c", square, {cells + 100, 8, 8}, square},
      {"C is B transposed", "c", {cells + 100, 8, 8}, square, square.transposed()},
      {"C starts at the end of A", "c", a, b, {cells + 11, 4, 5}},
      {"C ends at the start of B", "c", a, b, {cells + 81, 4, 5}},
      {"blocks that share one element", "c", square.block(0, 0, 4, 3), b, square.block(3, 2, 4, 5)},
      {"the second C is in the first B", "c", two(a, 0), two(b, 0), two({cells + 50, 4, 5}, 60)},
      {"the second A is in the first C", "c", two(a, 205), two(b, 0), two(c, 20)},
      {"C repeats", "c", two(a, 12), two(b, 15), two(c, 0)},
      {"batches of C share one element", "c", two(a, 12), two(b, 15), two(c, 19)},
      {"interleaved batches of C collide", "c", two(a, 12), two(b, 15),
       two({c.data(), 4, 5, column_major, 8}, 5)},
      {"m past 32 bits",
       "ac",
       {cells, huge, 0, row_major, 1},
       {b.data(), 0, 1},
       {c.data(), huge, 1, row_major}},
      {"n past 32 bits", "bc", {cells, 1, 0}, {b.data(), 0, huge, column_major, 1}, {c.data(), 1, huge}},
      {"k past 32 bits", "ab", {cells + 200, 1, huge}, {cells + 200, huge, 1, row_major}, {cells, 1, 1}},
      {"a leading dimension past 32 bits", "c", a, b, {c.data(), 4, 5, column_major, huge}},
  };
}

/// The message of the InvalidArgument that `call` throws.
template <std::invocable Call>
std::string refusal(Call call) {
  try {
    static_cast<void>(call());
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  return "not refused";
}

CHECKMAT_BACKEND_TEST("gemm: misuse is refused by name before anything is written", "[gemm]") {
  TestType context;
  const auto before = integers(400);
  auto cells = upload(context, before);
  Gemm plan{context};
  for (const auto& misuse : misuses<typename TestType::Space>(cells.data())) {
    context.set_checking(true);
    const std::string message = refusal([&] { return gemm(context, 1, misuse.a, misuse.b, 0, misuse.c); });
    INFO(misuse.what << " gives " << message);
    CHECK((message.find(": ") == 1 && misuse.blamed.find(message[0]) != std::string::npos));
    CHECK(refusal([&] { return plan.multiply_async(1, misuse.a, misuse.b, 0, misuse.c); }) == message);
    context.set_checking(false);
    CHECK(refusal([&] { return plan.multiply(1, misuse.a, misuse.b, 0, misuse.c); }) == message);
    REQUIRE((download(context, cells) == before));
  }
  context.set_checking(true);
  const MatrixView<double, typename TestType::Space> a{cells.data(), 4, 4};
  CHECK(plan.multiply(1, a, a, 0, decltype(a){cells.data() + 16, 4, 4}).status == Status::clean);
}

TEST_CASE("gemm: a precision that the CPU lacks is refused by name", "[gemm]") {
  using enum Precision;
  const Cpu cpu;
  for (const Precision precision : {tf32, f16, bf16, strict_f16, strict_bf16}) {
    const Problem problem = make_problem({.method = {precision}, .m = 4, .n = 5, .k = 3, .beta = 2});
    Resident resident{cpu, problem};
    const std::string message = refusal([&] { return resident.multiply(); });
    CHECK_THAT(message, ContainsSubstring(std::string{traits(precision).name}) && ContainsSubstring("cpu"));
    CHECK((resident.result() == problem.c.cells));
  }
}

CHECKMAT_BACKEND_TEST("gemm: options for other element types are ignored", "[gemm]") {
  const TestType context;
  auto cells = upload(context, std::vector{1 + 0x1p-40, 3.0, 0.0});
  const auto element = [&](Size i) {
    return MatrixView<double, typename TestType::Space>{cells.data() + i, 1, 1};
  };
  CHECK(gemm(context, 1, element(0), element(1), 0, element(2), {.tf32 = true, .strict = true}).status ==
        Status::clean);
  CHECK(download(context, cells)[2] == 3 + 3 * 0x1p-40);
}

CHECKMAT_BACKEND_TEST("gemm: the trailing update of an LU factorisation works within one array", "[gemm]") {
  constexpr Size n = 50;
  constexpr Size panel = 9;
  constexpr Size rest = n - panel;
  TestType context;
  const auto before = integers(n * n);
  for (const Layout layout : {Layout::column_major, Layout::row_major}) {
    const auto at = [&](Size row, Size col) {
      return static_cast<std::size_t>(layout == Layout::column_major ? row + col * n : row * n + col);
    };
    auto expected = before;
    for (Size i = panel; i < n; ++i) {
      for (Size j = panel; j < n; ++j) {
        for (Size l = 0; l < panel; ++l) expected[at(i, j)] -= before[at(i, l)] * before[at(l, j)];
      }
    }
    for (const GemmCheck check : forced_checks) {
      for (const int faults : {0, 1}) {
        CAPTURE(layout, check, faults);
        context.set_injector(std::make_shared<Injector>(
            FaultOptions{.kind = FaultKind::tile, .count = faults, .site = Site::output}));
        auto cells = upload(context, before);
        const MatrixView<double, typename TestType::Space> whole{cells.data(), n, n, layout};
        const Report report =
            gemm(context, -1, whole.block(panel, 0, rest, panel), whole.block(0, panel, panel, rest), 1,
                 whole.block(panel, panel, rest, rest), {.check = check});
        CHECK(report.status == (faults == 0 ? Status::clean : Status::corrected));
        const auto after = download(context, cells);
        CHECK(std::ranges::equal(after, expected, [](double x, double y) { return std::abs(x - y) < 1e-9; }));
      }
    }
  }
}

}  // namespace
}  // namespace checkmat::test
