#pragma once

// The compiled part of a CheckpointStore, which knows neither element types nor back ends.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include <checkmat/checkpoint/contents.hpp>
#include <checkmat/checkpoint/store_options.hpp>
#include <checkmat/core/half.hpp>
#include <checkmat/core/view.hpp>

namespace checkmat::detail {

class CpuRuntime;
class CudaRuntime;

/// The values are those of the file format.
enum class StoredKind : std::uint8_t { opaque, unsigned_integer, signed_integer, ieee_float, brain_float };

template <Plain T>
[[nodiscard]] constexpr StoredKind stored_kind() {
  if (std::floating_point<T> || std::same_as<T, Half>) return StoredKind::ieee_float;
  if (std::same_as<T, BFloat16>) return StoredKind::brain_float;
  if (!std::integral<T> || std::same_as<T, char>) return StoredKind::opaque;  // char's sign is the platform's
  return std::is_signed_v<T> ? StoredKind::signed_integer : StoredKind::unsigned_integer;
}

struct RegionShape {
  StoredKind kind = StoredKind::opaque;
  Size element_bytes = 1;
  Size elements = 0;

  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(element_bytes * elements); }
  bool operator==(const RegionShape&) const = default;
};

struct StoreRegion {
  RegionShape shape;
  std::byte* address = nullptr;
  bool on_device = false;
};

/// What a folder holds.
struct StoredSteps {
  std::vector<Size> whole{};  ///< the steps that can be restored
  bool unused = true;         ///< there is no checkpoint, whole or not
  bool saved_twice = false;   ///< there has been more than one
};

/// See CheckpointStore. Null `contents` stands for every region.
class StoreCore {
 public:
  StoreCore() = default;
  StoreCore(const StoreCore&) = delete;
  StoreCore(StoreCore&&) = delete;
  StoreCore& operator=(const StoreCore&) = delete;
  StoreCore& operator=(StoreCore&&) = delete;
  virtual ~StoreCore() = default;

  virtual void add(const std::string& name, const StoreRegion& region) = 0;
  virtual SaveReport save(Size step, const CheckpointContents* contents) = 0;
  virtual bool save_async(Size step, const CheckpointContents* contents) = 0;
  virtual SaveReport wait() = 0;
  virtual RestoreReport restore() = 0;

  /// For stores that must all restore the same step: what this one has, and deleting what is later.
  virtual StoredSteps steps() = 0;
  virtual void discard_after(Size step) = 0;
};

/// Each is defined in its back end's library.
[[nodiscard]] std::unique_ptr<StoreCore> open_store(const std::shared_ptr<CpuRuntime>& runtime,
                                                    const std::filesystem::path& folder,
                                                    CheckpointOptions options);
[[nodiscard]] std::unique_ptr<StoreCore> open_store(const std::shared_ptr<CudaRuntime>& runtime,
                                                    const std::filesystem::path& folder,
                                                    CheckpointOptions options);

}  // namespace checkmat::detail
