#pragma once

// Owners for the C API's handles and memory.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <checkmat.h>

#include <checkmat/formats/model_problems.hpp>

#include "support/test.hpp"

namespace checkmat::test::c {

inline void ok(checkmat_error error) {
  INFO(checkmat_last_error());
  REQUIRE(error == CHECKMAT_SUCCESS);
}

inline void refused(checkmat_error error, const std::string& argument) {
  const std::string text = checkmat_last_error();
  INFO(argument << " in: " << text);
  CHECK(error == CHECKMAT_ERROR_INVALID_ARGUMENT);
  CHECK(text.starts_with(argument + ": "));
}

/// The call did its work, and has no usable result.
inline void unusable(checkmat_error error, checkmat_error expected, const std::string& why) {
  CHECK(error == expected);
  CHECK_THAT(checkmat_last_error(), Catch::Matchers::ContainsSubstring(why));
}

template <class S>
  requires requires(S s) { s.size; }
S sized() {
  S blank{};
  blank.size = sizeof(S);
  return blank;
}

template <class S>
  requires requires(S s) { s.size; }
S defaults(checkmat_error (*init)(S*, std::size_t)) {
  S options;
  ok(init(&options, sizeof(options)));
  return options;
}

/// Destroys a handle at the end of its scope.
template <class H, checkmat_error (*Destroy)(H*)>
  requires std::is_class_v<H>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { Destroy(handle_); }

  operator H*() const { return handle_; }

  /// Destroys the handle, and gives the place for the next.
  H** anew() {
    ok(Destroy(handle_));
    handle_ = nullptr;
    return &handle_;
  }

 private:
  H* handle_ = nullptr;
};

using Sparse = Owned<checkmat_sparse, checkmat_sparse_destroy>;
using Factor = Owned<checkmat_cholesky, checkmat_cholesky_destroy>;
using Preconditioner = Owned<checkmat_preconditioner, checkmat_preconditioner_destroy>;
using Solver = Owned<checkmat_pcg, checkmat_pcg_destroy>;
using Controller = Owned<checkmat_governor, checkmat_governor_destroy>;
using Store = Owned<checkmat_store, checkmat_store_destroy>;

/// A context. What put() allocates goes with it.
class Place : public Owned<checkmat_context, checkmat_context_destroy> {
 public:
  explicit Place(checkmat_backend backend, const checkmat_context_options* options = nullptr) {
    ok(checkmat_context_create(backend, options, anew()));
  }

  template <Plain T>
  T* put(const std::vector<T>& elements) {
    void* address = nullptr;
    ok(checkmat_allocate(*this, elements.size() * sizeof(T), &address));
    ok(checkmat_upload(*this, address, elements.data(), elements.size() * sizeof(T)));
    return static_cast<T*>(address);
  }

  template <Plain T>
  std::vector<T> get(const T* address, std::size_t count) {
    std::vector<T> elements(count);
    ok(checkmat_download(*this, elements.data(), address, count * sizeof(T)));
    return elements;
  }

  void strike(checkmat_fault_kind kind, checkmat_site site, bool persistent = false) {
    auto fault = defaults(checkmat_fault_options_init);
    fault.kind = kind;
    fault.site = site;
    fault.persistent = persistent ? 1 : 0;
    ok(checkmat_rehearsal_begin(*this, &fault));
  }
};

/// Whole numbers from −3 to 3, whose sums of products are exact in every precision.
inline std::vector<double> small_numbers(std::size_t count, std::mt19937& random) {
  std::vector<double> numbers(count);
  for (double& number : numbers) number = static_cast<double>(random() % 7) - 3;
  return numbers;
}

/// Of host arrays, which must outlive it.
inline checkmat_csr described(const CsrMatrix<double>& a) {
  return {sizeof(checkmat_csr),
          a.rows,
          a.cols,
          std::ssize(a.values),
          a.offsets.data(),
          a.columns.data(),
          a.values.data(),
          CHECKMAT_I64,
          CHECKMAT_F64,
          CHECKMAT_MEMORY_HOST,
          0};
}

inline std::vector<double> times(const CsrMatrix<double>& a, const std::vector<double>& x) {
  std::vector<double> y(a.offsets.size() - 1);
  for (std::size_t i = 0; i < y.size(); ++i) {
    for (auto k = static_cast<std::size_t>(a.offsets[i]); k < static_cast<std::size_t>(a.offsets[i + 1]); ++k)
      y[i] += a.values[k] * x[static_cast<std::size_t>(a.columns[k])];
  }
  return y;
}

}  // namespace checkmat::test::c

/// One test for each back end. In the body, `backend` is its constant.
#define CHECKMAT_C_TEST(body, name)                                    \
  static void body(checkmat_backend backend);                          \
  TEST_CASE(name " (cpu)") { body(CHECKMAT_BACKEND_CPU); }             \
  TEST_CASE(name " (cuda)", "[cuda]") { body(CHECKMAT_BACKEND_CUDA); } \
  static void body(checkmat_backend backend)
