#include "preload/gpu/calls.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstring>
#include <functional>
#include <limits>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include <dlfcn.h>

#include <checkmat/core/half.hpp>

#include "preload/child.hpp"

namespace checkmat::test {
namespace {

constexpr std::size_t lt_workspace_bytes = std::size_t{64} << 20;

void with_type(cudaDataType type, const std::invocable<float> auto& body) {
  if (type == CUDA_R_64F) return body(double{});
  if (type == CUDA_R_32F) return body(float{});
  return type == CUDA_R_16F ? body(Half{}) : body(BFloat16{});
}

}  // namespace

/// A batch of matrices on the device.
struct GpuMatrix {  // NOLINT(misc-use-internal-linkage): GpuCaller::State has some
  cudaDataType type;
  int rows;
  int cols;
  bool by_rows;
  int leading;
  long long stride = static_cast<long long>(leading) * (by_rows ? rows : cols);
  std::size_t elements = 0;
  std::size_t bytes = 0;
  std::shared_ptr<void> memory{};

  GpuMatrix(cudaDataType t, int r, int c, bool row_major, const GpuForm& form,
            const std::function<double(int, int)>& element)
      : type{t}, rows{r}, cols{c}, by_rows{row_major}, leading{(row_major ? c : r) + form.padding} {
    with_type(type, [&]<class T>(T) {
      std::vector<T> values(static_cast<std::size_t>(stride * form.batches));
      for (long long at = 0; at < std::ssize(values); ++at) {
        const auto along = static_cast<int>(at % leading);
        const auto across = static_cast<int>(at / leading);
        values[static_cast<std::size_t>(at)] =
            T(static_cast<Scalar<T>>(by_rows ? element(across, along) : element(along, across)));
      }
      elements = values.size();
      bytes = elements * sizeof(T);
      void* data = nullptr;
      must(cudaMalloc(&data, bytes));
      memory.reset(data, cudaFree);
      must(cudaMemcpyAsync(data, values.data(), bytes, cudaMemcpyHostToDevice, cudaStreamPerThread));
      must(cudaStreamSynchronize(cudaStreamPerThread));
    });
  }

  [[nodiscard]] void* data() const { return memory.get(); }

  [[nodiscard]] std::shared_ptr<cublasLtMatrixLayoutOpaque_t> layout(int batches,
                                                                     bool repeats = false) const {
    cublasLtMatrixLayout_t made = nullptr;
    cublasLtMatrixLayoutCreate(&made, type, static_cast<std::uint64_t>(rows),
                               static_cast<std::uint64_t>(cols), leading);
    const int order = by_rows ? CUBLASLT_ORDER_ROW : CUBLASLT_ORDER_COL;
    const long long offset = repeats ? 0 : stride;
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof(order));
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batches, sizeof(batches));
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &offset,
                                     sizeof(offset));
    return {made, cublasLtMatrixLayoutDestroy};
  }
};

namespace {

/// Normal data is costly to draw, so its lines are windows on one long sequence.
double element_of(const GpuForm& form, int side, int line, int l) {
  static const std::vector<double> sequence = [] {
    std::vector<double> numbers(65521);
    for (int k = 0; double& number : numbers) number = detail::FamilyOperands{.depth = 1}.a(k++, 0);
    return numbers;
  }();
  if (form.family == detail::Family::normal || side > 1)
    return sequence[(detail::scramble(static_cast<std::uint64_t>(4LL * line + side)) +
                     static_cast<std::uint64_t>(l)) %
                    sequence.size()];
  const detail::FamilyOperands family{form.family, form.k, 1, form.input == CUDA_R_16F ? 1.0 / 6 : 1};
  return side == 0 ? family.a(line, l) : family.b(l, line);
}

GpuMatrix operand_of(const GpuForm& f, int side) {
  const bool lines_are_rows = side == 0 ? !f.turn_a : f.turn_b;
  const int lines = side == 0 ? f.m : f.n;
  return {
      f.input, lines_are_rows ? lines : f.k, lines_are_rows ? f.k : lines, f.by_rows, f, [&](int i, int j) {
        return lines_are_rows ? element_of(f, side, i, j) : element_of(f, side, j, i);
      }};
}

/// Of about the size of the product.
GpuMatrix addend_of(const GpuForm& f, int side, int cols) {
  return {f.result, f.m,
          cols,     f.by_rows && cols > 1,
          f,        [&](int i, int j) { return std::sqrt(f.k + 1) * element_of(f, side, j, i); }};
}

cublasStatus_t invoke_entry(bool preloaded, const char* name, std::semiregular auto... arguments) {
  const bool lt = std::string_view{name} == "cublasLtMatmul";
  void* const entry =
      preloaded ? dlsym(RTLD_DEFAULT, name) : vendors_own(name, lt ? "cublasLtCreate" : "cublasCreate_v2");
  return reinterpret_cast<cublasStatus_t (*)(decltype(arguments)...)>(entry)(arguments...);
}

}  // namespace

