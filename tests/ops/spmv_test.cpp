// Fault-free products: right, and never a false alarm.

#include <cmath>
#include <cstdint>
#include <limits>
#include <thread>
#include <vector>

#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

template <class Context, class T>
void require_right(SparseOperator<Context, T>& op, const CsrMatrix<T>& a, const std::vector<T>& x) {
  const auto [report, y] = multiply(op, x);
  REQUIRE(report.status == Status::clean);
  REQUIRE(report.faults_detected == 0);
  REQUIRE(rows_beyond_rounding(y, 1, a, x) == 0);
}

template <class Context, class T>
void require_right_in_each_format(const CsrMatrix<T>& a, const std::vector<T>& x) {
  for (const Format format : formats) {
    CAPTURE(to_string(format), sizeof(T));
    SparseOperator op{Context{}, a.view(), {.format = format}};
    require_right(op, a, x);
  }
}

template <class Context, class T, class Offset>
void check_random_products(std::uint64_t seed) {
  CAPTURE(seed, sizeof(T), sizeof(Offset));
  Random random{seed};
  const Context context;
  const auto rows = static_cast<Index>(1 + random() % (seed % 4 == 0 ? 6000 : 300));
  const auto a = ragged_matrix<T>(rows, static_cast<Index>(1 + random() % 3000), random, 2U << (seed % 9));
  const ResidentCsr<Context, T, Offset> resident{context, a};
  const auto x = normal_vector<T>(a.cols, random);
  const auto before = normal_vector<T>(a.rows, random);
  for (const Format format : formats) {
    SparseOperator op{
        context, resident.view(), {.format = format, .borrow = format == Format::csr && seed % 2 == 0}};
    REQUIRE(op.borrows_matrix() == (op.matrix_bytes() == 0));
    require_right(op, a, x);
    const auto [report, y] = multiply(op, x, -2.5, 0.75, before);
    REQUIRE(report.status == Status::clean);
    REQUIRE(rows_beyond_rounding(y, -2.5, a, x, 0.75, before) == 0);
  }
}

template <class Context, class T>
void check_collection_matrix(const CsrMatrix<double>& original) {
  const auto a = convert<T>(original);
  Random random{7};
  auto lognormal = normal_vector<T>(a.cols, random, 2);
  for (T& element : lognormal) element = std::exp(element);
  for (const Format format : formats) {
    CAPTURE(to_string(format), sizeof(T));
    SparseOperator op{Context{}, a.view(), {.format = format}};
    for (const auto& x : {normal_vector<T>(a.cols, random), lognormal, filled<T>(a.cols, T(0.1))})
      require_right(op, a, x);
  }
}

CHECKMAT_BACKEND_TEST("spmv: random ragged matrices match a long double product", "[spmv][property]") {
  for (std::uint64_t seed = 0; seed < 18; ++seed) {
    check_random_products<TestType, double, std::int32_t>(seed);
    check_random_products<TestType, float, std::int64_t>(seed + 100);
  }
}

CHECKMAT_BACKEND_TEST("spmv: every matrix of the collections is right and clean", "[spmv][data][slow]") {
  int matrices = 0;
  for (const std::string folder : {"spd", "general"}) {
    for (const auto& line : expected_table(folder)) {
      CAPTURE(line[0]);
      const auto a = read_matrix(data_path(folder + "/" + line[0] + ".mtx.gz"));
      check_collection_matrix<TestType, double>(a);
      check_collection_matrix<TestType, float>(a);
      ++matrices;
    }
  }
  CHECK(matrices == 24);
}

CHECKMAT_BACKEND_TEST("spmv: ordinary data raises no suspicion", "[spmv]") {
  Random random{1};
  const auto a = model_problem("poisson3d:56");
  SparseOperator op{TestType{}, a.view()};
  for (int trial = 0; trial < 10; ++trial)
    CHECK(multiply(op, normal_vector(a.cols, random)).report.suspicions_cleared == 0);
  require_right(op, a, normal_vector(a.cols, random));
}

