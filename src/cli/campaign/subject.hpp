#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/checkmat.hpp>

#include "cli/console.hpp"
#include "cli/options.hpp"

namespace checkmat::cli {

/// The plan that a campaign strikes, kept from trial to trial.
template <Backend B, Real T>
class Subject {
 public:
  Subject(B context, const CsrMatrix<T>& a, const Options& options)
      : context_{std::move(context)}, a_{&a}, options_{&options}, op_{plan()} {}

  [[nodiscard]] SparseOperator<B, T>& op() { return op_; }

  /// Those of `sites` that exist with these options.
  [[nodiscard]] std::vector<Site> offered(std::span<const Site> sites) const {
    std::vector<Site> offered{sites.begin(), sites.end()};
    if (options_->preconditioner == "none") std::erase(offered, Site::preconditioner);
    return offered;
  }

  /// Runs `operation` under the faults, and tells whether any fired.
  bool strike(const FaultOptions& faults, std::invocable auto operation) {
    const auto injector = std::make_shared<Injector>(faults);
    context_.set_injector(injector);
    operation();
    context_.set_injector(nullptr);
    return injector->faults_injected() > 0;
  }

  /// Removes what a fault left in stored data. True if that took a new plan.
  bool heal() {
    context_.set_checking(true);
    const bool beyond_repair = !op_.scrub().ok();
    context_.set_checking(!options_->no_check);
    if (beyond_repair) op_ = plan();
    return beyond_repair;
  }

 private:
  [[nodiscard]] SparseOperator<B, T> plan() const {
    return SparseOperator{context_, a_->view(), options_->sparse};
  }

  B context_;
  const CsrMatrix<T>* a_;
  const Options* options_;
  SparseOperator<B, T> op_;
};

/// Whether a run with no injected fault ended as it must. If not, it says so: the trials would mean nothing.
[[nodiscard]] inline bool passes_without_faults(Status status, bool right, const Options& options,
                                                Console& console) {
  if (right && status == (options.no_check ? Status::unchecked : Status::clean)) return true;
  console.note(std::string{"with no fault injected, the result is "} + (right ? "right" : "wrong") +
               " and its status is " + std::string{to_string(status)});
  return false;
}

}  // namespace checkmat::cli
