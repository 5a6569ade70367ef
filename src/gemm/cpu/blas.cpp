#include <cstddef>

#include "backend/default_rounding.hpp"
#include "gemm/cpu/steps.hpp"

// The Fortran interface, which every BLAS has. The last two arguments are the lengths of the two strings.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*,
            const int*, const double*, const int*, const double*, double*, const int*, std::size_t,
            std::size_t);
void sgemm_(const char*, const char*, const int*, const int*, const int*, const float*, const float*,
            const int*, const float*, const int*, const float*, float*, const int*, std::size_t, std::size_t);
}
// NOLINTEND(readability-identifier-naming)

namespace checkmat::detail {
namespace {

template <Real T, auto Gemm>
void call(const Problem& p) {
  const auto m = static_cast<int>(p.m);
  const auto n = static_cast<int>(p.n);
  const auto k = static_cast<int>(p.k);
  const auto lda = static_cast<int>(p.a.leading);
  const auto ldb = static_cast<int>(p.b.leading);
  const auto ldc = static_cast<int>(p.result.leading);
  const auto alpha = static_cast<T>(p.alpha);
  const auto beta = static_cast<T>(p.beta);
  for (Place first; first.batch < p.batches; ++first.batch) {
    Gemm(p.a.by_rows ? "T" : "N", p.b.by_rows ? "T" : "N", &m, &n, &k, &alpha, p.a.at<T>(first), &lda,
         p.b.at<T>(first), &ldb, &beta, p.result.at<T>(first), &ldc, 1, 1);
  }
}

}  // namespace

void CpuGemmSteps::multiply(const Problem& problem) {
  const DefaultRounding rounding;
  if (problem.precision == Precision::f64) {
    call<double, dgemm_>(problem.by_columns());
  } else {
    call<float, sgemm_>(problem.by_columns());
  }
}

}  // namespace checkmat::detail
