#include <limits>

#include <checkmat/core/error.hpp>
#include <checkmat/power/indices.hpp>

#include "ranges.hpp"
#include "smooth_max.hpp"
#include "wear.hpp"

namespace checkmat {

double max_entropy(std::span<const double> g, double p) {
  if (g.empty()) throw InvalidArgument{"g", "is empty"};
  detail::require_range("p", p, std::numeric_limits<double>::min(), std::numeric_limits<double>::max());
  return detail::smooth_max(g, p);
}

double thermal_hazard(const WearModel& model, double temperature_c) {
  return detail::ThermalHazard{model}(temperature_c);
}

double cycle_wear(const WearModel& model, double range_k) { return detail::coffin_manson(model, range_k); }

}  // namespace checkmat
