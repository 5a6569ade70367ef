// Making and updating plans, and what they refuse.

#include <string>
#include <vector>

#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

CHECKMAT_BACKEND_TEST("plan: bad arrays are refused by name", "[spmv]") {
  const auto good = from_dense({{1, 2, 0}, {0, 3, 0}, {4, 0, 5}});
  const auto refused = [&](auto spoil, const std::string& cause) {
    auto a = good;
    spoil(a);
    for (const Format format : formats)
      CHECK_THROWS_WITH((SparseOperator{TestType{}, a.view(), {.format = format}}), ContainsSubstring(cause));
  };
  refused([](auto& a) { a.columns[2] = 3; }, "matrix.columns: row 1 has a column, 3,");
  refused([](auto& a) { a.columns[4] = -1; }, "matrix.columns: row 2");
  refused([](auto& a) { a.offsets = {0, 4, 3, 5}; }, "matrix.offsets: row 1");
  refused([](auto& a) { a.offsets = {0, 1LL << 40, 3, 5}; }, "matrix.offsets: row 0");
  refused([](auto& a) { a.offsets = {1, 3, 4, 6}; }, "must run from 0");
  refused([](auto& a) { a.offsets.pop_back(); }, "matrix.offsets: has 3 elements");
  refused([](auto& a) { a.values.pop_back(); }, "matrix.values: has 4 elements");
  refused([](auto& a) { a.cols = -1; }, "negative");
}

CHECKMAT_BACKEND_TEST("plan: only CSR in the back end's own memory can be borrowed", "[spmv]") {
  const TestType context;
  const auto a = from_dense({{1, 2}, {0, 3}});
  const ResidentCsr<TestType, double> resident{context, a};
  CHECK_THROWS_WITH((SparseOperator{context, resident.view(), {.format = Format::hyb, .borrow = true}}),
                    ContainsSubstring("borrow: needs the format csr"));
  CHECK_FALSE(SparseOperator{context, resident.view(), {.format = Format::csr}}.borrows_matrix());
  if constexpr (std::same_as<typename TestType::Space, Device>) {
    CHECK_THROWS_WITH((SparseOperator{context, a.view(), {.borrow = true}}),
                      ContainsSubstring("device memory"));
  }
}

CHECKMAT_BACKEND_TEST("plan: bad vectors are refused before y is touched", "[spmv]") {
  const TestType context;
  ResidentCsr<TestType, double> a{context, from_dense({{1, 0}, {0, 1}})};
  SparseOperator op{context, a.view(), {.borrow = true}};
  auto two = upload(context, std::vector{1.0, 2.0});
  auto three = upload(context, std::vector{1.0, 2.0, 3.0});
  CHECK_THROWS_WITH(op.multiply(1, three, 0, two), ContainsSubstring("x: has 3 elements"));
  CHECK_THROWS_WITH(op.multiply(1, two, 0, three), ContainsSubstring("y: has 3 elements"));
  CHECK_THROWS_WITH(op.multiply(1, {three.data(), 2}, 0, {three.data() + 1, 2}),
                    ContainsSubstring("y: overlaps x"));
  CHECK_THROWS_WITH(op.multiply(1, two, 0, a.values), ContainsSubstring("y: overlaps the values"));
  CHECK_THROWS_AS(op.multiply_async(1, {nullptr, 2}, 0, two), InvalidArgument);
  CHECK(download(context, two) == std::vector{1.0, 2.0});
  CHECK(download(context, three) == std::vector{1.0, 2.0, 3.0});
}

CHECKMAT_BACKEND_TEST("plan: new values take effect, and another pattern changes nothing", "[spmv]") {
  Random random{1};
  const auto a = ragged_matrix(900, 800, random);
  const auto x = normal_vector(800, random);
  auto updated = a;
  updated.values = normal_vector(static_cast<Index>(a.values.size()), random, 1e6);
  auto moved = a;
  moved.columns[17] = (moved.columns[17] + 1) % 800;
  for (const Format format : formats) {
    SparseOperator op{TestType{}, a.view(), {.format = format}};
    op.update_values(updated.view());
    CHECK_THROWS_WITH(op.update_values(moved.view()), ContainsSubstring("another pattern"));
    const auto [report, y] = multiply(op, x);
    CHECK(report.status == Status::clean);
    CHECK(report.suspicions_cleared == 0);
    CHECK(rows_beyond_rounding(y, 1, updated, x) == 0);
  }
}

