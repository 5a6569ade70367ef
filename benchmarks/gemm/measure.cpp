#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <checkmat/check/injector.hpp>
#include <checkmat/ops/gemm.hpp>

#include "cases.hpp"
#include "gemm/operands.hpp"
#include "peers/cublas_gemm.hpp"

namespace checkmat::bench {
namespace {

/// checkmat's product, on a context of its own. Each sample is one call on an idle stream.
class CheckedProduct {
 public:
  /// With a `fault`, an injector corrupts each product: a whole tile, or the last bit of one element, which
  /// is below the floor.
  CheckedProduct(cudaStream_t stream, const Operands& operands, std::optional<FaultKind> fault)
      : operands_{&operands},
        gpu_{stream},
        gemm_{gpu_, operands.product().precision.options},
        expected_{fault == FaultKind::tile ? Status::corrected : Status::clean} {
    if (!fault) return;
    gpu_.set_injector(std::make_shared<Injector>(
        FaultOptions{.kind = *fault, .site = Site::compute, .element = operands.bad_tile(), .bit = 0}));
  }

  [[nodiscard]] Entrant async(const std::string& name) {
    return {.timing = {.name = name}, .run = [this] { return sample(false); }};
  }

  [[nodiscard]] Entrant blocking(const std::string& name) {
    return {.timing = {.name = name}, .run = [this] { return sample(true); }};
  }

  [[nodiscard]] const Gemm<Cuda>& plan() const { return gemm_; }
  [[nodiscard]] Size suspicions_cleared() const { return suspicions_cleared_; }

 private:
  double sample(bool blocks) {
    Report report;
    std::optional<PendingReport> pending;
    const double ms = with_element(operands_->c().storage, [&]<Element T>(T) {
      const auto alpha = static_cast<Scalar<T>>(operands_->product().alpha);
      const auto beta = static_cast<Scalar<T>>(operands_->product().beta);
      const auto a = operands_->a().view<T>();
      const auto b = operands_->b().view<T>();
      const auto c = operands_->c().view<T>();
      return device_ms(gpu_.stream(), [&] {
        if (blocks) {
          report = gemm_.multiply(alpha, a, b, beta, c);
        } else {
          pending = gemm_.multiply_async(alpha, a, b, beta, c);
        }
      });
    });
    if (pending) report = pending->get();
    verify(report.status == expected_, blocks ? "blocking" : "checkmat",
           "the status is " + std::string{to_string(report.status)});
    suspicions_cleared_ = std::max(suspicions_cleared_, report.suspicions_cleared);
    return ms;
  }

  const Operands* operands_;
  Cuda gpu_;
  Gemm<Cuda> gemm_;
  Status expected_;
  Size suspicions_cleared_ = 0;
};

}  // namespace

GemmResult gemm_case(benchmark::State& state, const Vendor& vendor, const Product& product) {
  Operands operands{vendor.gpu(), product};
  CheckedProduct ours{vendor.stream(), operands,
                      product.bad_tile ? std::optional{FaultKind::tile} : std::nullopt};
  std::optional<CheckedProduct> fault_free;

  std::vector<Entrant> entrants{ours.async("checkmat"), ours.blocking("blocking")};
  if (product.bad_tile) {
    // A harmless fault, so that both sides pay for the injector's own kernel and transfers.
    fault_free.emplace(vendor.stream(), operands, FaultKind::bit);
    entrants.push_back(fault_free->async("fault-free"));
    entrants.push_back(fault_free->blocking("fault-free-blocking"));
  } else {
    const auto run = [&] { return device_ms(vendor.stream(), [&] { cublas_gemm(vendor, operands); }); };
    entrants.push_back({.timing = {.name = "cublas"}, .run = run});
  }

  for (const Entrant& entrant : entrants) {  // also the warm-up
    operands.reset_c();
    entrant.run();
    const Size wrong = operands.wrong_elements();
    verify(wrong == 0, entrant.timing.name, std::to_string(wrong) + " sampled elements of C are wrong");
  }

  const std::vector<Timing> timings = race(state, entrants);
  return {
      .benchmark = product.name(),
      .peer = timings[2].name,
      .async_ms = timings[0].ms,
      .blocking_ms = timings[1].ms,
      .peer_async_ms = timings[2].ms,
      .peer_blocking_ms = timings.back().ms,
      .workspace = static_cast<double>(ours.plan().workspace_bytes()) / static_cast<double>(operands.bytes()),
      .checksums = ours.plan().checksums(),
      .suspicions_cleared = ours.suspicions_cleared()};
}

}  // namespace checkmat::bench
