#include "transfer.hpp"

#include <future>
#include <optional>
#include <string>

#include <fcntl.h>

namespace checkmat::detail {
namespace {

/// Writes a chunk and returns its digest. A second thread takes that of a large one meanwhile.
Digest write_chunk(const DiskFile& file, std::size_t start, ByteSpan chunk, std::size_t offset) {
  const auto policy = chunk.size() < checkpoint_chunk_bytes / 16 ? std::launch::deferred
                                                                 : std::launch::async | std::launch::deferred;
  std::future<Digest> digest = std::async(policy, file_digest, chunk, offset);
  file.write(chunk, start + offset);
  // The disk works while the next chunk is on its way.
  if (chunk.size() == checkpoint_chunk_bytes) file.start_sync(start + offset, chunk.size());
  return digest.get();
}

/// What reaches the file is compared with what was captured, so a fault on the way is not saved.
void write_region(const DiskFile& file, std::size_t start, RegionPort& port, std::size_t slot,
                  ManifestEntry& entry) {
  for (int attempt = 0; attempt < transfer_attempts; ++attempt) {
    entry.digest = 0;
    port.read(slot, [&](ByteSpan chunk, std::size_t offset) {
      entry.digest += write_chunk(file, start, chunk, offset);
    });
    if (port.digest(slot).value_or(entry.digest) == entry.digest) return;
  }
  throw DeviceError{
      "the copy of region " + printable(entry.name) +
      " keeps differing from its digest: the hardware is faulty, or the region is being changed"};
}

/// Shows visit(k, file, start) where each region that has bytes on disk lies.
void for_each_stored(const DiskFile& file, const Manifest& manifest,
                     const std::function<void(std::size_t, const DiskFile&, std::size_t)>& visit) {
  const auto require_size = [](const DiskFile& of, std::size_t bytes) {
    if (of.size() == bytes) return;
    throw FileError{of.path().string(), 0,
                    "has " + std::to_string(of.size()) + " bytes, and should have " + std::to_string(bytes)};
  };
  std::vector<std::size_t> starts{manifest.encode().size()};
  for (const ManifestEntry& entry : manifest.entries)
    starts.push_back(starts.back() + (entry.where == Whereabouts::in_file ? entry.shape.bytes() : 0));
  require_size(file, starts.back());

  for (std::size_t k = 0; k < manifest.entries.size(); ++k) {
    const ManifestEntry& entry = manifest.entries[k];
    if (entry.where == Whereabouts::in_file) visit(k, file, starts[k]);
    if (entry.where != Whereabouts::shared) continue;
    const DiskFile shared{file.path().parent_path() / shared_file_name(entry), O_RDONLY};
    require_size(shared, entry.shape.bytes());
    visit(k, shared, 0);
  }
}

void read_chunks(const DiskFile& file, std::size_t start, std::size_t bytes, const RegionPort::Sink& sink) {
  std::vector<std::byte> buffer(least(bytes, checkpoint_chunk_bytes));
  for (std::size_t offset = 0; offset < bytes; offset += buffer.size()) {
    buffer.resize(least(buffer.size(), bytes - offset));
    file.read(buffer, start + offset);
    sink(buffer, offset);
  }
}

void verify_region(const DiskFile& file, std::size_t start, const ManifestEntry& entry) {
  Digest digest = 0;
  read_chunks(file, start, entry.shape.bytes(),
              [&](ByteSpan chunk, std::size_t offset) { digest += file_digest(chunk, offset); });
  if (digest != entry.digest)
    throw FileError{file.path().string(), 0, "region " + printable(entry.name) + " is damaged"};
}

}  // namespace

SaveReport write_checkpoint(const CheckpointFolder& folder, Manifest& manifest,
                            const std::vector<PortedRegion>& regions, const std::function<bool()>& veto) {
  std::size_t shared_bytes = 0;
  for (std::size_t k = 0; k < regions.size(); ++k) {
    ManifestEntry& entry = manifest.entries[k];
    if (entry.where != Whereabouts::shared) continue;
    if (!regions[k].on_disk) {
      folder.publish([&](const DiskFile& file) {
        write_region(file, 0, *regions[k].port, k, entry);
        return shared_file_name(entry);
      });
      shared_bytes += entry.shape.bytes();
    } else if (regions[k].port->digest(k) != entry.digest) {
      throw CheckpointError{CheckpointError::Cause::not_constant, folder.path().string(),
                            "region " + printable(entry.name) +
                                " was saved as constant, and has changed; if that is meant, add it again"};
    }
  }

  std::size_t end = manifest.encode().size();
  const std::filesystem::path path = folder.publish([&](const DiskFile& file) {
    for (std::size_t k = 0; k < regions.size(); ++k) {
      if (manifest.entries[k].where != Whereabouts::in_file) continue;
      write_region(file, end, *regions[k].port, k, manifest.entries[k]);
      end += manifest.entries[k].shape.bytes();
    }
    file.write(manifest.encode(), 0);
    return veto && veto() ? "" : folder.next_name();
  });
  if (path.empty()) return {.step = manifest.step};
  return {.saved = true,
          .step = manifest.step,
          .bytes = static_cast<Size>(shared_bytes + end),
          .file = path.string()};
}

void verify_checkpoint(const DiskFile& file, const Manifest& manifest) {
  for_each_stored(file, manifest, [&](std::size_t k, const DiskFile& holder, std::size_t start) {
    verify_region(holder, start, manifest.entries[k]);
  });
}

void verify_shared(const CheckpointFolder& folder, const ManifestEntry& entry) {
  verify_region({folder.path() / shared_file_name(entry), O_RDONLY}, 0, entry);
}

void load_checkpoint(const DiskFile& file, const Manifest& manifest,
                     const std::vector<PortedRegion>& regions) {
  for_each_stored(file, manifest, [&](std::size_t k, const DiskFile& holder, std::size_t start) {
    read_chunks(holder, start, manifest.entries[k].shape.bytes(), [&](ByteSpan chunk, std::size_t offset) {
      regions[k].port->write(regions[k].address + offset, chunk);
    });
  });
}

}  // namespace checkmat::detail
