// Products under injected faults, judged by a long double reference alone.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

template <class Context, class T>
void check_every_kind_and_site(Format format) {
  Random random{1};
  Context context;
  const auto a = ragged_matrix<T>(1500, 1700, random);
  const auto x = normal_vector<T>(a.cols, random);
  const auto before = normal_vector<T>(a.rows, random);
  const auto exact = exact_product(a, x);
  const auto floors = detection_floors<T>(exact);
  SparseOperator op{context, a.view(), {.format = format}};

  std::uint64_t seed = 0;
  for (const Site site :
       {Site::compute, Site::output, Site::matrix_value, Site::matrix_index, Site::checksum}) {
    const bool stored = site == Site::matrix_value || site == Site::matrix_index;

    Size corrected = 0;
    int unread = 0;
    for (int trial = 0; trial < 96; ++trial) {
      const FaultOptions plan{.kind = fault_kinds[static_cast<std::size_t>(trial % 6)],
                              .persistent = trial / 6 % 4 == 0,
                              .site = site,
                              .seed = ++seed};
      const double beta = trial / 6 % 3;
      CAPTURE(to_string(format), sizeof(T), to_string(site), to_string(plan.kind), plan.persistent, seed,
              beta);
      const auto injector = inject(context, plan);
      const auto [report, y] = multiply(op, x, 1, beta, before);
      context.set_injector(nullptr);

      REQUIRE(report.status != Status::unchecked);
      if (!plan.persistent) REQUIRE(report.ok());
      if (injector->faults_injected() == 0) REQUIRE(report.status == Status::clean);
      Size wrong = 0;
      for (std::size_t i = 0; i < y.size() && report.ok(); ++i) {
        const long double addend = beta * before[i];
        if (!(std::abs(y[i] - (exact[i].value + addend)) <=
              floors[i] + 8 * std::numeric_limits<T>::epsilon() * std::abs(addend)))
          ++wrong;
      }
      REQUIRE(wrong == 0);
      corrected += report.status == Status::corrected ? 1 : 0;
      const Report scrubbed = op.scrub();
      REQUIRE(scrubbed.ok());
      // A product reads neither the list of tails nor the slack behind a packed slice.
      if (stored && injector->faults_injected() == 1 && report.status == Status::clean) {
        REQUIRE(scrubbed.status == Status::corrected);
        REQUIRE((y == multiply(op, x, 1, beta, before).y));
        REQUIRE(++unread <= (format == Format::csr && site == Site::matrix_value ? 0 : 9));
      }
    }
    CHECK(corrected >= (site == Site::checksum ? 10 : 50));
  }
}

/// Flips the lowest bit of a row's sum that takes it past the floor.
template <class Context, class T>
void check_floor(const CsrMatrix<T>& a, const std::vector<T>& x, Random& random) {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  Context context;
  SparseOperator op{context, a.view()};
  const auto floors = detection_floors<T>(exact_product(a, x));
  const auto right = multiply(op, x).y;
  for (int trial = 0; trial < 16; ++trial) {
    const std::size_t row = random() % right.size();
    const auto error = [&](int bit) {
      return std::abs(std::bit_cast<T>(std::bit_cast<Bits>(right[row]) ^ (Bits{1} << bit)) - right[row]);
    };
    int bit = 0;
    while (bit < 8 * int{sizeof(T)} - 1 && error(bit) <= floors[row]) ++bit;
    if (error(bit) <= floors[row]) continue;
    CAPTURE(sizeof(T), row, bit);
    inject(context, {.persistent = trial % 2 == 0,
                     .site = Site::compute,
                     .element = static_cast<Size>(row),
                     .bit = bit,
                     .seed = random()});
    const auto [report, y] = multiply(op, x);
    REQUIRE(report.status == Status::corrected);
    REQUIRE(std::abs(y[row] - right[row]) < floors[row] / 10);
  }
}

template <class Context, class T>
void check_floors(const CsrMatrix<double>& original) {
  Random random{2};
  const auto a = convert<T>(original);
  auto x = normal_vector<T>(a.cols, random);
  check_floor<Context>(a, x, random);
  for (T& element : x) element = std::exp(2 * element);
  check_floor<Context>(a, x, random);
}

CHECKMAT_BACKEND_TEST("spmv faults: no kind at any site is silently wrong", "[spmv][faults][property]") {
  for (const Format format : formats) {
    check_every_kind_and_site<TestType, double>(format);
    check_every_kind_and_site<TestType, float>(format);
  }
}