CHECKMAT_BACKEND_TEST("plan: an untold edit of a borrowed matrix fails, and is never undone", "[spmv]") {
  Random random{2};
  TestType context;
  const auto events = record_events(context);
  auto a = ragged_matrix(400, 400, random);
  const auto x = normal_vector(400, random);
  ResidentCsr<TestType, double> resident{context, a};
  SparseOperator op{context, resident.view(), {.borrow = true}};
  CHECK(op.matrix_bytes() == 0);

  a.values[100] = std::nextafter(a.values[100], 9.0);
  copy(context, a.values, resident.values);
  CHECK(multiply(op, x).report.status == Status::failed);
  REQUIRE(events->size() == 1);
  CHECK_THAT(events->front().message, ContainsSubstring("changed without update_values()"));
  CHECK(events->front().action == Action::gave_up);
  CHECK(op.scrub().status == Status::failed);
  CHECK(download(context, resident.values) == a.values);

  op.update_values(resident.view());
  CHECK(multiply(op, x).report.status == Status::clean);
}

CHECKMAT_BACKEND_TEST("plan: wild indices in a borrowed matrix fail without a crash", "[spmv][property]") {
  Random random{3};
  const TestType context;
  const auto a = ragged_matrix(600, 600, random);
  const auto x = normal_vector(600, random);
  ResidentCsr<TestType, double> resident{context, a};
  SparseOperator op{context, resident.view(), {.borrow = true}};
  for (int trial = 0; trial < 60; ++trial) {
    auto wild = a;
    if (trial % 2 == 0)
      wild.columns[random() % a.columns.size()] ^= static_cast<Index>(1U << (random() % 32));
    if (trial % 2 == 1)
      wild.offsets[random() % a.offsets.size()] ^= static_cast<Size>(1ULL << (random() % 64));
    copy(context, wild.columns, resident.columns);
    copy(context, wild.offsets, resident.offsets);
    CHECK(multiply(op, x).report.status == Status::failed);
  }
}

CHECKMAT_BACKEND_TEST("plan: a copy does not need the caller's arrays, and pads little", "[spmv]") {
  Random random{4};
  const auto a = ragged_matrix(20000, 20000, random);
  auto temporary = a;
  SparseOperator op{TestType{}, temporary.view()};
  temporary = {};
  const auto x = normal_vector(20000, random);
  CHECK(op.format() == Format::hyb);
  CHECK(rows_beyond_rounding(multiply(op, x).y, 1, a, x) == 0);
  CHECK(op.matrix_bytes() < a.values.size() * 2 * 12);
}

CHECKMAT_BACKEND_TEST("plan: scrub repairs damage that no product has met", "[spmv]") {
  Random random{5};
  TestType context;
  const auto a = ragged_matrix(500, 500, random);
  const auto x = normal_vector(500, random);
  SparseOperator op{context, a.view()};
  CHECK(op.scrub().status == Status::clean);

  context.set_checking(false);
  inject(context, {.kind = FaultKind::tile, .site = Site::matrix_value});
  CHECK(rows_beyond_rounding(multiply(op, x).y, 1, a, x) > 0);
  context.set_injector(nullptr);
  CHECK(op.scrub().status == Status::corrected);
  CHECK(rows_beyond_rounding(multiply(op, x).y, 1, a, x) == 0);
}

CHECKMAT_BACKEND_TEST("plan: damage beyond parity fails, and update_values makes the plan whole", "[spmv]") {
  Random random{6};
  TestType context;
  const auto a = ragged_matrix(2000, 500, random);
  const auto x = normal_vector(500, random);
  SparseOperator op{context, a.view()};
  inject(context, {.kind = FaultKind::tile, .count = 40, .site = Site::matrix_value});
  CHECK(multiply(op, x).report.status == Status::failed);
  context.set_injector(nullptr);
  CHECK(op.scrub().status == Status::failed);
  op.update_values(a.view());
  const auto [report, y] = multiply(op, x);
  CHECK(report.status == Status::clean);
  CHECK(rows_beyond_rounding(y, 1, a, x) == 0);
}

}  // namespace
}  // namespace checkmat::test
