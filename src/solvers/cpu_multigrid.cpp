#include <checkmat/backend/cpu.hpp>

#include "solvers/maps/multigrid_map.hpp"

namespace checkmat::detail {

template std::shared_ptr<Multigrid<float>> make_multigrid(const std::shared_ptr<SparsePlan<Cpu, float>>&,
                                                          const AmgOptions&);
template std::shared_ptr<Multigrid<double>> make_multigrid(const std::shared_ptr<SparsePlan<Cpu, double>>&,
                                                           const AmgOptions&);

}  // namespace checkmat::detail
