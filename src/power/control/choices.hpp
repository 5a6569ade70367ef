#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace checkmat::detail {

/// What one device adds to the cluster if it holds one state over the horizon. The indices depend on a plan
/// through the sums of these alone, so a change to one device is evaluated in constant time.
struct Terms {
  enum Name : std::uint8_t {
    capacity_now,  ///< the throughput of devices that can work at once
    capacity,      ///< and with those that are waking
    waking_loss,   ///< the work that these miss until they are awake
    reserve,       ///< what devices that are not parked could speed up to
    base_w,        ///< the power with no work
    busy_w,        ///< what full load adds, on average over the horizon
    bound_base_w,  ///< base_w and the margin for the model's uncertainty
    bound_busy_w,  ///< what full load adds once all are awake
    base_hazard,   ///< the hazard with no work, and the wear of changing to this state
    busy_hazard,   ///< what full load adds
    count
  };

  std::array<double, count> values{};

  double& operator[](std::size_t name) { return values[name]; }
  double operator[](std::size_t name) const { return values[name]; }

  Terms& operator+=(const Terms& other) {
    for (std::size_t k = 0; k < count; ++k) values[k] += other[k];
    return *this;
  }

  /// These sums with one device's terms exchanged.
  [[nodiscard]] Terms exchanged(const Terms& out, const Terms& in) const {
    Terms sums;
    for (std::size_t k = 0; k < count; ++k) sums[k] = values[k] + (in[k] - out[k]);
    return sums;
  }
};

/// For each device, the index of its choice in Choices.
using Plan = std::vector<std::size_t>;

/// Everything that each device may do. A device's first choice is to be parked.
struct Choices {
  std::vector<Terms> terms;
  std::vector<int> states;
  std::vector<std::size_t> first{0};  ///< device d has the choices from first[d] up to first[d + 1]

  [[nodiscard]] std::size_t devices() const { return first.size() - 1; }

  [[nodiscard]] Terms sum(const Plan& plan) const {
    Terms sums;
    for (const std::size_t choice : plan) sums += terms[choice];
    return sums;
  }
};

}  // namespace checkmat::detail
