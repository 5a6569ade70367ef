// cublasLtMatmul: D = α·op(A)·op(B) + β·C + bias. Whatever else its descriptors ask for leaves it unchecked.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <cublasLt.h>

#include "preload/gpu/intercept.hpp"

namespace checkmat::detail::preload {
namespace {

/// Reads the attributes of one descriptor. One that this cuBLASLt does not have has its default.
class Attributes {
 public:
  Attributes(Routine& getter, const void* caller, const void* descriptor)
      : get_{getter.as<Getter>(caller)}, descriptor_{descriptor} {}

  template <Plain T>
  [[nodiscard]] T get(int attribute, T otherwise = {}) const {
    T value = otherwise;
    std::size_t written = 0;
    const bool known = descriptor_ != nullptr && get_(descriptor_, attribute, static_cast<void*>(&value),
                                                      sizeof(T), &written) == CUBLAS_STATUS_SUCCESS;
    return known ? value : otherwise;
  }

 private:
  using Getter = cublasStatus_t(const void*, int, void*, std::size_t, std::size_t*);

  Getter* get_;
  const void* descriptor_;
};

// Older headers lack these names.
constexpr int layout_batch_mode = 8;
constexpr int output_scale_pointer = 36;

/// op(X), as its layout describes it.
struct LtMatrix {
  GemmOperand operand;
  cudaDataType type = CUDA_R_32F;
  bool is_plain = false;

