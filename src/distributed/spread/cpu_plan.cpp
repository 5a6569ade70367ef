#include <checkmat/backend/cpu.hpp>

#include "distributed/spread/plan.hpp"

namespace checkmat::detail {

template std::shared_ptr<SpreadPlan<float>> make_spread_plan(const std::shared_ptr<SparsePlan<Cpu, float>>&,
                                                             const std::shared_ptr<Peers>&,
                                                             const RankPart<float>&, bool);
template std::shared_ptr<SpreadPlan<double>> make_spread_plan(const std::shared_ptr<SparsePlan<Cpu, double>>&,
                                                              const std::shared_ptr<Peers>&,
                                                              const RankPart<double>&, bool);

}  // namespace checkmat::detail
