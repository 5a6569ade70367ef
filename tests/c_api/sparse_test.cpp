#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "fixture.hpp"

namespace checkmat::test::c {
namespace {

/// With empty rows, unsorted columns and duplicates.
CsrMatrix<double> random_matrix(std::mt19937& random) {
  CsrMatrix<double> a;
  a.rows = static_cast<Index>(1 + random() % 40);
  a.cols = static_cast<Index>(1 + random() % 40);
  for (Index row = 0; row < a.rows; ++row) {
    for (auto left = random() % 6; left > 0; --left)
      a.columns.push_back(static_cast<Index>(random() % static_cast<unsigned>(a.cols)));
    a.offsets.push_back(std::ssize(a.columns));
  }
  a.values = small_numbers(a.columns.size(), random);
  return a;
}

template <Plain To, Plain From>
std::vector<To> shifted(const std::vector<From>& elements, int by = 0) {
  std::vector<To> all;
  all.reserve(elements.size());
  for (const From element : elements) all.push_back(static_cast<To>(element + by));
  return all;
}

template <Real T, RowOffset Offset>
void check_descriptions(Place& place) {
  std::mt19937 random{sizeof(T) + 16 * sizeof(Offset)};
  for (int trial = 0; trial < 12; ++trial) {
    CAPTURE(sizeof(T), sizeof(Offset), trial);
    CsrMatrix<double> a = random_matrix(random);
    const bool on_host = trial % 2 == 1;
    const int base = trial / 2 % 2;
    const auto offsets = shifted<Offset>(a.offsets, base);
    const auto columns = shifted<Index>(a.columns, base);
    auto values = shifted<T>(a.values);
    checkmat_csr csr = described(a);
    csr.offsets = on_host ? offsets.data() : place.put(offsets);
    csr.columns = on_host ? columns.data() : place.put(columns);
    csr.values = on_host ? values.data() : place.put(values);
    csr.offset_type = sizeof(Offset) == 8 ? CHECKMAT_I64 : CHECKMAT_I32;
    csr.value_type = sizeof(T) == 8 ? CHECKMAT_F64 : CHECKMAT_F32;
    csr.memory = on_host ? CHECKMAT_MEMORY_HOST : CHECKMAT_MEMORY_CONTEXT;
    csr.index_base = base;
    auto options = defaults(checkmat_sparse_options_init);
    options.borrow = trial == 0 ? 1 : 0;
    options.format = trial % 3;
    Sparse sparse;
    ok(checkmat_sparse_create(place, &csr, &options, sparse.anew()));

    auto info = sized<checkmat_sparse_info>();
    ok(checkmat_sparse_get_info(sparse, &info));
    CHECK(std::vector<Size>{info.rows, info.cols, info.entries, info.value_type} ==
          std::vector<Size>{a.rows, a.cols, csr.entries, csr.value_type});
    CHECK((info.matrix_bytes == 0) == (options.borrow == 1));
    if (options.format != CHECKMAT_FORMAT_AUTO) CHECK(info.format == options.format);

    // y = 2Ax, and then y − A'x for new values A'.
    const auto x = small_numbers(static_cast<std::size_t>(a.cols), random);
    std::vector<double> expected = times(a, x);
    const T* input = place.put(shifted<T>(x));
    T* y = place.put(std::vector<T>(expected.size(), std::numeric_limits<T>::quiet_NaN()));
    auto report = sized<checkmat_report>();
    ok(checkmat_spmv(sparse, 2, input, 0, y, &report));
    CHECK(report.status == CHECKMAT_STATUS_CLEAN);

    a.values = small_numbers(a.values.size(), random);
    values = shifted<T>(a.values);
    csr.values = on_host ? values.data() : place.put(values);
    ok(checkmat_sparse_update_values(sparse, &csr));
    ok(checkmat_spmv_async(sparse, -1, input, 1, y));
    ok(checkmat_spmv_wait(sparse, &report));
    CHECK(report.status == CHECKMAT_STATUS_CLEAN);
    const auto second = times(a, x);
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = 2 * expected[i] - second[i];
    CHECK(place.get(y, expected.size()) == shifted<T>(expected));
  }
}

}  // namespace

CHECKMAT_C_TEST(descriptions, "a sparse matrix may have any types, memory and index base") {
  Place place{backend};
  check_descriptions<double, std::int32_t>(place);
  check_descriptions<double, std::int64_t>(place);
  check_descriptions<float, std::int32_t>(place);
  check_descriptions<float, std::int64_t>(place);
}

CHECKMAT_C_TEST(sparse_faults, "a struck sparse product is corrected, and an edit of borrowed values fails") {
  Place place{backend};
  const auto a = model_problem("poisson2d:8");
  const std::vector<double> ones(64, 1);
  const double* x = place.put(ones);
  double* y = place.put(ones);
  double* values = place.put(a.values);
  checkmat_csr csr = described(a);
  Sparse sparse;
  ok(checkmat_sparse_create(place, &csr, nullptr, sparse.anew()));
  auto report = sized<checkmat_report>();
  ok(checkmat_spmv(sparse, 1, x, 0, y, &report));
  const auto fault_free = place.get(y, 64);

  place.strike(CHECKMAT_FAULT_NAN, CHECKMAT_SITE_OUTPUT);
  ok(checkmat_spmv(sparse, 1, x, 0, y, &report));
  ok(checkmat_rehearsal_end(place));
  CHECK(report.status == CHECKMAT_STATUS_CORRECTED);
  CHECK(place.get(y, 64) == fault_free);
  ok(checkmat_sparse_scrub(sparse, &report));
  CHECK(report.status == CHECKMAT_STATUS_CLEAN);

  csr.offsets = place.put(a.offsets);
  csr.columns = place.put(a.columns);
  csr.values = values;
  csr.memory = CHECKMAT_MEMORY_CONTEXT;
  auto options = defaults(checkmat_sparse_options_init);
  options.borrow = 1;
  ok(checkmat_sparse_create(place, &csr, &options, sparse.anew()));
  ok(checkmat_upload(place, values, ones.data(), sizeof(double)));
  unusable(checkmat_spmv(sparse, 1, x, 0, y, &report), CHECKMAT_ERROR_FAULT, "could not be repaired");
  CHECK(report.status == CHECKMAT_STATUS_FAILED);
  CHECK(report.usable == 0);
  ok(checkmat_spmv_async(sparse, 1, x, 0, y));
  CHECK(checkmat_spmv_wait(sparse, &report) == CHECKMAT_ERROR_FAULT);
  CHECK(checkmat_sparse_scrub(sparse, &report) == CHECKMAT_ERROR_FAULT);

  csr.index_base = 1;
  refused(checkmat_sparse_update_values(sparse, &csr), "matrix.index_base");
  refused(checkmat_sparse_create(place, &csr, &options, sparse.anew()), "matrix.index_base");
}

CHECKMAT_C_TEST(orphans, "a plan still checks, and tells the handler, after its context is destroyed") {
  Place place{backend};
  const auto a = model_problem("poisson2d:8");
  const checkmat_csr csr = described(a);
  const double* x = place.put(std::vector<double>(64, 1));
  double* y = place.put(std::vector<double>(64));
  int events = 0;
  const auto count = [](const checkmat_event*, void* sum) { ++*static_cast<int*>(sum); };
  ok(checkmat_context_on_event(place, count, &events));
  Sparse sparse;
  ok(checkmat_sparse_create(place, &csr, nullptr, sparse.anew()));
  place.strike(CHECKMAT_FAULT_NAN, CHECKMAT_SITE_OUTPUT);
  place.anew();

  auto report = sized<checkmat_report>();
  ok(checkmat_spmv(sparse, 1, x, 0, y, &report));
  CHECK(report.status == CHECKMAT_STATUS_CORRECTED);
  CHECK(events == 1);
}

CHECKMAT_C_TEST(bad_matrices, "a bad description of a sparse matrix is refused by name") {
  Place place{backend};
  const auto a = model_problem("poisson2d:4");
  Sparse sparse;
  Factor factor;
  const auto check = [&](const std::string& argument, void (*spoil)(checkmat_csr&)) {
    checkmat_csr csr = described(a);
    spoil(csr);
    refused(checkmat_sparse_create(place, &csr, nullptr, sparse.anew()), argument);
    refused(checkmat_cholesky_create(place, &csr, nullptr, factor.anew()), argument);
    CHECK((sparse == nullptr && factor == nullptr));
  };
  check("matrix", [](checkmat_csr& csr) { csr.size = 0; });
  check("matrix.rows", [](checkmat_csr& csr) { csr.rows += Size{1} << 32; });
  check("matrix.cols", [](checkmat_csr& csr) { csr.cols = -1; });
  check("matrix.entries", [](checkmat_csr& csr) { csr.entries = -1; });
  check("matrix.offsets", [](checkmat_csr& csr) { csr.entries -= 1; });
  check("matrix.offsets", [](checkmat_csr& csr) { csr.index_base = 1; });
  check("matrix.columns", [](checkmat_csr& csr) { csr.columns = nullptr; });
  check("matrix.columns", [](checkmat_csr& csr) { csr.columns = nullptr, csr.index_base = 1; });
  check("matrix.offset_type", [](checkmat_csr& csr) { csr.offset_type = 0; });
  check("matrix.value_type", [](checkmat_csr& csr) { csr.value_type = CHECKMAT_F16; });
  check("matrix.memory", [](checkmat_csr& csr) { csr.memory = 2; });
  check("matrix.index_base", [](checkmat_csr& csr) { csr.index_base = 2; });

  checkmat_csr csr = described(a);
  ok(checkmat_sparse_create(place, &csr, nullptr, sparse.anew()));
  csr.value_type = CHECKMAT_F32;
  refused(checkmat_sparse_update_values(sparse, &csr), "matrix.value_type");
  refused(checkmat_sparse_update_values(sparse, nullptr), "matrix");
  auto report = sized<checkmat_report>();
  refused(checkmat_spmv(sparse, 1, nullptr, 0, place.put(a.values), &report), "x");
  refused(checkmat_spmv_wait(sparse, &report), "sparse");
}

}  // namespace checkmat::test::c
