#include "peers/vendor.hpp"

#include <checkmat/backend/transfer.hpp>

namespace checkmat::bench {
namespace {

/// What cuBLAS recommends for Hopper. With a workspace of its own it allocates nothing inside a graph.
constexpr Size blas_workspace_bytes = Size{32} << 20;

}  // namespace

Vendor::Vendor(const Cuda& gpu) : gpu_{gpu}, blas_workspace_{allocate<std::byte>(gpu, blas_workspace_bytes)} {
  cublasHandle_t blas = nullptr;
  check(cublasCreate(&blas));
  blas_.reset(blas);
  check(cublasSetStream(blas, stream()));  // first, because it resets the workspace
  check(cublasSetWorkspace(blas, blas_workspace_.data(), blas_workspace_.size_bytes()));

  cusparseHandle_t sparse = nullptr;
  check(cusparseCreate(&sparse));
  sparse_.reset(sparse);
  check(cusparseSetStream(sparse, stream()));
}

}  // namespace checkmat::bench
