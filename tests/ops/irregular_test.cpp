// Long rows, compressed columns, the split of HYB, and cooperation.

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

const std::array every_storage{SparseOptions{},
                               SparseOptions{.format = Format::csr},
                               SparseOptions{.ell_width = 0},
                               SparseOptions{.ell_width = 5},
                               SparseOptions{.cooperation = Cooperation::always},
                               SparseOptions{.ell_width = 2, .cooperation = Cooperation::always}};

/// Lengths from a power law, and those at which the kernels change their ways.
template <class T>
CsrMatrix<T> power_law_matrix(Index rows, Random& random) {
  std::vector<int> lengths(static_cast<std::size_t>(rows));
  for (int& length : lengths) length = static_cast<int>(6000 / (1 + random() % 6000)) - 1;
  for (const int length : {32, 33, 64, 65, 256, 257, 1023, 1024, 1025, 2048, 2049, 40000})
    lengths[random() % lengths.size()] = length;
  return random_matrix<T>(lengths, 5000, random);
}

/// Eight entries a row, each within `reach` of its own diagonal.
CsrMatrix<double> jittered_band(std::uint64_t reach, Random& random) {
  auto a = random_matrix(std::vector<int>(6400, 8), 1, random);
  a.cols = 6400 + 8 + static_cast<Index>(reach);
  for (std::size_t k = 0; k < a.columns.size(); ++k)
    a.columns[k] = static_cast<Index>(k / 8 + k % 8 + random() % reach);
  return a;
}

/// Rows of 1 to 24 entries, which come as far as `reach` to either side of the diagonal.
CsrMatrix<double> ragged_band(Index rows, Index reach, Random& random) {
  std::vector<int> lengths(static_cast<std::size_t>(rows));
  for (int& length : lengths) length = static_cast<int>(1 + random() % 24);
  auto a = random_matrix(lengths, 1, random);
  a.cols = rows + reach;
  for (Index row = 0; row < rows; ++row) {
    const auto i = static_cast<std::size_t>(row);
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const auto distance =
          static_cast<Index>(random() % 3 == 0 ? reach : random() % static_cast<unsigned>(reach));
      a.columns[static_cast<std::size_t>(k)] =
          random() % 2 == 0 && distance <= row ? row - distance : row + distance;
    }
  }
  return a;
}

template <class Context, class T>
void check_every_storage(CsrMatrix<T> a, Random& random) {
  const auto x = normal_vector<T>(a.cols, random);
  const auto before = normal_vector<T>(a.rows, random);
  for (const SparseOptions& options : every_storage) {
    CAPTURE(sizeof(T), a.rows, &options - every_storage.data());
    SparseOperator op{Context{}, a.view(), options};
    for (const double beta : {0.0, -0.5}) {
      const auto [report, y] = multiply(op, x, 1.5, beta, before);
      REQUIRE(report.status == Status::clean);
      REQUIRE(report.suspicions_cleared == 0);
      REQUIRE(rows_beyond_rounding(y, 1.5, a, x, beta, before) == 0);
      REQUIRE((multiply(op, x, 1.5, beta, before).y == y));
      a.values = normal_vector<T>(static_cast<Index>(a.values.size()), random);
      op.update_values(a.view());
    }
  }
}

CHECKMAT_BACKEND_TEST("irregular: every storage of power-law rows matches a long double product",
                      "[spmv][irregular][property]") {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    Random random{seed};
    check_every_storage<TestType>(power_law_matrix<double>(20 + 4000 * static_cast<Index>(seed), random),
                                  random);
    check_every_storage<TestType>(power_law_matrix<float>(3000, random), random);
  }
  Random random{9};
  for (const char* name : {"rmat:13", "circuit:30000", "shuffled3d:24"})
    check_every_storage<TestType>(model_problem(name), random);
}