CHECKMAT_BACKEND_TEST("spmv: empty dimensions, empty rows and one huge row", "[spmv]") {
  Random random{2};
  for (const auto& a : {random_matrix({}, 0, random), random_matrix({}, 5, random),
                        random_matrix({0, 0, 0}, 0, random), random_matrix({0, 0, 0}, 4, random)}) {
    require_right_in_each_format<TestType>(a, filled(a.cols, 1.0));
  }
  std::vector<int> lengths(200);
  lengths[77] = 100000;
  require_right_in_each_format<TestType>(random_matrix(lengths, 120000, random),
                                         normal_vector(120000, random));

  // Equal terms, whose rounding all leans one way.
  auto constant = random_matrix<float>(lengths, 120000, random);
  constant.values.assign(constant.values.size(), 0.1F);
  require_right_in_each_format<TestType>(constant, filled(120000, 0.1F));
}

CHECKMAT_BACKEND_TEST("spmv: rows on either side of the length at which a whole block adds up the parts",
                      "[spmv]") {
  constexpr auto widest = static_cast<int>(detail::wide_parts * detail::piece_entries);
  Random random{8};
  std::vector<int> lengths(300, 3);
  lengths[5] = 3000;
  lengths[40] = widest + 5000;
  lengths[41] = widest;
  lengths[299] = 2 * widest;
  require_right_in_each_format<TestType>(random_matrix(lengths, 600000, random),
                                         normal_vector(600000, random));
}

CHECKMAT_BACKEND_TEST("spmv: extreme scales and subnormals are clean, and still protected", "[spmv]") {
  const auto check = []<class T>(T matrix_scale, T x_scale) {
    CAPTURE(matrix_scale, x_scale);
    Random random{3};
    TestType context;
    auto a = random_matrix<T>(std::vector(500, 6), 500, random);
    for (T& value : a.values) value *= matrix_scale;
    const auto x = normal_vector<T>(500, random, x_scale);
    SparseOperator op{context, a.view()};
    require_right(op, a, x);
    for (const Site site : {Site::compute, Site::output}) {
      const auto injector = inject(context, {.kind = FaultKind::zero, .site = site});
      const auto [report, y] = multiply(op, x);
      CHECK(injector->faults_injected() == 1);
      CHECK(report.status == Status::corrected);
      CHECK(rows_beyond_rounding(y, 1, a, x) == 0);
    }
  };
  for (const double a : {1e150, 1e-150}) {
    for (const double x : {1e150, 1.0, 1e-150}) check(a, x);
  }
  for (const float a : {1e15F, 1e-15F}) {
    for (const float x : {1e15F, 1.0F, 1e-15F}) check(a, x);
  }
  check(1e-312, 1.0);
  check(1.0, 1e-312);
  check(1e-160, 1e-155);
  check(1e-40F, 1.0F);
  check(1.0F, 1e-40F);
}