CHECKMAT_BACKEND_TEST("spmv faults: errors just above the floor are caught, also when they repeat",
                      "[spmv][faults][data]") {
  for (const char* name : {"spd/bcsstk18.mtx.gz", "spd/mhd3200b.mtx.gz", "general/circuit_4.mtx.gz"}) {
    CAPTURE(name);
    const auto a = read_matrix(data_path(name));
    check_floors<TestType, double>(a);
    check_floors<TestType, float>(a);
  }
}

CHECKMAT_BACKEND_TEST("spmv faults: the event tells what happened and what was done", "[spmv][faults]") {
  Random random{3};
  TestType context;
  const auto events = record_events(context);
  const auto a = model_problem("poisson2d:40");
  const auto x = normal_vector(a.cols, random);
  SparseOperator op{context, a.view()};
  const auto right = multiply(op, x).y;
  const auto struck = [&](const FaultOptions& plan, Status status, Action action) {
    events->clear();
    inject(context, plan);
    const auto [report, y] = multiply(op, x);
    CHECK(report.status == status);
    CHECK(report.faults_detected == 1);
    REQUIRE(events->size() == 1);
    CHECK(events->front().action == action);
    CHECK(events->front().persistent == plan.persistent);
    CHECK(events->front().operation == "spmv");
    CHECK(events->front().uuid == context.uuid());
    return y;
  };

  CHECK(struck({.site = Site::compute, .element = 123, .bit = 50}, Status::corrected, Action::replayed) ==
        right);
  CHECK(events->front().row == 123);
  CHECK(events->front().gap > events->front().threshold);

  const auto recomputed =
      struck({.persistent = true, .site = Site::compute, .bit = 50}, Status::corrected, Action::recomputed);
  CHECK(rows_beyond_rounding(recomputed, 1, a, x) == 0);

  for (const Site site : {Site::matrix_value, Site::matrix_index}) {
    CHECK(struck({.site = site, .bit = 0}, Status::corrected, Action::restored) == right);
    CHECK(events->front().site == site);
  }
  struck({.persistent = true, .site = Site::output, .bit = 50}, Status::failed, Action::gave_up);
  context.set_max_retries(0);
  struck({.site = Site::compute, .bit = 50}, Status::failed, Action::gave_up);
}

CHECKMAT_BACKEND_TEST("spmv faults: a fault in an empty row is caught", "[spmv][faults]") {
  TestType context;
  const auto a = from_dense({{1, 2}, {0, 0}, {3, 4}});
  SparseOperator op{context, a.view()};
  inject(context, {.site = Site::compute, .element = 1, .bit = 20});
  const auto [report, y] = multiply(op, {1, 1});
  CHECK(report.status == Status::corrected);
  CHECK(y == std::vector<double>{3, 0, 7});
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    inject(context, {.site = Site::compute, .element = 1, .bit = 0, .seed = seed});
    CHECK(multiply(op, {1, 1}).y == y);
  }
  for (const auto& [beta, bit] : {std::pair{0.0, 0}, {1.0, 2}}) {
    inject(context, {.site = Site::output, .element = 1, .bit = bit});
    CHECK(multiply(op, {1, 1}, 1, beta, {0, 1, 0}).y == std::vector<double>{3, beta, 7});
  }
}

CHECKMAT_BACKEND_TEST("spmv faults: later work sees the repair of an asynchronous product",
                      "[spmv][faults]") {
  Random random{4};
  TestType context;
  const auto events = record_events(context);
  const auto a = model_problem("poisson2d:60");
  SparseOperator op{context, a.view()};
  const auto host_x = normal_vector(a.cols, random);
  const auto right = multiply(op, multiply(op, host_x).y).y;

  const auto x = upload(context, host_x);
  auto y = allocate<double>(context, a.rows);
  auto z = allocate<double>(context, a.rows);
  inject(context, {.kind = FaultKind::tile, .site = Site::output});
  PendingReport first = op.multiply_async(1, x, 0, y);
  context.set_injector(nullptr);
  PendingReport second = op.multiply_async(1, y, 0, z);
  CHECK(download(context, z) == right);
  CHECK(second.get().status == Status::corrected);
  CHECK(second.get().status == Status::corrected);
  CHECK(first.get().faults_detected == 1);
  CHECK(events->size() == 1);
  CHECK(op.multiply_async(1, x, 0, y).get().status == Status::clean);

  inject(context, {.kind = FaultKind::nan, .persistent = true, .site = Site::output});
  CHECK(op.multiply_async(1, x, 0, y).get().status == Status::failed);
}

}  // namespace
}  // namespace checkmat::test
