#pragma once

// Each rank keeps its part of a solve in a store of its own. A checkpoint counts once every rank has it.

#include <filesystem>
#include <string>
#include <vector>

#include <checkmat/checkpoint/detail/store_core.hpp>
#include <checkmat/solvers/detail/accord.hpp>

namespace checkmat::detail {

/// Rank 0 takes the folder itself, so that it meets, and refuses, the checkpoints of any other number of
/// ranks.
[[nodiscard]] std::filesystem::path rank_folder(const Accord& accord, const std::string& folder);

/// Leaves as each store's newest whole checkpoint the latest that all have. False if no save has yet been
/// finished by all. Throws CheckpointError, and deletes nothing, if one has but none is left.
[[nodiscard]] bool rewind_together(Accord& accord, StoreCore& store, const std::string& folder,
                                   std::vector<std::string>& warnings);

}  // namespace checkmat::detail
