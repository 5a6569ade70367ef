// The 16-bit formats and the views, against their definitions.

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <checkmat/core/half.hpp>
#include <checkmat/core/matrix_view.hpp>

#include "support/test.hpp"

namespace checkmat::test {
namespace {

constexpr float float_infinity = std::numeric_limits<float>::infinity();
constexpr unsigned sign = 0x8000;

/// A 16-bit format with `fraction` bits after the point, and its conversions.
struct Format16 {
  int fraction;
  unsigned (*narrow)(float);
  float (*widen)(unsigned);

  [[nodiscard]] unsigned infinite() const { return 0x7FFFU >> fraction << fraction; }

  /// The value of positive bits by the standard's formula, in which infinity is the next power of two.
  [[nodiscard]] double value(unsigned bits) const {
    const int bias = (1 << (14 - fraction)) - 1;
    const auto exponent = static_cast<int>(bits >> fraction);
    const double significand = (bits & ((1U << fraction) - 1)) + (exponent > 0 ? 1U << fraction : 0);
    return std::ldexp(significand, (exponent > 0 ? exponent : 1) - bias - fraction);
  }
};

template <Element T>
constexpr Format16 format_of(int fraction) {
  return {fraction, [](float value) -> unsigned { return T{value}.bits; },
          [](unsigned bits) {
            T element;
            element.bits = static_cast<std::uint16_t>(bits);
            return static_cast<float>(element);
          }};
}

constexpr std::array formats{format_of<Half>(10), format_of<BFloat16>(7)};

TEST_CASE("16 bits: every finite number has its defined value and makes the round trip", "[gemm]") {
  for (const Format16& format : formats) {
    for (unsigned bits = 0; bits < format.infinite(); ++bits) {
      const float plus = format.widen(bits);
      const float minus = format.widen(bits | sign);
      if (plus != format.value(bits) || minus != -plus || !std::signbit(minus) ||
          format.narrow(plus) != bits || format.narrow(minus) != (bits | sign))
        FAIL("fraction " << format.fraction << ", bits " << bits << ", value " << plus);
    }
    CHECK(format.widen(format.infinite()) == float_infinity);
    CHECK(format.widen(format.infinite() | sign) == -float_infinity);
  }
}

TEST_CASE("16 bits: every tie goes to even, from the least subnormal up to overflow", "[gemm]") {
  for (const Format16& format : formats) {
    for (unsigned below = 0; below < format.infinite(); ++below) {
      const auto tie = static_cast<float>((format.value(below) + format.value(below + 1)) / 2);
      const auto gives = [&](float value, unsigned bits) {
        return format.narrow(value) == bits && format.narrow(-value) == (bits | sign);
      };
      if (!gives(tie, below + below % 2) || !gives(std::nextafter(tie, 0.0F), below) ||
          !gives(std::nextafter(tie, float_infinity), below + 1))
        FAIL("fraction " << format.fraction << ", the tie " << tie << " above bits " << below);
    }
    CHECK(format.narrow(std::numeric_limits<float>::max()) == format.infinite());
    CHECK(format.narrow(-float_infinity) == (format.infinite() | sign));
    CHECK(format.narrow(-std::numeric_limits<float>::denorm_min()) == sign);
  }
  for (int exponent = -149; exponent < -25; ++exponent) CHECK(Half{std::ldexp(1.5F, exponent)}.bits == 0);
  for (int exponent = 16; exponent < 128; ++exponent) CHECK(Half{std::ldexp(1.0F, exponent)}.bits == 0x7C00);
}

TEST_CASE("16 bits: NaN stays NaN, whatever its payload", "[gemm]") {
  for (const Format16& format : formats) {
    for (unsigned bits = format.infinite() + 1; bits < sign; ++bits) {
      if (!std::isnan(format.widen(bits)) || !std::isnan(format.widen(bits | sign)))
        FAIL("fraction " << format.fraction << ", bits " << bits);
    }
    for (const std::uint32_t word : {0x7F800001U, 0x7FC00000U, 0x7FFFFFFFU, 0xFF800001U, 0xFFFFFFFFU})
      CHECK(std::isnan(format.widen(format.narrow(std::bit_cast<float>(word)))));
  }
}

static_assert(sizeof(Half) == 2 && sizeof(BFloat16) == 2);
static_assert(std::is_convertible_v<HostMatrixView<float>, HostMatrixView<const float>>);
static_assert(!std::is_convertible_v<HostMatrixView<const float>, HostMatrixView<float>>);
static_assert(!std::is_convertible_v<HostMatrixView<float>, DeviceMatrixView<float>>);
static_assert(!std::is_convertible_v<HostMatrixView<Half>, HostMatrixView<const BFloat16>>);

TEST_CASE("matrix view: elements lie where the layout says", "[gemm]") {
  std::array<double, 100> cells{};
  const HostMatrixView<double> by_columns{cells.data(), 3, 5};
  const HostMatrixView<double> by_rows{cells.data(), 3, 5, Layout::row_major};
  CHECK(by_columns.offset(1, 2) == 7);
  CHECK(by_rows.offset(2, 1) == 11);
  CHECK(by_rows.batches() == 1);
  CHECK(HostMatrixView<double>{cells.data(), 3, 5, Layout::column_major, 4}.batched(2, 50).offset(1, 2, 1) ==
        59);
  CHECK(HostMatrixView<double>{cells.data(), 3, 5, Layout::row_major, 8}.batched(2, 0).offset(1, 2, 1) == 10);
  CHECK(HostMatrixView<double>{nullptr, 70000, 70000}.offset(1, 69999) == 4899930001);
}

TEST_CASE("matrix view: a transpose, a block and a read-only view name the same elements", "[gemm]") {
  std::array<double, 100> cells{};
  const auto address = [](HostMatrixView<const double> view, Size row, Size col) {
    return view.data() + view.offset(row, col, view.batches() - 1);
  };
  for (const Layout layout : {Layout::column_major, Layout::row_major}) {
    const auto whole = HostMatrixView<double>{cells.data(), 4, 6, layout, 7}.batched(2, 50);
    const auto transposed = whole.transposed();
    const HostMatrixView<const double> block = whole.block(1, 2, 2, 3);
    CHECK((std::array{transposed.rows(), transposed.cols(), block.rows(), block.cols()} ==
           std::array<Size, 4>{6, 4, 2, 3}));
    CHECK(address(whole, 2, 4) == &cells.at(layout == Layout::column_major ? 80 : 68));
    CHECK(address(transposed, 4, 2) == address(whole, 2, 4));
    CHECK(address(block, 1, 2) == address(whole, 2, 4));
    CHECK(transposed.transposed().layout() == layout);
  }
}

TEST_CASE("matrix view: a block that leaves the matrix is refused", "[gemm]") {
  std::array<double, 24> cells{};
  const HostMatrixView<double> whole{cells.data(), 4, 6};
  CHECK(whole.block(2, 3, 2, 3).data() == &cells.at(14));
  CHECK(whole.block(4, 0, 0, 6).rows() == 0);
  CHECK_THROWS_WITH(whole.block(3, 0, 2, 2), "block: 2 rows from 3 on do not lie within the matrix's 4");
  CHECK_THROWS_WITH(whole.block(0, 5, 2, 2), "block: 2 columns from 5 on do not lie within the matrix's 6");
  CHECK_THROWS_AS(whole.block(-1, 0, 2, 2), InvalidArgument);
  CHECK_THROWS_AS(whole.block(0, 0, 2, -1), InvalidArgument);
  CHECK_THROWS_AS(whole.block(1, 0, std::numeric_limits<Size>::max(), 1), InvalidArgument);
  CHECK_THROWS_AS(whole.transposed().block(0, 0, 4, 6), InvalidArgument);
}

}  // namespace
}  // namespace checkmat::test
