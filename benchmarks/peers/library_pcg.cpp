#include "peers/library_pcg.hpp"

#include <utility>

#include <checkmat/backend/transfer.hpp>

namespace checkmat::bench {

LibraryPcg::LibraryPcg(const Vendor& vendor, const DeviceCsr<double>& a, cusparseSpMVAlg_t algorithm,
                       Mode mode, double* x)
    : vendor_{&vendor},
      n_{a.rows},
      x_{x},
      inverse_diagonal_{allocate<double>(vendor.gpu(), n_)},
      r_{allocate<double>(vendor.gpu(), n_)},
      z_{allocate<double>(vendor.gpu(), n_)},
      p_{allocate<double>(vendor.gpu(), n_)},
      q_{allocate<double>(vendor.gpu(), n_)},
      product_{vendor, a, algorithm, p_.data(), q_.data()} {
  check(invert_diagonal(vendor.stream(), a, inverse_diagonal_.data()));
  if (mode == Mode::graph) capture_graph();
}

LibraryPcg::Ending LibraryPcg::solve(const double* b, double rtol, Size max_iterations) {
  PcgScalars scalars = start(b, rtol);
  Size iterations = 0;
  if (graph_) {
    *pinned_scalars_ = scalars;
    check(cudaMemcpyAsync(device_scalars_.data(), pinned_scalars_.get(), sizeof(PcgScalars),
                          cudaMemcpyHostToDevice, vendor_->stream()));
    for (; !scalars.converged && iterations < max_iterations; iterations += graph_length) {
      check(cudaGraphLaunch(graph_.get(), vendor_->stream()));
      check(cudaStreamSynchronize(vendor_->stream()));
      scalars = *pinned_scalars_;
    }
  } else {
    for (; !scalars.converged && iterations < max_iterations; ++iterations)
      iterate_with_host_scalars(scalars);
  }
  check(cudaStreamSynchronize(vendor_->stream()));
  return {.iterations = iterations, .converged = scalars.converged};
}

// r = b − Ax and p = M⁻¹r
PcgScalars LibraryPcg::start(const double* b, double rtol) {
  const double minus_one = -1;
  product_.multiply(x_, q_.data());
  check(cublasDcopy(vendor_->blas(), n_, b, 1, r_.data(), 1));
  axpy(&minus_one, q_.data(), r_.data());
  check(precondition(vendor_->stream(), n_, inverse_diagonal_.data(), r_.data(), p_.data()));

  PcgScalars s;
  dot(b, b, &s.target);
  dot(r_.data(), r_.data(), &s.rr);
  dot(r_.data(), p_.data(), &s.rz);
  s.target *= rtol * rtol;
  s.converged = s.rr <= s.target;
  return s;
}

void LibraryPcg::iterate_with_host_scalars(PcgScalars& s) {
  product_.multiply(p_.data(), q_.data());
  dot(p_.data(), q_.data(), &s.pq);
  s.alpha = s.rz / s.pq;
  s.minus_alpha = -s.alpha;
  axpy(&s.alpha, p_.data(), x_);
  axpy(&s.minus_alpha, q_.data(), r_.data());
  dot(r_.data(), r_.data(), &s.rr);
  s.converged = s.rr <= s.target;
  if (s.converged) return;
  check(precondition(vendor_->stream(), n_, inverse_diagonal_.data(), r_.data(), z_.data()));
  dot(r_.data(), z_.data(), &s.next_rz);
  s.beta = s.next_rz / s.rz;
  s.rz = s.next_rz;
  axpy(&s.beta, p_.data(), z_.data());
  std::swap(p_, z_);
}

void LibraryPcg::iterate_with_device_scalars() {
  PcgScalars* const s = device_scalars_.data();
  product_.multiply(p_.data(), q_.data());
  dot(p_.data(), q_.data(), &s->pq);
  check(update_alpha(vendor_->stream(), s));
  axpy(&s->alpha, p_.data(), x_);
  axpy(&s->minus_alpha, q_.data(), r_.data());
  dot(r_.data(), r_.data(), &s->rr);
  check(precondition(vendor_->stream(), n_, inverse_diagonal_.data(), r_.data(), z_.data()));
  dot(r_.data(), z_.data(), &s->next_rz);
  check(update_beta(vendor_->stream(), s));
  axpy(&s->beta, p_.data(), z_.data());
  std::swap(p_, z_);
}

void LibraryPcg::capture_graph() {
  device_scalars_ = allocate<PcgScalars>(vendor_->gpu(), 1);
  void* pinned = nullptr;
  check(cudaMallocHost(&pinned, sizeof(PcgScalars)));
  pinned_scalars_.reset(static_cast<PcgScalars*>(pinned));

  // cuSPARSE stays in host mode: its α = 1 and β = 0 are constants, which the graph may freeze.
  cudaStream_t stream = vendor_->stream();
  check(cublasSetPointerMode(vendor_->blas(), CUBLAS_POINTER_MODE_DEVICE));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  for (Size k = 0; k < graph_length; ++k) iterate_with_device_scalars();
  check(cudaMemcpyAsync(pinned, device_scalars_.data(), sizeof(PcgScalars), cudaMemcpyDeviceToHost, stream));
  cudaGraph_t captured = nullptr;
  check(cudaStreamEndCapture(stream, &captured));
  const Owned<cudaGraph_t, cudaGraphDestroy> graph{captured};
  check(cublasSetPointerMode(vendor_->blas(), CUBLAS_POINTER_MODE_HOST));

  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph.get(), 0));
  graph_.reset(executable);
}

void LibraryPcg::dot(const double* u, const double* v, double* result) const {
  check(cublasDdot(vendor_->blas(), n_, u, 1, v, 1, result));
}

void LibraryPcg::axpy(const double* factor, const double* u, double* v) const {
  check(cublasDaxpy(vendor_->blas(), n_, factor, u, 1, v, 1));
}

}  // namespace checkmat::bench
