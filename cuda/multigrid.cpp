#include <checkmat/backend/cuda.hpp>

#include "solvers/maps/multigrid_map.hpp"

namespace checkmat::detail {

template std::shared_ptr<Multigrid<float>> make_multigrid(const std::shared_ptr<SparsePlan<Cuda, float>>&,
                                                          const AmgOptions&);
template std::shared_ptr<Multigrid<double>> make_multigrid(const std::shared_ptr<SparsePlan<Cuda, double>>&,
                                                           const AmgOptions&);

}  // namespace checkmat::detail