void must(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error{cudaGetErrorName(error)};
}

std::string GpuForm::text() const {
  std::ostringstream out;
  out << "entry " << static_cast<int>(entry) << ", types " << input << ' ' << result << ' ' << compute
      << ", math " << math << ", algorithm " << algorithm << ", " << batches << " of " << m << " x " << n
      << " x " << k << ", padding " << padding << ", turned " << turn_a << turn_b << ", beta " << beta
      << ", by rows " << by_rows << ", apart " << c_apart << ", epilogue " << epilogue << ", family "
      << static_cast<int>(family);
  return out.str();
}

struct GpuCaller::State {
  const GpuForm& f;
  cudaDataType scale_type = f.input == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F;
  GpuMatrix a = operand_of(f, 0);
  GpuMatrix b = operand_of(f, 1);
  GpuMatrix c = addend_of(f, 2, f.n);
  GpuMatrix d = addend_of(f, 2, f.n);
  GpuMatrix bias = addend_of(f, 3, 1);
  GpuMatrix scalars{scale_type, 2, 1, false, {}, [this](int i, int) { return i == 0 ? f.alpha : f.beta; }};
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> a_layout = a.layout(f.batches, f.repeats_a);
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> b_layout = b.layout(f.batches);
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> d_layout = d.layout(f.batches);
  cublasHandle_t handle = nullptr;
  cublasLtMatmulDesc_t operation = nullptr;
  void* workspace = nullptr;

  /// A handle of cuBLAS serves cuBLASLt too.
  [[nodiscard]] cublasLtHandle_t lt() const { return reinterpret_cast<cublasLtHandle_t>(handle); }
};

GpuCaller::GpuCaller(const GpuForm& wanted) : form{wanted}, state_{new State{form}} {
  State& s = *state_;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  must(cudaMalloc(&s.workspace, lt_workspace_bytes));
  cublasCreate(&s.handle);
  cublasSetStream(s.handle, stream);
  cublasSetWorkspace(s.handle, s.workspace, lt_workspace_bytes);
  cublasSetMathMode(s.handle, form.math);
  cublasSetPointerMode(s.handle,
                       form.scalars_on_device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
  cublasLtMatmulDescCreate(&s.operation, form.compute, s.scale_type);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    cublasLtMatmulDescSetAttribute(s.operation, attribute, static_cast<const void*>(&value), sizeof(value));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, form.turn_a ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_TRANSB, form.turn_b ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_POINTER_MODE,
      form.scalars_on_device ? CUBLASLT_POINTER_MODE_DEVICE : CUBLASLT_POINTER_MODE_HOST);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, form.epilogue);
  if (form.epilogue != CUBLASLT_EPILOGUE_BIAS) return;
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, s.bias.data());
  set(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, form.batches > 1 && !form.repeats_a ? s.bias.stride : 0LL);
}

GpuCaller::~GpuCaller() {
  cublasLtMatmulDescDestroy(state_->operation);
  cublasDestroy(state_->handle);
  cudaFree(state_->workspace);
  cudaStreamDestroy(stream);
}

cublasStatus_t GpuCaller::call(bool preloaded) {
  const State& s = *state_;
  const GpuForm& f = form;
  must(f.c_apart ? cudaMemsetAsync(s.d.data(), 0, s.d.bytes, stream)
                 : cudaMemcpyAsync(s.d.data(), s.c.data(), s.d.bytes, cudaMemcpyDeviceToDevice, stream));
  const bool f64 = f.input == CUDA_R_64F;
  const std::array doubles{f.alpha, f.beta};
  const std::array singles{static_cast<float>(f.alpha), static_cast<float>(f.beta)};
  const void* const on_host = f64 ? static_cast<const void*>(doubles.data()) : singles.data();
  const auto* const alpha = static_cast<const std::byte*>(f.scalars_on_device ? s.scalars.data() : on_host);
  const std::byte* const beta = alpha + (f64 ? 8 : 4);
  const long long a_stride = f.repeats_a ? 0 : s.a.stride;
  const auto gemm = [&]<std::integral Int>(const char* name, Int m, auto... rest) {
    return invoke_entry(preloaded, name, s.handle, f.turn_a ? CUBLAS_OP_T : CUBLAS_OP_N,
                        f.turn_b ? CUBLAS_OP_T : CUBLAS_OP_N, m, Int{f.n}, Int{f.k}, alpha, s.a.data(),
                        rest...);
  };
  switch (f.entry) {
    case Entry::typed:
      return gemm(f64 ? "cublasDgemm_v2" : "cublasSgemm_v2", f.m, s.a.leading, s.b.data(), s.b.leading, beta,
                  s.d.data(), s.d.leading);
    case Entry::typed_64:
      return gemm(f64 ? "cublasDgemm_v2_64" : "cublasSgemm_v2_64", Size{f.m}, Size{s.a.leading}, s.b.data(),
                  Size{s.b.leading}, beta, s.d.data(), Size{s.d.leading});
    case Entry::strided:
      return gemm(f64 ? "cublasDgemmStridedBatched" : "cublasSgemmStridedBatched", f.m, s.a.leading, a_stride,
                  s.b.data(), s.b.leading, s.b.stride, beta, s.d.data(), s.d.leading, s.d.stride, f.batches);
    case Entry::ex:
      return gemm("cublasGemmEx", f.m, f.input, s.a.leading, s.b.data(), f.input, s.b.leading, beta,
                  s.d.data(), f.result, s.d.leading, f.compute, f.algorithm);
    case Entry::strided_ex:
      return gemm("cublasGemmStridedBatchedEx", f.m, f.input, s.a.leading, a_stride, s.b.data(), f.input,
                  s.b.leading, s.b.stride, beta, s.d.data(), f.result, s.d.leading, s.d.stride, f.batches,
                  f.compute, f.algorithm);
    default:
      return invoke_entry(preloaded, "cublasLtMatmul", s.lt(), s.operation, alpha, s.a.data(),
                          s.a_layout.get(), s.b.data(), s.b_layout.get(), beta,
                          f.c_apart ? s.c.data() : s.d.data(), s.d_layout.get(), s.d.data(), s.d_layout.get(),
                          lt_algorithm, s.workspace, lt_workspace_bytes, stream);
  }
}

