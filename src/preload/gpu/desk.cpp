#include "preload/gpu/desk.hpp"

#include <optional>

#include "preload/session.hpp"

namespace checkmat::detail::preload {

Capture Capture::of(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  Capture capture;
  detail::check(cudaStreamGetCaptureInfo(stream, &status, &capture.id, &capture.graph),
                "to look at the stream");
  if (status == cudaStreamCaptureStatusInvalidated) throw DeviceError{"the stream's capture has failed"};
  return status == cudaStreamCaptureStatusActive ? capture : Capture{};
}

Desk::Desk(cudaStream_t quiet, std::pmr::memory_resource* memory, CommonHandle& cublas, bool for_graphs)
    : runtime_{std::make_shared<CudaRuntime>(std::nullopt, quiet, memory)}, for_graphs_{for_graphs} {
  runtime_->attachments.blas = std::make_shared<Lanes>(*runtime_, &cublas);
  plan_ = ForeignPlan::of(make_gemm_plan(runtime_));
  account_ = &open_account(runtime_->settings.uuid, for_graphs);
}

bool Desk::serves(cudaStream_t stream, const Capture& capture) const {
  return runtime_->stream() == stream && for_graphs_ == static_cast<bool>(capture) &&
         capture_id_ == capture.id &&
         (stream != cudaStreamPerThread || thread_ == std::this_thread::get_id());
}

bool Desk::is_free_for(const Capture& capture) const {
  if (for_graphs_ != static_cast<bool>(capture)) return false;
  return for_graphs_ ? !in_graph_ : cudaEventQuery(done_.get()) == cudaSuccess;
}

void Desk::claim(cudaStream_t stream, const Capture& capture) {
  if (!serves(stream, capture)) {
    continues_ = false;
    if (capture) lend_to(capture.graph);
  }
  claimed_ = true;
  runtime_->move_to(stream);
  capture_id_ = capture.id;
  thread_ = std::this_thread::get_id();
}

/// CUDA says when the graph, and all that was made from it, is gone. Where it cannot, the desk is lent for
/// good.
void Desk::lend_to(cudaGraph_t graph) {
  in_graph_ = true;
  static constexpr cudaHostFn_t give_back = [](void* desk) { static_cast<Desk*>(desk)->in_graph_ = false; };
  cudaUserObject_t token = nullptr;
  if (cudaUserObjectCreate(&token, this, give_back, 1, cudaUserObjectNoDestructorSync) != cudaSuccess ||
      cudaGraphRetainUserObject(graph, token, 1, cudaGraphUserObjectMove) != cudaSuccess) {
    cudaGetLastError();
  }
}

void Desk::check(const ForeignProduct& product, Callback form, const ProductLabel& label) {
  Session& session = Session::get();
  cudaStream_t stream = runtime_->stream();
  // A new stream can have the address of one that was destroyed with work still pending.
  if (continues_) detail::check(cudaStreamWaitEvent(stream, done_.get()), "to wait for an event");
  const auto mark_done = [&] { continues_ = cudaEventRecord(done_.get(), stream) == cudaSuccess; };

  std::shared_ptr<Injector>& injector = runtime_->settings.injector;
  injector = for_graphs_ ? nullptr : session.draw_faults();
  cudaGetLastError();  // of this library's own runtime; a launch would take it for its own
  try {
    plan_->check_async(product, form, {account_->on_device, label, session.options().aborts});
  } catch (...) {
    mark_done();
    throw;
  }
  mark_done();
  account_->expect(label.flops());
  session.count_faults(injector);
  if (injector) read_accounts();
}

}  // namespace checkmat::detail::preload
