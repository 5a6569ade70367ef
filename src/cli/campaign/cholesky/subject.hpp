#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <checkmat/checkmat.hpp>

#include "cli/console.hpp"
#include "cli/device.hpp"
#include "system.hpp"

namespace checkmat::cli {

/// Factorisations take turns between two systems of one pattern. Otherwise what an earlier one left in memory
/// could stand in for work that a fault has skipped.
template <Real T>
using Systems = std::array<System<T>, 2>;

/// What the library said of a factor, and of one solve with it.
struct Answer {
  Status status = Status::unchecked;  ///< of both
  Outcome outcome = Outcome::converged;
  std::string message{};
  std::optional<double> logdet{};  ///< if it came from a factorisation that succeeded
  double factor_milliseconds = 0;  ///< 0 if the factor was there already
  double solve_milliseconds = 0;

  [[nodiscard]] bool ok() const { return status != Status::failed && outcome == Outcome::converged; }
};

/// The solver that a campaign strikes. It keeps track of what a fault may have left behind.
template <Backend B, Real T>
class CholeskySubject {
 public:
  CholeskySubject(const B& context, const Systems<T>& systems, const CholeskyOptions& options, bool checking)
      : context_{context},
        systems_{&systems},
        checking_{checking},
        cholesky_{context, systems[0].a().view(), options},
        values_{upload(context, systems[0].a().values), upload(context, systems[1].a().values)},
        b_{upload(context, systems[0].b()), upload(context, systems[1].b())},
        host_x_(systems[0].b().size(), std::numeric_limits<T>::quiet_NaN()),
        no_x_{upload(context, host_x_)},
        x_{allocate<T>(context, no_x_.size())} {}

  [[nodiscard]] const Cholesky<B, T>& cholesky() const { return cholesky_; }

  /// That of the latest solve.
  [[nodiscard]] const std::vector<T>& x() const { return host_x_; }

  /// Factors a system under the faults, if any, and solves it without. Nothing if none of them fired.
  std::optional<Answer> strike_factor(std::size_t system, const std::optional<FaultOptions>& faults) {
    Answer answer;
    const bool fired = under(faults, [&] { answer = factor(system); });
    if (faults && !fired) return std::nullopt;
    if (answer.ok()) solve(answer);
    if (faults) note_damage(*faults, answer);
    return answer;
  }

  /// Solves a system under the faults, with a sound factor. Nothing if none of them fired.
  std::optional<Answer> strike_solve(std::size_t system, const FaultOptions& faults) {
    if (!factor_sound_ || system != system_) under(std::nullopt, [&] { factor(system); });
    if (!factor_sound_) throw Error{"a factorisation without faults did not make the solver whole again"};
    Answer answer{.status = checking_ ? Status::clean : Status::unchecked};
    if (!under(faults, [&] { solve(answer); })) return std::nullopt;
    const bool in_vectors =
        faults.site == Site::compute || faults.site == Site::output || faults.site == Site::vector;
    if (!in_vectors || !cholesky_.factored()) note_damage(faults, answer);
    return answer;
  }

 private:
  using Vector = Buffer<T, typename B::Space>;

  bool under(const std::optional<FaultOptions>& faults, std::invocable auto operation) {
    const auto injector = faults ? std::make_shared<Injector>(*faults) : nullptr;
    context_.set_checking(checking_);
    context_.set_injector(injector);
    operation();
    context_.set_injector(nullptr);
    return injector && injector->faults_injected() > 0;
  }

  Answer factor(std::size_t system) {
    context_.synchronize();
    const Stopwatch watch;
    const FactorReport report = cholesky_.factor(values_.at(system).view());
    const double milliseconds = 1e3 * watch.seconds();
    system_ = system;
    factor_sound_ = report.ok();
    return {report.status, report.outcome, report.message,
            report.ok() ? std::optional{report.logdet} : std::nullopt, milliseconds};
  }

  void solve(Answer& answer) {
    checkmat::copy(context_, no_x_, x_);
    context_.synchronize();
    const Stopwatch watch;
    const SolveReport report = cholesky_.solve(b_.at(system_).view(), x_.view());
    answer.solve_milliseconds = 1e3 * watch.seconds();
    answer.status = worse(answer.status, report.status);
    answer.outcome = report.outcome;
    answer.message = report.message;
    checkmat::copy(context_, x_, host_x_);
  }

  /// Stored data counts as sound again only if a single fault was repaired to the last bit of x.
  void note_damage(const FaultOptions& faults, const Answer& answer) {
    factor_sound_ = answer.ok() && answer.status == Status::corrected && faults.count == 1 &&
                    !faults.persistent && systems_->at(system_).is_reference(host_x_);
  }

  B context_;
  const Systems<T>* systems_;
  bool checking_;
  Cholesky<B, T> cholesky_;
  std::array<Vector, 2> values_, b_;
  std::vector<T> host_x_;
  Vector no_x_, x_;

  std::size_t system_ = 0;
  bool factor_sound_ = false;
};

}  // namespace checkmat::cli
