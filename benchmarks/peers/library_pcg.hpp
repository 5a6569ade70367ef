#pragma once

#include <cstddef>
#include <cstdint>

#include "peers/cusparse_product.hpp"
#include "peers/pcg_kernels.hpp"

namespace checkmat::bench {

/// Jacobi-PCG as a careful user of cuSPARSE and cuBLAS writes it, with a convergence test in every iteration.
/// Beside the product it makes 17 passes over a vector: ‖r‖ comes from a dot product rather than the slower
/// nrm2, and p = z + βp is one axpy into z, after which the two trade places.
class LibraryPcg {
 public:
  enum class Mode : std::uint8_t {
    loop,   ///< scalars on the host
    graph,  ///< scalars on the device, and `graph_length` iterations in one CUDA graph
  };

  /// Even, so that p and z are back in their places after each launch.
  static constexpr Size graph_length = 20;

  struct Ending {
    Size iterations = 0;  ///< those that ran: a graph goes on to its end after convergence
    bool converged = false;
  };

  /// Solves for the device vector x, which a graph must know beforehand.
  LibraryPcg(const Vendor& vendor, const DeviceCsr<double>& a, cusparseSpMVAlg_t algorithm, Mode mode,
             double* x);

  /// Starts from what x holds, and stops when the recurrence has ‖r‖ ≤ rtol·‖b‖. Blocks.
  [[nodiscard]] Ending solve(const double* b, double rtol, Size max_iterations);

  [[nodiscard]] std::size_t workspace_bytes() const {
    return 5 * r_.size_bytes() + product_.workspace_bytes();
  }

 private:
  [[nodiscard]] PcgScalars start(const double* b, double rtol);
  void iterate_with_host_scalars(PcgScalars& s);
  void iterate_with_device_scalars();
  void capture_graph();

  void dot(const double* u, const double* v, double* result) const;
  void axpy(const double* factor, const double* u, double* v) const;

  const Vendor* vendor_;
  Index n_;
  double* x_;
  DeviceVector inverse_diagonal_, r_, z_, p_, q_;
  CusparseProduct<double> product_;
  Buffer<PcgScalars, Device> device_scalars_;
  Owned<PcgScalars*, cudaFreeHost> pinned_scalars_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
};

}  // namespace checkmat::bench