std::vector<double> GpuCaller::output() const {
  std::vector<double> numbers;
  with_type(form.result, [&]<class T>(T) {
    std::vector<T> values(state_->d.elements);
    must(cudaMemcpyAsync(values.data(), state_->d.data(), state_->d.bytes, cudaMemcpyDeviceToHost, stream));
    must(cudaStreamSynchronize(stream));
    for (const T value : values) numbers.push_back(static_cast<Scalar<T>>(value));
  });
  return numbers;
}

std::optional<double> GpuCaller::difference() {
  const cublasStatus_t status = call(false);
  const std::vector<double> plain = output();
  if (call(true) != status) throw std::runtime_error{"the status differs"};
  const std::vector<double> checked = output();
  if (std::memcmp(plain.data(), checked.data(), plain.size() * sizeof(double)) == 0)
    return status == CUBLAS_STATUS_SUCCESS ? std::optional{0.0} : std::nullopt;
  double squares = 0;
  double largest = std::numeric_limits<double>::min();
  for (std::size_t i = 0; i < plain.size(); ++i) {
    squares += plain[i] * plain[i];
    const double gap = std::fabs(plain[i] - checked[i]);
    largest = std::isnan(gap) ? INFINITY : std::max(largest, gap);
  }
  return largest / std::sqrt(squares / static_cast<double>(plain.size()));
}

std::vector<cublasLtMatmulAlgo_t> GpuCaller::splitting(int parts, cublasLtReductionScheme_t scheme) const {
  const State& s = *state_;
  std::array<int, 100> ids{};
  int count = 0;
  cublasLtMatmulAlgoGetIds(s.lt(), form.compute, s.scale_type, form.input, form.input, form.result,
                           form.result, std::ssize(ids), ids.data(), &count);
  std::vector<cublasLtMatmulAlgo_t> able;
  for (const int id : std::span{ids}.first(static_cast<std::size_t>(count))) {
    cublasLtMatmulAlgo_t x{};
    cublasLtMatmulAlgoInit(s.lt(), form.compute, s.scale_type, form.input, form.input, form.result,
                           form.result, id, &x);
    cublasLtMatmulAlgoConfigSetAttribute(&x, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &parts, sizeof(parts));
    cublasLtMatmulAlgoConfigSetAttribute(&x, CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, &scheme, sizeof(scheme));
    for (const auto& [offer, choice] : {std::pair{CUBLASLT_ALGO_CAP_TILE_IDS, CUBLASLT_ALGO_CONFIG_TILE_ID},
                                        {CUBLASLT_ALGO_CAP_STAGES_IDS, CUBLASLT_ALGO_CONFIG_STAGES_ID}}) {
      std::array<int, 1024> offered{};
      std::size_t bytes = 0;
      cublasLtMatmulAlgoCapGetAttribute(&x, offer, offered.data(), sizeof(offered), &bytes);
      cublasLtMatmulAlgoConfigSetAttribute(&x, choice, offered.data(), sizeof(int));
    }
    cublasLtMatmulHeuristicResult_t verdict{};
    if (cublasLtMatmulAlgoCheck(s.lt(), s.operation, s.a_layout.get(), s.b_layout.get(), s.d_layout.get(),
                                s.d_layout.get(), &x, &verdict) == CUBLAS_STATUS_SUCCESS &&
        verdict.workspaceSize <= lt_workspace_bytes) {
      able.push_back(x);
    }
  }
  return able;
}

}  // namespace checkmat::test
