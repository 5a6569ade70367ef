#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "host_reference.hpp"
#include "subject.hpp"

namespace checkmat::cli {

/// Holds a reference for every element of the subject's product, on the device, and measures outputs by it.
template <Backend B>
class GemmJudge {
 public:
  /// The subject's C must hold the fault-free output.
  explicit GemmJudge(const GemmSubject<B>& subject)
      : subject_{&subject},
        fault_free_{context(), c().storage, c().rows, c().cols},
        exact_{context(), Storage::f64, c().rows, c().cols},
        magnitudes_{allocate<double>(context(), c().size())},
        errors_{allocate<Errors>(context(), 1)} {
    checkmat::copy(context(), subject.c().words, fault_free_.words);
    const Reference reference{subject.a(),    subject.b(),         subject.old_c(),   problem().alpha,
                              problem().beta, exact_.words.data(), magnitudes_.data()};
    for_each(context(), reference.count(), reference);
    block_rms_ = rms(std::min(block_side, c().rows), std::min(block_side, c().cols));
    row_rms_ = rms(1, c().cols);
    col_rms_ = rms(c().rows, 1);
  }

  /// Whether the host confirms a sample of the reference, and of the fault-free output.
  [[nodiscard]] bool confirmed(std::mt19937_64& random) const {
    const HostReference host = host_reference(*subject_, random);
    const double rounding = 0x1p-50 + 0x1p-63 * static_cast<double>(problem().depth);
    return agrees(subject_->read(exact_.grid, host.places), host, rounding, {problem().slack.underflow}) &&
           agrees(subject_->read(fault_free_.grid, host.places), host, problem().tau, problem().slack);
  }

  /// False if the product is not finite in its precision, or its sums are close to that. Slow.
  [[nodiscard]] bool in_range() const {
    const auto fit = [](const std::vector<double>& values, double factor, Storage storage) {
      return std::ranges::all_of(
          values, [=](double value) { return std::isfinite(rounded(storage, factor * value)); });
    };
    return fit(download(context(), exact_.words), 1, c().storage) &&
           fit(download(context(), magnitudes_), 4,
               c().storage == Storage::f64 ? Storage::f64 : Storage::f32);
  }

  /// Of the elements of the subject's C that differ from the fault-free output, or of all.
  [[nodiscard]] Errors errors(bool changed_only = true) {
    find_largest(context(), Compare{floor(), c(), changed_only}, errors_.data());
    return download(context(), errors_).front();
  }

  [[nodiscard]] bool is_right(const Errors& errors) const { return errors.over_scale <= problem().tau; }

  [[nodiscard]] std::vector<Sample> samples(Size count, std::mt19937_64& random) const {
    std::vector<Size> places(static_cast<std::size_t>(count));
    for (Size& place : places) place = static_cast<Size>(random() >> 1U) % c().size();
    const auto where = upload(context(), places);
    auto found = allocate<Sample>(context(), count);
    for_each(context(), count, Probe{floor(), where.data(), found.data()});
    return download(context(), found);
  }

 private:
  using Doubles = Buffer<double, typename B::Space>;

  [[nodiscard]] const B& context() const { return subject_->context(); }
  [[nodiscard]] const GemmProblem& problem() const { return subject_->problem(); }
  [[nodiscard]] const Grid& c() const { return subject_->c().grid; }

  [[nodiscard]] Doubles rms(Size height, Size width) const {
    WindowRms step{exact_.words.data(), c().rows, c().cols, height, width};
    Doubles windows = allocate<double>(context(), step.count());
    step.out = windows.data();
    for_each(context(), step.count(), step);
    return windows;
  }

  [[nodiscard]] Floor floor() const {
    return {fault_free_.grid, exact_.words.data(), magnitudes_.data(),    block_rms_.data(),
            row_rms_.data(),  col_rms_.data(),     problem().block_alone, problem().slack};
  }

  const GemmSubject<B>* subject_;
  DenseBuffer<B> fault_free_, exact_;
  Doubles magnitudes_, block_rms_, row_rms_, col_rms_;
  Buffer<Errors, typename B::Space> errors_;
};

}  // namespace checkmat::cli