  LtMatrix(const void* caller, cublasLtMatrixLayout_t layout, const void* data, int op = CUBLAS_OP_N) {
    static constinit Routine getter{"cublasLtMatrixLayoutGetAttribute"};
    const Attributes x{getter, caller, layout};
    const int order = x.get<int>(CUBLASLT_MATRIX_LAYOUT_ORDER, -1);
    const bool turned = op != CUBLAS_OP_N;
    type = x.get<cudaDataType>(CUBLASLT_MATRIX_LAYOUT_TYPE);
    operand = {data,
               x.get<Size>(turned ? CUBLASLT_MATRIX_LAYOUT_COLS : CUBLASLT_MATRIX_LAYOUT_ROWS),
               x.get<Size>(turned ? CUBLASLT_MATRIX_LAYOUT_ROWS : CUBLASLT_MATRIX_LAYOUT_COLS),
               (order == CUBLASLT_ORDER_ROW) != turned ? Layout::row_major : Layout::column_major,
               x.get<Size>(CUBLASLT_MATRIX_LAYOUT_LD),
               x.get<int>(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT),
               x.get<Size>(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)};
    is_plain = (order == CUBLASLT_ORDER_COL || order == CUBLASLT_ORDER_ROW) && op >= CUBLAS_OP_N &&
               op <= CUBLAS_OP_C && x.get<int>(layout_batch_mode) == 0 && operand.batch_stride >= 0;
  }
};

/// Whether an operation is the plain one, apart from its epilogue.
bool is_plain_operation(const Attributes& operation) {
  constexpr std::array<int, 6> scales{
      CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER,
      CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER,
      CUBLASLT_MATMUL_DESC_AMAX_D_POINTER,  output_scale_pointer};
  const int pointers = operation.get<int>(CUBLASLT_MATMUL_DESC_POINTER_MODE, -1);
  return (pointers == CUBLASLT_POINTER_MODE_HOST || pointers == CUBLASLT_POINTER_MODE_DEVICE) &&
         operation.get<int>(CUBLASLT_MATMUL_DESC_TRANSC) == CUBLAS_OP_N &&
         operation.get<int>(CUBLASLT_MATMUL_DESC_FILL_MODE, CUBLAS_FILL_MODE_FULL) == CUBLAS_FILL_MODE_FULL &&
         std::ranges::none_of(scales, [&](int scale) { return operation.get<std::uintptr_t>(scale) != 0; });
}

/// Returns whether the epilogue is nothing, or a bias of the result's type.
bool take_epilogue(const Attributes& operation, const LtMatrix& d, ForeignProduct& product) {
  const int epilogue = operation.get<int>(CUBLASLT_MATMUL_DESC_EPILOGUE, -1);
  if (epilogue != CUBLASLT_EPILOGUE_BIAS) return epilogue == CUBLASLT_EPILOGUE_DEFAULT;
  const int type = operation.get<int>(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, -1);
  product.bias = operation.get<const void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER);
  product.bias_stride = operation.get<Size>(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE);
  return (type == -1 || type == d.type) && product.bias != nullptr &&
         d.operand.layout == Layout::column_major;
}

/// Without an algorithm cuBLASLt chooses one itself.
void describe_reduction(GpuCall& call, const cublasLtMatmulAlgo_t* algorithm) {
  static constinit Routine getter{"cublasLtMatmulAlgoConfigGetAttribute"};
  const Attributes choices{getter, call.caller, algorithm};
  const int scheme = choices.get<int>(CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, -1);
  call.may_round_partial_sums =
      scheme != CUBLASLT_REDUCTION_SCHEME_NONE && scheme != CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
  call.stated_partial_sums = std::max(choices.get<int>(CUBLASLT_ALGO_CONFIG_SPLITK_NUM), 1);
}

void describe_matmul(GpuCall& call, const Attributes& operation, const LtMatrix& a, const LtMatrix& b,
                     const LtMatrix& c, const LtMatrix& d) {
  const GemmOperand& result = d.operand;
  call.label = {call.label.routine, result.rows, result.cols, a.operand.cols, result.batches};
  choose_precision(
      call, {a.type, b.type, d.type, operation.get(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, CUBLAS_COMPUTE_32I)});
  if (!call.product) return;

  ForeignProduct& product = *call.product;
  const auto fits = [&](const LtMatrix& x) { return x.is_plain && x.operand.batches == result.batches; };
  const int scale_type = product.result == Storage::f64 ? CUDA_R_64F : CUDA_R_32F;
  if (!fits(a) || !fits(b) || !fits(c) || !fits(d) || c.type != d.type || !is_plain_operation(operation) ||
      operation.get<int>(CUBLASLT_MATMUL_DESC_SCALE_TYPE, -1) != scale_type ||
      !take_epilogue(operation, d, product)) {
    call.product.reset();
    return;
  }
  product.call.a = a.operand;
  product.call.b = b.operand;
  product.call.c = result;
  const GemmOperand& old = c.operand;
  if (old.data != result.data || old.layout != result.layout || old.leading != result.leading ||
      (result.batches > 1 && old.batch_stride != result.batch_stride)) {
    product.old = old;
  }
  call.scalars_on_device =
      operation.get<int>(CUBLASLT_MATMUL_DESC_POINTER_MODE) == CUBLASLT_POINTER_MODE_DEVICE;
}

}  // namespace
}  // namespace checkmat::detail::preload

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t workspace_bytes,
                              cudaStream_t stream) {
  namespace preload = checkmat::detail::preload;
  static constinit preload::Routine routine{"cublasLtMatmul"};
  static constinit preload::Routine getter{"cublasLtMatmulDescGetAttribute"};
  const void* const caller = __builtin_return_address(0);
  const auto describe = [&](preload::GpuCall& call) {
    const preload::Attributes operation{getter, caller, descriptor};
    call.stream = stream;
    call.alpha = alpha;
    call.beta = beta;
    preload::describe_reduction(call, algorithm);
    preload::describe_matmul(call, operation,
                             {caller, a_layout, a, operation.get<int>(CUBLASLT_MATMUL_DESC_TRANSA)},
                             {caller, b_layout, b, operation.get<int>(CUBLASLT_MATMUL_DESC_TRANSB)},
                             {caller, c_layout != nullptr ? c_layout : d_layout, c}, {caller, d_layout, d});
  };
  return preload::intercept(routine, caller, describe, handle, descriptor, alpha, a, a_layout, b, b_layout,
                            beta, c, c_layout, d, d_layout, algorithm, workspace, workspace_bytes, stream);
}
