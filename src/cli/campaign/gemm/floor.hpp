#pragma once

// The documented detection floor, measured from the reference. Nothing here comes from the checker.

#include <cmath>
#include <limits>

#include "cli/grid.hpp"

namespace checkmat::cli {

inline constexpr Size block_side = 128;

/// What an output's storage loses however well the product is computed, and the floor leaves out.
struct Slack {
  double underflow = 0;
  int digits = 0;  ///< under strict, the bits of the significand to which the checked result is rounded

  /// How far `value` is from `exact`, beyond that. Infinite for NaN.
  [[nodiscard]] CHECKMAT_SHARED double error(double value, double exact) const {
    const double distance = std::fabs(value - exact);
    if (!detail::is_finite(distance)) return std::numeric_limits<double>::infinity();
    const double rounding = digits > 0 && value != 0 ? std::ldexp(1.0, std::ilogb(value) - digits) : 0;
    return detail::greatest(distance - rounding - underflow, 0.0);
  }
};

/// The largest errors of some elements, each relative to its own surroundings.
struct Errors {
  double over_block_rms = 0;
  double over_scale = 0;

  CHECKMAT_SHARED void merge(const Errors& other) {
    over_block_rms = detail::greatest(over_block_rms, other.over_block_rms);
    over_scale = detail::greatest(over_scale, other.over_scale);
  }
};

/// One element of the product.
struct Sample {
  Size place = 0;
  double fault_free = 0;
  double exact = 0;
  double block_rms = 0;
  double scale = 0;  ///< the floor is τ times this
};

/// The reference and the floor's scales, in the memory of the device.
struct Floor {
  Grid fault_free;
  const double* exact = nullptr;
  const double* magnitudes = nullptr;
  const double* block_rms = nullptr;
  const double* row_rms = nullptr;
  const double* col_rms = nullptr;
  bool block_alone = false;  ///< whether the scale is just the block's rms
  Slack slack;

  [[nodiscard]] CHECKMAT_SHARED Sample at(Size place) const {
    using detail::greatest;
    const Size row = place % fault_free.rows;
    const Size col = place / fault_free.rows;
    const double rms =
        block_rms[row / block_side + col / block_side * detail::divide_up(fault_free.rows, block_side)];
    const double scale =
        block_alone ? rms : greatest(greatest(rms, magnitudes[place]), greatest(row_rms[row], col_rms[col]));
    return {place, fault_free.get(place), exact[place], rms, scale};
  }
};

/// A step that reads chosen elements.
struct Probe {
  Floor floor;
  const Size* places = nullptr;
  Sample* out = nullptr;

  CHECKMAT_SHARED void operator()(Size index) const { out[index] = floor.at(places[index]); }
};

/// The error of an element of C. The fault-free output only says which elements have been judged already: one
/// that differs is measured from the reference, so that output's rounding neither adds to an error nor hides
/// one. A pass therefore reads two matrices, and little else.
struct Compare {
  Floor floor;
  Grid c;
  bool changed_only = true;

  [[nodiscard]] CHECKMAT_SHARED Errors operator()(Size place) const {
    const auto unchanged = [&]<Element T>(T) {
      return c.get_as<T>(place) == floor.fault_free.get_as<T>(place);
    };
    if (changed_only && with_element(c.storage, unchanged)) return {};
    const Sample sample = floor.at(place);
    const double error = floor.slack.error(c.get(place), sample.exact);
    if (error == 0) return {};
    if (!detail::is_finite(error)) return {error, error};
    return {error / sample.block_rms, error / sample.scale};
  }
};

}  // namespace checkmat::cli
