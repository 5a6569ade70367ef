#include "backend/blas.hpp"

#include <cstddef>

#include <checkmat/core/detail/default_rounding.hpp>

#include "gemm/cpu/steps.hpp"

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
