// cuDSS with its threading layer, and otherwise its defaults.

#include "cholesky/solver.hpp"
#include "peers/shared_library.hpp"

#ifdef CHECKMAT_WITH_CUDSS

#include <array>
#include <cstdint>
#include <filesystem>

#include <cudss.h>

#include <checkmat/backend/transfer.hpp>

#include "contest.hpp"

namespace checkmat::bench {
namespace {

void require(cudssStatus_t status, std::source_location where = std::source_location::current()) {
  if (status != CUDSS_STATUS_SUCCESS) fail("cuDSS gave status " + std::to_string(status), where);
}

const SharedLibrary& library() {
  static const SharedLibrary loaded{"libcudss.so.0"};
  return loaded;
}

#define CHECKMAT_CUDSS(function) CHECKMAT_FIND(library(), function)

/// Its interface changes between minor versions.
void require_version() {
  int minor = 0;
  require(CHECKMAT_CUDSS(cudssGetProperty)(MINOR_VERSION, &minor));
  if (minor != CUDSS_VERSION_MINOR) {
    throw MissingPeer{"libcudss has minor version " + std::to_string(minor) + ", and its header had " +
                      std::to_string(CUDSS_VERSION_MINOR)};
  }
}

/// The path of the threading layer, which lies beside the library.
std::string threading_layer() {
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(CHECKMAT_CUDSS(cudssCreate)), &found);
  const auto path = std::filesystem::path{found.dli_fname}.replace_filename("libcudss_mtlayer_gomp.so.0");
  if (!std::filesystem::exists(path)) throw MissingPeer{path.string() + " is missing"};
  return path;
}

void destroy_handle(cudssHandle_t handle) { CHECKMAT_CUDSS(cudssDestroy)(handle); }
void destroy_config(cudssConfig_t config) { CHECKMAT_CUDSS(cudssConfigDestroy)(config); }
void destroy_matrix(cudssMatrix_t matrix) { CHECKMAT_CUDSS(cudssMatrixDestroy)(matrix); }

using Matrix = Owned<cudssMatrix_t, destroy_matrix>;

Matrix describe(const CsrView<double, std::int32_t, Device>& a) {
  cudssMatrix_t matrix = nullptr;
  require(CHECKMAT_CUDSS(cudssMatrixCreateCsr)(
      &matrix, a.rows, a.cols, a.columns.size(), const_cast<std::int32_t*>(a.offsets.data()), nullptr,
      const_cast<Index*>(a.columns.data()), const_cast<double*>(a.values.data()), CUDA_R_32I, CUDA_R_64F,
      CUDSS_MTYPE_SPD, CUDSS_MVIEW_FULL, CUDSS_BASE_ZERO));
  return Matrix{matrix};
}

Matrix describe(DeviceVector& vector) {
  cudssMatrix_t matrix = nullptr;
  require(CHECKMAT_CUDSS(cudssMatrixCreateDn)(&matrix, vector.size(), 1, vector.size(), vector.data(),
                                              CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
  return Matrix{matrix};
}

class Cudss : public DirectSolver {
 public:
  explicit Cudss(const std::string& threading_layer) : DirectSolver{"cudss"} {
    cudssHandle_t handle = nullptr;
    require(CHECKMAT_CUDSS(cudssCreate)(&handle));
    handle_.reset(handle);
    require(CHECKMAT_CUDSS(cudssSetStream)(handle, stream_.get()));
    require(CHECKMAT_CUDSS(cudssSetThreadingLayer)(handle, threading_layer.c_str()));
    cudssConfig_t config = nullptr;
    require(CHECKMAT_CUDSS(cudssConfigCreate)(&config));
    config_.reset(config);
  }

  double analyse(const Problem& problem, const std::vector<double>& b) override {
    data_.reset();
    b_ = upload(gpu_, b);
    x_ = upload(gpu_, std::vector<double>(b.size()));
    matrices_ = {describe(problem.on_device()), describe(x_), describe(b_)};
    cudssData_t data = nullptr;
    require(CHECKMAT_CUDSS(cudssDataCreate)(handle_.get(), &data));
    data_ = {data,
             [handle = handle_.get()](cudssData_t old) { CHECKMAT_CUDSS(cudssDataDestroy)(handle, old); }};
    return execute(CUDSS_PHASE_ANALYSIS);
  }

  double factor() override {
    const double ms = execute(CUDSS_PHASE_FACTORIZATION);
    verify(get<int>(CUDSS_DATA_INFO) == 0, name(), "the factorisation failed");
    return ms;
  }

  double solve() override { return execute(CUDSS_PHASE_SOLVE); }

  [[nodiscard]] std::vector<double> solution() const override { return download(gpu_, x_); }

  [[nodiscard]] CholeskyAnalysis analysis() const override {
    constexpr std::size_t peak_on_device = 1;
    const auto estimates = get<std::array<std::int64_t, 16>>(CUDSS_DATA_MEMORY_ESTIMATES);
    return {.factor_nonzeros = get<std::int64_t>(CUDSS_DATA_LU_NNZ),
            .workspace_bytes = static_cast<std::size_t>(estimates[peak_on_device])};
  }

 private:
  double execute(cudssPhase_t phase) {
    auto* const run = CHECKMAT_CUDSS(cudssExecute);
    return device_ms(stream_.get(), [&] {
      require(run(handle_.get(), phase, config_.get(), data_.get(), matrices_[0].get(), matrices_[1].get(),
                  matrices_[2].get()));
    });
  }

  template <std::regular T>
  [[nodiscard]] T get(cudssDataParam_t what) const {
    T value{};
    std::size_t written = 0;
    require(CHECKMAT_CUDSS(cudssDataGet)(handle_.get(), data_.get(), what, &value, sizeof(T), &written));
    return value;
  }

  Owned<cudaStream_t, cudaStreamDestroy> stream_ = make_stream();
  Cuda gpu_{stream_.get()};
  DeviceVector b_;
  DeviceVector x_;
  Owned<cudssHandle_t, destroy_handle> handle_;
  Owned<cudssConfig_t, destroy_config> config_;
  std::array<Matrix, 3> matrices_;  ///< A, x and b
  std::shared_ptr<cudssData> data_;
};

}  // namespace

std::unique_ptr<DirectSolver> make_cudss() {
  require_version();
  return std::make_unique<Cudss>(threading_layer());
}

}  // namespace checkmat::bench

#else

std::unique_ptr<checkmat::bench::DirectSolver> checkmat::bench::make_cudss() {
  throw MissingPeer{"this build found no cuDSS 0.7"};
}

#endif
