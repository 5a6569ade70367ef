#include <checkmat/power/governor.hpp>

#include "control/controller.hpp"
#include "control/search.hpp"
#include "ranges.hpp"

namespace checkmat {

std::string_view to_string(DecisionBasis basis) {
  switch (basis) {
    case DecisionBasis::optimised:
      return "optimised";
    case DecisionBasis::stale_sensor:
      return "stale_sensor";
    case DecisionBasis::fallback:
      return "fallback";
    case DecisionBasis::cap_unreachable:
      return "cap_unreachable";
  }
  return "unknown";
}

Governor::Governor(const std::vector<PowerDevice>& devices, const GovernorOptions& options)
    : controller_{std::make_unique<detail::Controller>(options)} {
  detail::require_range("the number of devices", static_cast<double>(devices.size()), 0, max_devices);
  for (const PowerDevice& device : devices) controller_->add(device);
}

Governor::Governor(Governor&& other) noexcept = default;
Governor& Governor::operator=(Governor&& other) noexcept = default;
Governor::~Governor() = default;

Decision Governor::step(const Observations& observations) {
  return controller_->decide(detail::optimise(controller_->observe(observations)));
}

void Governor::set_cap(std::optional<double> cap_w) {
  detail::require_valid_cap(cap_w);
  controller_->options().cap_w = cap_w;
}

void Governor::add_device(const PowerDevice& device) { controller_->add(device); }

void Governor::remove_device(const std::string& id) { controller_->remove(id); }

PowerDevice Governor::model(const std::string& id) const {
  return controller_->member(id).model().identified();
}

const GovernorOptions& Governor::options() const { return controller_->options(); }

}  // namespace checkmat
