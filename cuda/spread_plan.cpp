#include <checkmat/backend/cuda.hpp>

#include "distributed/spread/plan.hpp"
#include "handles.hpp"

namespace checkmat::detail {

/// The kernels pack into it and unpack from it, so the digests cover the whole way.
std::shared_ptr<void> staging_memory(const CudaRuntime& runtime, std::size_t bytes) {
  const CurrentDevice current{runtime.device()};
  return make_pinned(bytes);
}

template std::shared_ptr<SpreadPlan<float>> make_spread_plan(const std::shared_ptr<SparsePlan<Cuda, float>>&,
                                                             const std::shared_ptr<Peers>&,
                                                             const RankPart<float>&, bool);
template std::shared_ptr<SpreadPlan<double>> make_spread_plan(
    const std::shared_ptr<SparsePlan<Cuda, double>>&, const std::shared_ptr<Peers>&, const RankPart<double>&,
    bool);

}  // namespace checkmat::detail
