#pragma once

// The caller's own y = f(x). A checksum (programs/inspection.hpp) can only raise a suspicion, since f's
// rounding is unknown and f may not be quite linear. A fault is proved by f itself, when it does not repeat a
// result.

#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <checkmat/backend/detail/crew.hpp>
#include <checkmat/solvers/detail/linear_map.hpp>
#include <checkmat/solvers/detail/pcg_state.hpp>
#include <checkmat/solvers/detail/staged_programs.hpp>

#include "solvers/programs/inspection.hpp"

namespace checkmat::detail {

template <Backend B, Real T>
class CallableMap final : public LinearMap<T> {
 public:
  CallableMap(const B& context, Index rows, std::function<void(const T*, T*)> call,
              std::optional<double> repeatability)
      : rows_{rows},
        repeatability_{repeatability.value_or(detection_floor<T> / 10)},
        rounding_{greatest(128 * static_cast<double>(unit_roundoff<T>), repeatability.value_or(0) / 128)},
        call_{std::move(call)},
        crew_{vector_crew(context, rows)},
        w_{allocate<T>(context, rows)},
        c_{allocate<T>(context, rows)},
        again_{allocate<T>(context, rows)} {
    crew_.runtime().zero(c_.data(), c_.size_bytes());
  }

  [[nodiscard]] Index rows() const override { return rows_; }
  [[nodiscard]] const Settings& settings() const override { return crew_.settings(); }
  [[nodiscard]] std::size_t workspace_bytes() const override { return 3 * c_.size_bytes(); }

  /// f may change between solves.
  std::optional<Obstacle> prepare(FaultLog& /*log*/) override {
    probe_.reset();
    return std::nullopt;
  }

  Applied apply(const Application<T>& call) override {
    if (settings().checking && !probe_) {
      if (const Finding fault = take_probe()) return {.fault = fault};
    }
    call_(call.in, call.out);
    if (!settings().checking && call.strikes.count == 0) return {};
    const Inspection first =
        crew_.run(Inspect<T>{rows_, call.in, call.out, c_.data(), nullptr, call.strikes});
    if (!settings().checking) return {};
    if (first.x != call.in_digest) return {.fault = finding_for(Evidence::vector_digest)};
    if (first.c != probe_) return {.fault = lose_probe()};

    const bool suspicious = !passes(first);
    if (suspicious || call.decisive) {
      if (const Finding fault = disagreement(replay(call.in, call.out, call.strikes)))
        return {.fault = fault};
      if (suspicious) call.log->add_cleared();
    }
    return {.digest = first.y};
  }

  /// A fault that has come to stay repeats itself, but gives another answer to the probe.
  Finding confirm(const Strikes& strikes) override {
    if (!probe_) return {};
    crew_.enqueue(WriteProbe<T>{rows_, w_.data()});
    const Inspection found = replay(w_.data(), c_.data(), strikes);
    return found.c == probe_ ? disagreement(found) : lose_probe();
  }

  void scrub(std::vector<Finding>& /*damage*/) override {}

  void distrust() override {}

  void offer(std::vector<Target>& targets, int first_stage) override {
    targets.push_back({.site = Site::output, .hook = Hook::output, .length = rows_, .stage = first_stage});
    targets.push_back(memory_target(Site::checksum, c_.data(), rows_));
  }

 private:
  /// The gap is a random walk over the rows.
  [[nodiscard]] bool passes(const Inspection& found) const {
    const double allowed = rounding_ * std::sqrt(found.size()) * std::sqrt(found.total);
    return std::fabs(found.gap) <= allowed && is_finite(allowed);
  }

  [[nodiscard]] Finding disagreement(const Inspection& found) const {
    const auto difference = from_bits<double>(found.difference);
    const double allowed = repeatability_ * found.size() + 1024 * static_cast<double>(smallest_subnormal<T>);
    if (found.difference == 0 || difference < allowed) return {};
    return {.evidence = Evidence::callable, .gap = difference, .threshold = allowed};
  }

  /// Calls f(x) again, and compares it with y.
  Inspection compare(const T* x, const T* y, const Strikes& strikes) {
    call_(x, again_.data());
    return crew_.run(Inspect<T>{rows_, x, again_.data(), c_.data(), y, strikes});
  }

  /// A replay is a step of its own for the injector, so a transient fault does not strike it too.
  Inspection replay(const T* x, const T* y, const Strikes& strikes) {
    if (strikes.count > 0) crew_.enqueue(BeginStep{strikes});
    return compare(x, y, strikes);
  }

  Finding take_probe() {
    crew_.enqueue(WriteProbe<T>{rows_, w_.data()});
    call_(w_.data(), c_.data());
    const Inspection found = compare(w_.data(), c_.data(), {});
    const Finding fault = disagreement(found);
    if (!fault) probe_ = found.c;
    return fault;
  }

  Finding lose_probe() {
    probe_.reset();
    return {.evidence = Evidence::vector_digest, .site = Site::checksum};
  }

  Index rows_;
  double repeatability_;  ///< the share of Inspection::size() by which two results may differ
  double rounding_;       ///< and that which rounding may add to the gap, for each row
  std::function<void(const T*, T*)> call_;
  Crew<B> crew_;
  Buffer<T, typename B::Space> w_;
  Buffer<T, typename B::Space> c_;
  Buffer<T, typename B::Space> again_;
  std::optional<Digest> probe_;  ///< of c = f(w), once two calls have agreed on it
};

}  // namespace checkmat::detail
