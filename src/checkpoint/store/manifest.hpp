#pragma once

// The head of a checkpoint file. docs/checkpoints.md gives its layout.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <checkmat/checkpoint/detail/store_core.hpp>

#include "file_digest.hpp"
#include "io/disk_file.hpp"

namespace checkmat::detail {

inline constexpr std::size_t max_region_name_bytes = 255;
inline constexpr std::size_t max_store_regions = 65536;
inline constexpr std::size_t max_identity_bytes = 65536;
inline constexpr Size max_region_bytes = Size{1} << 46;

/// Where a region's bytes are. The values are those of the file format.
enum class Whereabouts : std::uint8_t { left_out, in_file, shared };

struct ManifestEntry {
  std::string name;
  RegionShape shape;
  Whereabouts where = Whereabouts::in_file;
  Digest digest = 0;
};

struct Manifest {
  Size step = 0;
  std::string identity;
  std::vector<ManifestEntry> entries;  ///< by name

  /// All that comes before the data. Its length does not depend on the digests.
  [[nodiscard]] std::vector<std::byte> encode() const;

  /// Throws FileError if the head is damaged, and CheckpointError if its format is newer.
  [[nodiscard]] static Manifest read(const DiskFile& file);
};

/// The file that holds a shared region, beside the checkpoints.
[[nodiscard]] std::string shared_file_name(const ManifestEntry& entry);

/// Such as "100 elements of float64".
[[nodiscard]] std::string describe(const RegionShape& shape);

/// Text from a file or a caller, in quotes, and safe to print.
[[nodiscard]] std::string printable(const std::string& text);

}  // namespace checkmat::detail
