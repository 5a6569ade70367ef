#include "solvers/maps/factories.hpp"

#include <checkmat/backend/cuda.hpp>

namespace checkmat::detail {

template struct Maps<Cuda, float>;
template struct Maps<Cuda, double>;

}  // namespace checkmat::detail
