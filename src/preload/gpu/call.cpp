#include "preload/gpu/call.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <mutex>
#include <string>

#include "device_call.hpp"
#include "preload/gpu/office.hpp"
#include "preload/session.hpp"

namespace checkmat::detail::preload {
namespace {

/// While any stream of the process is being captured, CUDA forbids allocation to threads in the usual mode,
/// and ends the capture if one tries.
class RelaxedCapture {
 public:
  RelaxedCapture() { exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange(); }

  void in_callers_mode(Callback body) {
    exchange();
    body();
    exchange();
  }

 private:
  void exchange() { cudaThreadExchangeStreamCaptureMode(&other_); }

  cudaStreamCaptureMode other_ = cudaStreamCaptureModeRelaxed;
};

/// The vendor has refused the call, so nothing is left to check.
struct Refusal : std::exception {};

template <Real S>
void read_scalars(const GpuCall& call, GemmCall& into) {
  std::array<S, 2> values{};
  if (call.scalars_on_device) {
    const auto fetch = [&](S& to, const void* from) {
      check(cudaMemcpyAsync(&to, from, sizeof(S), cudaMemcpyDefault, call.stream), "to read alpha and beta");
    };
    fetch(values[0], call.alpha);
    fetch(values[1], call.beta);
    check(cudaStreamSynchronize(call.stream), "to read alpha and beta");
  } else {
    values = {*static_cast<const S*>(call.alpha), *static_cast<const S*>(call.beta)};
  }
  into.alpha = values[0];
  into.beta = values[1];
}

/// cuBLAS does not say into how many parts it splits the inner dimension. It splits to fill the GPU, so this
/// allows for 16 blocks on each multiprocessor, with at least 64 terms each.
int most_partial_sums(const ProductLabel& p, int multiprocessors) {
  const double tiles =
      static_cast<double>(divide_up(p.m, 128) * divide_up(p.n, 128)) * static_cast<double>(p.batches);
  const double useful = std::clamp(16.0 * multiprocessors / tiles, 4.0, 256.0);
  return static_cast<int>(std::min(useful, static_cast<double>(divide_up(p.k, 64))));
}

/// One call, from its arrival to its count.
class Passage {
 public:
  Passage(const GpuCall& call, Callback forward, const cublasStatus_t& status)
      : call_{call}, forward_{forward}, status_{status} {}

  void run() {
    std::optional<Fate> fate;
    try {
      capture_ = Capture::of(call_.stream);
      turn_ = Office::current().take_turn(call_.stream);
      fate = exemption();
      if (!fate) enqueue_checked();
    } catch (const Refusal&) {
      fate = Fate::invalid;
    } catch (const InvalidArgument&) {
      fate = Fate::invalid;
    } catch (const std::exception& error) {
      fate = Fate::no_resources;
      trouble_ = error.what();
    }
    if (fate) pass(*fate);
  }

 private:
  [[nodiscard]] std::optional<Fate> exemption() const {
    const ProductLabel& p = call_.label;
    if (!call_.product) return Fate::unsupported;
    if (call_.alpha == nullptr || call_.beta == nullptr) return Fate::invalid;
    if (const std::optional<Fate> fate = session_.exempts(p)) return fate;
    if (p.m == 0 || p.n == 0 || p.batches == 0) return Fate::clean;
    // Some of cuBLAS's routines then return at once, and leave C as it is whatever β says.
    if (p.k == 0) return Fate::unsupported;
    // The thresholds depend on α and β, and a graph would freeze them.
    if (call_.scalars_on_device && capture_) return Fate::unsupported;
    if (std::max({p.m, p.n, p.k}) > INT32_MAX) return Fate::unsupported;
    if (Office::current().has_ampere_arithmetic()) return std::nullopt;
    const bool plain = p.precision == Precision::f64 || p.precision == Precision::f16 ||
                       (p.precision == Precision::f32 && !call_.asks_for_tensor_cores);
    return plain ? std::nullopt : std::optional{Fate::unsupported};
  }

  void enqueue_checked() {
    Office& office = Office::current();
    ForeignProduct product = *call_.product;
    if (product.call.storage == Storage::f64) {
      read_scalars<double>(call_, product.call);
    } else {
      read_scalars<float>(call_, product.call);
    }
    product.leeway.reads_terms = product.call.alpha == 0;
    if (call_.may_round_partial_sums && bytes_of(product.result) == 2)
      product.leeway.partial_sums =
          std::max(most_partial_sums(call_.label, office.multiprocessors()), call_.stated_partial_sums);

    const auto form = [this] {
      make_call();
      if (status_ != CUBLAS_STATUS_SUCCESS) throw Refusal{};
    };
    office.reserve(call_.stream, capture_, call_.caller)->check(product, Callback{form}, call_.label);
  }

  void make_call() {
    made_ = true;
    relaxed_.in_callers_mode(forward_);
  }

  void pass(Fate fate) {
    if (!made_) make_call();
    if (status_ != CUBLAS_STATUS_SUCCESS) {
      session_.count(Fate::invalid, 0);
      return;
    }
    if (!trouble_.empty()) session_.warn(std::string{call_.label.routine} + " was not checked: " + trouble_);
    const double flops = call_.label.flops() * (call_.is_complex ? 4 : 1);
    try {
      if (capture_) {
        Office::current().count_each_launch(call_.stream, fate, flops);
        return;
      }
    } catch (const std::exception& error) {
      session_.warn(std::string{call_.label.routine} + " in a graph is counted only once: " + error.what());
    }
    session_.count(fate, flops);
  }

  const GpuCall& call_;
  Callback forward_;
  const cublasStatus_t& status_;
  Session& session_ = Session::get();
  RelaxedCapture relaxed_;
  Capture capture_;
  std::unique_lock<std::mutex> turn_;
  bool made_ = false;
  std::string trouble_;
};

}  // namespace

void run_on_gpu(const GpuCall& call, Callback forward, const cublasStatus_t& status) {
  Passage{call, forward, status}.run();
}

}  // namespace checkmat::detail::preload
