#include "gemm/cpu/steps.hpp"

#include <cstddef>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "backend/cpu_launch.hpp"
#include "backend/idle_threads.hpp"
#include "gemm/plan.hpp"

namespace checkmat::detail {

int CpuGemmSteps::threads(Size work) const {
  return idle_threads_sleep() || work > Size{1} << 24 ? runtime_.shape(0, work).blocks : 1;
}

void CpuGemmSteps::prepare(const Problem& problem) {
  if (problem.precision == Precision::f64 || problem.precision == Precision::f32) return;
  throw InvalidArgument{"precision", std::string{to_string(problem.precision)} +
                                         " is not available on the cpu, which has f64 and f32"};
}

GemmCosts CpuGemmSteps::costs() const {
  return {.workers = threads(std::numeric_limits<Size>::max()), .narrowest = 64, .spare_bytes = 0x1p20};
}

void CpuGemmSteps::compare(const CompareSums& sums) const {
  in_parallel(threads(sums.work() * 32), nullptr, [&](const CpuTeam& team) {
    if (sums.sums.found.storage == Storage::f64) {
      sums.compare<double>(team);
    } else {
      sums.compare<float>(team);
    }
  });
}

void CpuGemmSteps::settle(const Settle& settle) {
  const Problem& p = settle.problem;
  const Size flagged = static_cast<Size>(settle.docket->flagged) * tile_rows * tile_cols;
  const Size elements = settle.follows_checksums ? flagged : p.m * p.n * p.batches;
  const int most = threads(elements / 8 * least<Size>(p.k + 8, 1 << 20));
  std::vector<std::byte> tallies(static_cast<std::size_t>(2 * max_tally_bytes * most));
  while (std::ssize(tiles_) < most) tiles_.push_back(std::make_unique_for_overwrite<CpuTileMemory>());
  in_parallel(most, tallies.data(), [&](CpuTeam& team) {
    const auto on = [&]<Real T>(T /*type*/) {
      CpuTiles<T> worker{*tiles_[static_cast<std::size_t>(team.rank())], team.rank(), team.size()};
      settle(team, worker);
    };
    if (p.precision == Precision::f64) {
      on(0.0);
    } else {
      on(0.0F);
    }
  });
}

template <Job J>
void CpuGemmSteps::run(const J& job, Lane /*lane*/) const {
  // Strikes mark themselves as fired, which one thread can do without a race.
  in_parallel(DigestingJob<J> ? threads(job.work()) : 1, nullptr, [&](const CpuTeam& team) {
    if constexpr (DigestingJob<J>) {
      Digest share = 0;
      team.for_each(job.work(), [&](Size item) { share += job(item); });
      if (job.digest != nullptr) team.atomic_add(job.digest, share);
    } else {
      team.for_each(job.work(), job);
    }
  });
}

std::shared_ptr<GemmPlan> make_gemm_plan(const std::shared_ptr<CpuRuntime>& runtime) {
  return std::make_shared<PlanOn<CpuGemmSteps>>(*runtime, runtime);
}

GemmPlan& own_gemm_plan(CpuRuntime& runtime) { return attached_plan<CpuGemmSteps>(runtime); }

}  // namespace checkmat::detail
