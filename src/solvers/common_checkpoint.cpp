#include <algorithm>
#include <cstdint>
#include <limits>

#include <checkmat/solvers/detail/common_checkpoint.hpp>

namespace checkmat::detail {
namespace {

/// 0 if there is none; a solve saves no such step.
Size latest_common_step(Accord& accord, const std::vector<Size>& steps) {
  for (Size limit = std::numeric_limits<Size>::max();;) {
    Size own = 0;
    for (const Size step : steps) own = std::max(own, step <= limit ? step : 0);
    const auto word = static_cast<std::uint64_t>(own);
    const Share all = accord.combine({.maxima = {word, ~word}});
    limit = static_cast<Size>(~all.maxima[1]);
    if (all.maxima[0] == ~all.maxima[1]) return limit;
  }
}

}  // namespace

std::filesystem::path rank_folder(const Accord& accord, const std::string& folder) {
  const int rank = accord.peers() != nullptr ? accord.peers()->rank() : 0;
  if (rank == 0 || folder.empty()) return folder;
  return std::filesystem::path{folder} / ("rank-" + std::to_string(rank));
}

bool rewind_together(Accord& accord, StoreCore& store, const std::string& folder,
                     std::vector<std::string>& warnings) {
  const StoredSteps own = store.steps();
  const Size common = latest_common_step(accord, own.whole);
  if (common == 0 && !accord.all(!own.saved_twice && (own.unused || !own.whole.empty()))) {
    const auto bare = accord.gather(own.whole.empty() ? "!" : "", 1);
    throw CheckpointError{CheckpointError::Cause::damaged, folder,
                          "no checkpoint is whole on every rank" +
                              (bare.empty() ? "" : "; rank " + std::to_string(bare[0].rank) + " has none")};
  }
  for (const Size step : own.whole) {
    if (step > common)
      warnings.push_back("passed over iteration " + std::to_string(step) +
                         ", which not every rank has whole");
  }
  // They would push out the common one, and could be paired with another run's. No rank saves before the
  // next reduction, by when all have done this.
  store.discard_after(common);
  return common > 0;
}

}  // namespace checkmat::detail
