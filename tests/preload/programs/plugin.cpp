// A plug-in that brings its own BLAS, as PyTorch does. That has only cblas_dgemm, with 64-bit integers.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <vector>

namespace {

int blas_calls = 0;

}  // namespace

/// For column-major matrices that are not transposed.
extern "C" void cblas_dgemm(int /*order*/, int /*op_a*/, int /*op_b*/, std::int64_t m, std::int64_t n,
                            std::int64_t k, double alpha, const double* a, std::int64_t lda, const double* b,
                            std::int64_t ldb, double beta, double* c, std::int64_t ldc) {
  if (m < 0) throw std::invalid_argument{"m"};
  if (m == 1) throw std::bad_alloc{};
  ++blas_calls;
  for (std::int64_t j = 0; j < n; ++j) {
    for (std::int64_t i = 0; i < m; ++i) {
      double sum = 0;
      for (std::int64_t l = 0; l < k; ++l) sum += a[i + l * lda] * b[l + j * ldb];
      c[i + j * ldc] = alpha * sum + (beta == 0 ? 0 : beta * c[i + j * ldc]);
    }
  }
  if (std::getenv("PLUGIN_IS_BROKEN") != nullptr) c[3] = 0;
}

extern "C" void multiply() {
  constexpr std::size_t n = 70;
  const std::vector<double> a(n * n, 1);
  std::vector<double> c(n * n);
  cblas_dgemm(102, 111, 111, n, n, n, 1, a.data(), n, a.data(), n, 0, c.data(), n);
  std::printf("%s, %d calls\n", c == std::vector<double>(n * n, n) ? "right" : "wrong", blas_calls);
}

extern "C" void misuse() {
  try {
    cblas_dgemm(102, 111, 111, -1, 1, 1, 1, nullptr, 1, nullptr, 1, 0, nullptr, 1);
  } catch (const std::invalid_argument&) {
    std::puts("refused");
  }
  multiply();
}

/// The call is valid, and the BLAS throws for any product of one row.
extern "C" void exhaust() {
  const double one = 1;
  double c = 0;
  try {
    cblas_dgemm(102, 111, 111, 1, 1, 1, 1, &one, 1, &one, 1, 0, &c, 1);
  } catch (const std::bad_alloc&) {
    std::puts("exhausted");
  }
  multiply();
}