CHECKMAT_BACKEND_TEST("irregular: a column takes 0, 1, 2 or 4 bytes, as its slice allows",
                      "[spmv][irregular]") {
  Random random{1};
  for (const auto [reach, bytes] :
       {std::array{1U, 0U}, {200U, 1U}, {255U, 1U}, {60000U, 2U}, {400000U, 4U}}) {
    CAPTURE(reach);
    const auto a = jittered_band(reach, random);
    SparseOperator op{TestType{}, a.view(), {.ell_width = 8}};
    CHECK(static_cast<double>(op.matrix_bytes()) / static_cast<double>(op.entries()) ==
          Catch::Approx(8.2 + bytes).margin(0.1));
    const auto x = normal_vector(a.cols, random);
    CHECK(rows_beyond_rounding(multiply(op, x).y, 1, a, x) == 0);
  }
  for (const std::uint64_t reach : {256U, 257U, 65536U})
    check_every_storage<TestType>(jittered_band(reach, random), random);
}

CHECKMAT_BACKEND_TEST("irregular: rows of unlike length are stored without padding", "[spmv][irregular]") {
  Random random{1};
  // A GPU spreads the rows of a small matrix over several lanes, and then has little padding to save.
  const Index rows = std::same_as<TestType, Cpu> ? 2000 : 100000;
  for (const auto [reach, bytes] :
       {std::array{126, 1}, {127, 2}, {128, 2}, {32766, 2}, {32767, 4}, {32768, 4}}) {
    CAPTURE(reach);
    const auto a = ragged_band(rows, reach, random);
    SparseOperator op{TestType{}, a.view()};
    CHECK(static_cast<double>(op.matrix_bytes()) / static_cast<double>(op.entries()) ==
          Catch::Approx((8 + bytes) * 1.04 + 0.45).margin(0.25));
    const auto x = normal_vector(a.cols, random);
    const auto [report, y] = multiply(op, x);
    CHECK(report.status == Status::clean);
    CHECK(rows_beyond_rounding(y, 1, a, x) == 0);
  }
}

CHECKMAT_BACKEND_TEST("irregular: damage to packed slices never reaches the result",
                      "[spmv][irregular][faults][property]") {
  Random random{2};
  TestType context;
  const auto a = ragged_band(std::same_as<TestType, Cpu> ? 200 : 40000, 100, random);
  const auto x = normal_vector(a.cols, random);
  SparseOperator op{context, a.view()};
  const auto right = multiply(op, x).y;
  int corrected = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    inject(context, {.kind = fault_kinds[seed % 6], .site = Site::matrix_index, .seed = seed});
    const auto [report, y] = multiply(op, x);
    context.set_injector(nullptr);
    REQUIRE(report.ok());
    REQUIRE((y == right));
    corrected += report.status == Status::corrected ? 1 : 0;
    REQUIRE(op.scrub().ok());
  }
  CHECK(corrected >= 450);
}

CHECKMAT_BACKEND_TEST("irregular: the format and the split follow the rows, unless they are given",
                      "[spmv][irregular]") {
  Random random{1};
  const TestType context;
  std::vector<int> lengths(4000, 6);
  CHECK(SparseOperator{context, random_matrix(lengths, 9000, random).view()}.coo_entries() == 0);
  lengths[77] = 90000;
  const auto a = random_matrix(lengths, 9000, random);
  const SparseOperator op{context, a.view()};
  CHECK(op.format() == Format::hyb);
  CHECK((op.coo_entries() > 89000 && op.coo_entries() < 90000));
  CHECK_FALSE(op.cooperates());
  CHECK(SparseOperator{context, a.view(), {.ell_width = 4}}.coo_entries() == 3999 * 2 + 89996);
  CHECK(SparseOperator{context, a.view(), {.cooperation = Cooperation::always}}.cooperates());
  CHECK(SparseOperator{context, random_matrix({5000, 7000}, 9000, random).view()}.format() == Format::csr);

  const auto refused = [&](const SparseOptions& options, const char* cause) {
    CHECK_THROWS_WITH((SparseOperator{context, a.view(), options}), ContainsSubstring(cause));
  };
  refused({.ell_width = 257}, "257 is not in 0 to 256");
  refused({.format = Format::csr, .ell_width = 4}, "needs the format hyb");
  refused({.borrow = true, .cooperation = Cooperation::always}, "needs the format csr");
}

