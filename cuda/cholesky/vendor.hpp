#pragma once

#include <array>
#include <cstddef>

#include <checkmat/core/types.hpp>

#include "cublas_call.hpp"
#include "handles.hpp"

namespace checkmat::detail {

/// c = −a·bᵀ, for an a of m × k and a b of n × k that lie in one panel.
template <Real T>
struct PanelProduct {
  Size m;
  Size n;
  Size k;
  const T* a;  ///< b is its first rows
  Size leading;
  T* c;
  Size c_leading;
};

/// Streams that branch off the context's and join it again, so that products too small to fill the GPU run
/// side by side. Each has its own cuBLAS workspace, which keeps results repeatable.
class VendorStreams {
 public:
  static constexpr std::size_t count = 4;
  static constexpr Size workspace_bytes = Size{1} << 20;  ///< of each

  VendorStreams(cudaStream_t main, std::byte* workspace);

  /// Runs after all that the context's stream has been given.
  template <Real T>
  void multiply(const PanelProduct<T>& product);

  /// The context's stream waits for the products so far.
  void join();

 private:
  cudaStream_t main_;
  std::byte* workspace_;
  CublasHandle handle_ = make_cublas_handle();
  EventHandle event_ = make_event();
  std::array<StreamHandle, count> streams_;
  CublasTypes types_;
  std::size_t started_ = 0;  ///< since the last join
};

}  // namespace checkmat::detail
