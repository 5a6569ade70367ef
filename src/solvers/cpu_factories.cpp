#include <checkmat/backend/cpu.hpp>

#include "solvers/maps/factories.hpp"

namespace checkmat::detail {

template struct Maps<Cpu, float>;
template struct Maps<Cpu, double>;

}  // namespace checkmat::detail