CHECKMAT_BACKEND_TEST("irregular: no fault in any storage is silently wrong",
                      "[spmv][irregular][faults][property]") {
  Random random{1};
  TestType context;
  const auto a = power_law_matrix<double>(1000, random);
  const auto x = normal_vector(a.cols, random);
  const auto before = normal_vector(a.rows, random);
  const auto exact = exact_product(a, x);
  const auto floors = detection_floors<double>(exact);
  for (const SparseOptions& options : every_storage) {
    SparseOperator op{context, a.view(), options};
    int corrected = 0;
    for (std::uint64_t seed = 0; seed < 144; ++seed) {
      const FaultOptions plan{.kind = fault_kinds[seed % 6], .persistent = seed / 6 % 4 == 0, .seed = seed};
      const auto beta = static_cast<double>(seed / 24 % 2);
      CAPTURE(&options - every_storage.data(), seed);
      inject(context, plan);
      const auto [report, y] = multiply(op, x, 1, beta, before);
      context.set_injector(nullptr);
      REQUIRE(report.status != Status::unchecked);
      REQUIRE((report.ok() || plan.persistent));
      Size wrong = 0;
      for (std::size_t i = 0; i < y.size() && report.ok(); ++i)
        wrong += std::abs(y[i] - (exact[i].value + beta * before[i])) <= floors[i] + 1e-14 ? 0 : 1;
      REQUIRE(wrong == 0);
      corrected += report.status == Status::corrected ? 1 : 0;
      REQUIRE(op.scrub().ok());
    }
    CHECK(corrected >= 70);
  }
}

CHECKMAT_BACKEND_TEST("irregular: a cooperative plan heals, in either form of the product",
                      "[spmv][irregular][faults][property]") {
  Random random{1};
  TestType context;
  const auto a = model_problem("rmat:9");
  SparseOperator op{context, a.view(), {.ell_width = 2, .cooperation = Cooperation::always}};
  const auto x = upload(context, normal_vector(a.cols, random));
  auto y = allocate<double>(context, a.rows);
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const auto product = [&] {
      return seed % 2 == 0 ? op.multiply(1, x, 0, y) : op.multiply_async(1, x, 0, y).get();
    };
    const bool persistent = seed % 4 < 2;
    inject(context, {.persistent = persistent, .site = Site::matrix_index, .seed = seed});
    REQUIRE((product().ok() || persistent));
    context.set_injector(nullptr);
    REQUIRE(product().status == Status::clean);
    REQUIRE(op.scrub().ok());
  }
}

CHECKMAT_BACKEND_TEST("irregular: cooperative products follow one another without the host",
                      "[spmv][irregular]") {
  Random random{1};
  TestType context;
  const auto a = model_problem("circuit:20000");
  SparseOperator op{context, a.view(), {.ell_width = 3, .cooperation = Cooperation::always}};
  const auto start = normal_vector(a.cols, random);
  const auto right = multiply(op, multiply(op, start).y).y;
  for (const bool checking : {true, false}) {
    context.set_checking(checking);
    auto x = upload(context, start);
    auto y = allocate<double>(context, a.rows);
    static_cast<void>(op.multiply_async(1, x, 0, y));
    PendingReport pending = op.multiply_async(1, y, 0, x);
    CHECK((download(context, x) == right));
    CHECK(pending.get().status == (checking ? Status::clean : Status::unchecked));
  }
}

}  // namespace
}  // namespace checkmat::test