CHECKMAT_BACKEND_TEST("spmv: NaN and Inf follow BLAS", "[spmv]") {
  const auto a = from_dense({{1, 2, 0, 0}, {0, 3, 0, 0}, {0, 4, 5, 0}});
  for (const Format format : formats) {
    CAPTURE(to_string(format));
    TestType context;
    const auto events = record_events(context);
    SparseOperator op{context, a.view(), {.format = format}};

    const auto used = multiply(op, {infinity, 1, 1, 1});
    CHECK(used.report.status == Status::unchecked);
    CHECK(used.y == std::vector<double>{infinity, 3, 9});

    const auto unused = multiply(op, {1, 1, 1, not_a_number});
    CHECK(unused.report.status == Status::clean);
    CHECK(unused.y == std::vector<double>{3, 3, 9});

    CHECK(multiply(op, {1, 1e308, 1, 1}).report.status == Status::unchecked);
    CHECK(multiply(op, {1, 1, 1, 1}, 1, 1, {0, not_a_number, 0}).report.status == Status::unchecked);
    CHECK(multiply(op, {1, 1, 1, 1}, not_a_number).report.status == Status::unchecked);

    auto poisoned = a;
    poisoned.values[2] = not_a_number;
    op.update_values(poisoned.view());
    const auto scaled = multiply(op, {not_a_number, 1, 1, 1}, 0, 2, {1, 2, 3});
    CHECK(scaled.report.status == Status::clean);
    CHECK(scaled.y == std::vector<double>{2, 4, 6});
    const auto spread = multiply(op, {1, 1, 1, 1});
    CHECK(spread.report.status == Status::unchecked);
    CHECK((spread.y[0] == 3 && std::isnan(spread.y[1]) && spread.y[2] == 9));
    CHECK(events->empty());
  }
}

CHECKMAT_BACKEND_TEST("spmv: pointers offset by one element leave their neighbours alone", "[spmv]") {
  using Space = typename TestType::Space;
  Random random{4};
  const TestType context;
  const auto a = ragged_matrix<float>(101, 99, random);
  const auto x = normal_vector<float>(99, random);
  const auto shifted = [&](auto elements) {
    elements.insert(elements.begin(), 7);
    elements.push_back(7);
    return upload(context, elements);
  };
  const auto inner = []<class T>(Buffer<T, Space>& buffer) {
    return VectorView<T, Space>{buffer.data() + 1, buffer.size() - 2};
  };
  auto offsets = shifted(a.offsets);
  auto columns = shifted(a.columns);
  auto values = shifted(a.values);
  auto input = shifted(x);
  for (const Format format : formats) {
    auto output = shifted(filled(101, 0.0F));
    SparseOperator op{context,
                      CsrView<float, Size, Space>{101, 99, inner(offsets), inner(columns), inner(values)},
                      {.format = format, .borrow = format == Format::csr}};
    CHECK(op.multiply(1, inner(input), 0, inner(output)).status == Status::clean);
    CHECK(rows_beyond_rounding(download(context, inner(output)), 1, a, x) == 0);
    CHECK((download(context, output).front() == 7 && download(context, output).back() == 7));
  }
}

CHECKMAT_BACKEND_TEST("spmv: with checking off the bits are the same and the status is unchecked", "[spmv]") {
  Random random{5};
  const auto a = ragged_matrix(5000, 5000, random);
  const auto x = normal_vector(5000, random);
  for (const Format format : formats) {
    TestType context;
    SparseOperator op{context, a.view(), {.format = format}};
    const auto checked = multiply(op, x);
    context.set_checking(false);
    const auto plain = multiply(op, x);
    CHECK(plain.report.status == Status::unchecked);
    CHECK((plain.y == checked.y));
  }
}

CHECKMAT_BACKEND_TEST("spmv: two plans alternate on a context, on each of two threads", "[spmv]") {
  const auto work = [](std::uint64_t seed, Size& wrong) {
    Random random{seed};
    const TestType context;
    const std::array matrices{ragged_matrix(3000, 700, random), ragged_matrix(90, 700, random)};
    std::array ops{SparseOperator{context, matrices[0].view()}, SparseOperator{context, matrices[1].view()}};
    for (std::size_t k = 0; k < 20; ++k) {
      const auto x = normal_vector(700, random);
      const auto [report, y] = multiply(ops[k % 2], x);
      wrong += rows_beyond_rounding(y, 1, matrices[k % 2], x) + (report.status == Status::clean ? 0 : 1);
    }
  };
  std::array<Size, 2> wrong{};
  std::thread other{[&] { work(1, wrong[0]); }};
  work(2, wrong[1]);
  other.join();
  CHECK(wrong == std::array<Size, 2>{0, 0});
}

}  // namespace
}  // namespace checkmat::test
