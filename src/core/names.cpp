#include <checkmat/core/event.hpp>
#include <checkmat/core/report.hpp>

#include "name_of.hpp"

namespace checkmat {

std::string_view to_string(Status status) {
  return detail::name_of(status, std::array{"clean", "corrected", "failed", "unchecked"});
}

std::string_view to_string(Outcome outcome) {
  return detail::name_of(
      outcome, std::array{"converged", "max_iterations", "stagnated", "breakdown", "not_positive_definite"});
}

std::string_view to_string(Site site) {
  return detail::name_of(site,
                         std::array{"compute", "output", "matrix_value", "matrix_index", "vector", "scalar",
                                    "preconditioner", "snapshot", "checksum", "factor", "halo", "reduction"});
}

std::string_view to_string(Action action) {
  return detail::name_of(
      action, std::array{"replayed", "recomputed", "restored", "rolled_back", "gave_up", "outvoted"});
}

}  // namespace checkmat
