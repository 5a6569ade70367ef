#pragma once

// Between captured regions and the files of one checkpoint. Region k of a manifest is slot k of its port.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <vector>

#include "folder.hpp"
#include "region_port.hpp"

namespace checkmat::detail {

/// A region, and the way to it.
struct PortedRegion {
  RegionPort* port = nullptr;
  std::byte* address = nullptr;
  bool on_disk = false;  ///< it is shared and was written before; its entry has the digest that it had then
};

/// How often bytes that arrive with the wrong digest are moved in all.
inline constexpr int transfer_attempts = 3;

/// Writes what was captured, and fills in the manifest's digests. `veto` has the last word.
SaveReport write_checkpoint(const CheckpointFolder& folder, Manifest& manifest,
                            const std::vector<PortedRegion>& regions, const std::function<bool()>& veto);

/// Reads all data of a checkpoint, and throws FileError unless it is whole.
void verify_checkpoint(const DiskFile& file, const Manifest& manifest);

/// The same for one shared file.
void verify_shared(const CheckpointFolder& folder, const ManifestEntry& entry);

/// Reads a checkpoint into the regions.
void load_checkpoint(const DiskFile& file, const Manifest& manifest,
                     const std::vector<PortedRegion>& regions);

}  // namespace checkmat::detail
