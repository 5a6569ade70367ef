#include <array>
#include <cstddef>
#include <memory>
#include <string>

#include "reports.hpp"
#include "session.hpp"

namespace checkmat::c_api {
namespace {

/// One matrix argument as BLAS gives it.
struct BlasMatrix {
  const void* data;
  Size leading;
  Size stride;
  checkmat_operation operation = CHECKMAT_OP_N;
};

struct BlasCall {
  Size m, n, k;
  double alpha;
  BlasMatrix a, b;
  double beta;
  BlasMatrix c;
  Size batch_count;
  checkmat_type type;
  const checkmat_gemm_options* options;
};

/// op(X), of `rows` × `cols`. The transpose of a column-major matrix is the same elements, row-major.
detail::GemmOperand blas_operand(const std::string& name, const BlasMatrix& x, Size rows, Size cols,
                                 Size batches) {
  require_code(("trans" + name).c_str(), x.operation, {"operation", CHECKMAT_OP_N, CHECKMAT_OP_C});
  const bool plain = x.operation == CHECKMAT_OP_N;
  return {.data = x.data,
          .rows = rows,
          .cols = cols,
          .layout = plain ? Layout::column_major : Layout::row_major,
          .leading = within(("ld" + name).c_str(), x.leading, plain ? rows : cols),
          .batches = batches,
          .batch_stride = counted(("stride_" + name).c_str(), x.stride)};
}

detail::GemmCall translated(const BlasCall& call) {
  using detail::Storage;
  constexpr std::array storages{Storage::f64, Storage::f32, Storage::f16, Storage::bf16};
  require_code("type", call.type, {"type of a dense product", CHECKMAT_F64, CHECKMAT_BF16});
  const auto rounded = [&](const char* argument, double value) -> double {
    return call.type == CHECKMAT_F64 ? value : scalar<float>(argument, value);
  };
  const Size m = within("m", call.m, 0), n = within("n", call.n, 0), k = within("k", call.k, 0);
  const Size batches = within("batch_count", call.batch_count, 0);
  const auto options = read("options", call.options, checkmat_gemm_options{});
  return {.storage = storages.at(static_cast<std::size_t>(call.type - CHECKMAT_F64)),
          .alpha = rounded("alpha", call.alpha),
          .a = blas_operand("a", call.a, m, k, batches),
          .b = blas_operand("b", call.b, k, n, batches),
          .beta = rounded("beta", call.beta),
          .c = blas_operand("c", call.c, m, n, batches),
          .options = {options.tf32 != 0, options.strict != 0, decoded<GemmCheck>("check", options.check)}};
}

const std::shared_ptr<detail::GemmPlan>& gemm_plan(Session& session) {
  if (!session.gemm) {
    session.gemm = session.visit(
        [](const Backend auto& on) { return detail::make_gemm_plan(detail::Access::state(on)); });
  }
  return session.gemm;
}

checkmat_error multiply_now(checkmat_context* context, const BlasCall& call, checkmat_report* report) {
  return report_on(report, [&] { return gemm_plan(*session_of(context))->multiply(translated(call)); });
}

}  // namespace

extern "C" {

checkmat_error checkmat_gemm_options_init(checkmat_gemm_options* options, size_t size) {
  return initialise(options, size, checkmat_gemm_options{});
}

checkmat_error checkmat_sgemm(checkmat_context* context, checkmat_operation transa, checkmat_operation transb,
                              int64_t m, int64_t n, int64_t k, float alpha, const float* a, int64_t lda,
                              const float* b, int64_t ldb, float beta, float* c, int64_t ldc,
                              checkmat_report* report) {
  return checkmat_gemm(context, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, CHECKMAT_F32,
                       nullptr, report);
}

checkmat_error checkmat_dgemm(checkmat_context* context, checkmat_operation transa, checkmat_operation transb,
                              int64_t m, int64_t n, int64_t k, double alpha, const double* a, int64_t lda,
                              const double* b, int64_t ldb, double beta, double* c, int64_t ldc,
                              checkmat_report* report) {
  return checkmat_gemm(context, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, CHECKMAT_F64,
                       nullptr, report);
}

checkmat_error checkmat_gemm(checkmat_context* context, checkmat_operation transa, checkmat_operation transb,
                             int64_t m, int64_t n, int64_t k, double alpha, const void* a, int64_t lda,
                             const void* b, int64_t ldb, double beta, void* c, int64_t ldc,
                             checkmat_type type, const checkmat_gemm_options* options,
                             checkmat_report* report) {
  return multiply_now(
      context,
      {m, n, k, alpha, {a, lda, 0, transa}, {b, ldb, 0, transb}, beta, {c, ldc, 0}, 1, type, options},
      report);
}

checkmat_error checkmat_gemm_strided_batched(checkmat_context* context, checkmat_operation transa,
                                             checkmat_operation transb, int64_t m, int64_t n, int64_t k,
                                             double alpha, const void* a, int64_t lda, int64_t stride_a,
                                             const void* b, int64_t ldb, int64_t stride_b, double beta,
                                             void* c, int64_t ldc, int64_t stride_c, int64_t batch_count,
                                             checkmat_type type, const checkmat_gemm_options* options,
                                             checkmat_report* report) {
  const BlasMatrix left{a, lda, stride_a, transa}, right{b, ldb, stride_b, transb};
  return multiply_now(
      context, {m, n, k, alpha, left, right, beta, {c, ldc, stride_c}, batch_count, type, options}, report);
}

checkmat_error checkmat_gemm_async(checkmat_context* context, checkmat_operation transa,
                                   checkmat_operation transb, int64_t m, int64_t n, int64_t k, double alpha,
                                   const void* a, int64_t lda, int64_t stride_a, const void* b, int64_t ldb,
                                   int64_t stride_b, double beta, void* c, int64_t ldc, int64_t stride_c,
                                   int64_t batch_count, checkmat_type type,
                                   const checkmat_gemm_options* options) {
  return guarded([&] {
    Session& session = *session_of(context);
    const BlasMatrix left{a, lda, stride_a, transa}, right{b, ldb, stride_b, transb};
    const auto call =
        translated({m, n, k, alpha, left, right, beta, {c, ldc, stride_c}, batch_count, type, options});
    const auto& plan = gemm_plan(session);
    keep_first(session.pending_gemm, detail::Access::make<PendingReport>(plan, plan->enqueue(call)));
  });
}

checkmat_error checkmat_gemm_wait(checkmat_context* context, checkmat_report* report) {
  return report_on(report, [&] { return wait_for("context", session_of(context)->pending_gemm); });
}

}  // extern "C"
}  // namespace checkmat::c_api
