#include <cstring>
#include <memory_resource>
#include <utility>
#include <vector>

#include <checkmat/backend/detail/settings.hpp>
#include <checkmat/core/buffer.hpp>

#include "region_port.hpp"

namespace checkmat::detail {
namespace {

class HostPort final : public RegionPort {
 public:
  void begin(std::size_t slots) override { slots_.resize(slots); }

  void capture(std::size_t slot, ByteSpan region, Capture how) override {
    Held& held = slots_[slot];
    held.bytes = region;
    held.digest = how == Capture::digest_only ? std::optional{file_digest(region)} : std::nullopt;
    if (how == Capture::digest_only) held.copy = {};
    if (how != Capture::copy || region.empty()) return;
    if (held.copy.size_bytes() != region.size()) {
      held.copy = {};
      held.copy = {unowned(std::pmr::new_delete_resource()), std::ssize(region)};
    }
    // The digest is that of the source, so it also guards the copy while that waits for the disk.
    constexpr std::size_t cached_bytes = std::size_t{128} << 10;
    held.digest = 0;
    for (std::size_t offset = 0; offset < region.size(); offset += cached_bytes) {
      const ByteSpan part = region.subspan(offset, least(cached_bytes, region.size() - offset));
      *held.digest += file_digest(part, offset);
      std::memcpy(held.copy.data() + offset, part.data(), part.size());
    }
    held.bytes = {held.copy.data(), region.size()};
  }

  void seal() override {}
  void adopt_thread() override {}
  std::optional<Digest> digest(std::size_t slot) override { return slots_[slot].digest; }
  void read(std::size_t slot, const Sink& sink) override { for_each_chunk(slots_[slot].bytes, sink); }
  void write(std::byte* to, ByteSpan from) override { std::memcpy(to, from.data(), from.size()); }
  void synchronize() override {}

 private:
  struct Held {
    ByteSpan bytes;
    std::optional<Digest> digest;
    Buffer<std::byte, Host> copy;
  };

  std::vector<Held> slots_;
};

}  // namespace

std::unique_ptr<RegionPort> make_host_port() { return std::make_unique<HostPort>(); }

std::unique_ptr<StoreCore> open_store(const std::shared_ptr<CpuRuntime>& /*runtime*/,
                                      const std::filesystem::path& folder, CheckpointOptions options) {
  return open_store(std::unique_ptr<RegionPort>{}, folder, std::move(options));
}

}  // namespace checkmat::detail
