#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/checkpoint/detail/store_core.hpp>

namespace checkmat {
namespace detail {

/// A view of a dense or a sparse matrix, whose own bytes are only addresses.
template <class T>
concept PointsElsewhere = std::is_pointer_v<T> || requires(T view) { view.data(); } ||
                          requires(T view) { view.values.size_bytes(); };

}  // namespace detail

/// Saves named regions of host and device memory to a folder, so that a program can go on after a crash.
/// docs/checkpoints.md has the guarantee and the file format. Use a store from one thread at a time.
///
/// A failure of the disk throws FileError, and leaves the earlier checkpoints as they were.
template <Backend B>
class CheckpointStore {
 public:
  /// Makes the folder if need be, and holds it until the store is destroyed, which waits for a save in
  /// flight. Throws CheckpointError if another store holds it, or its checkpoints have another identity.
  CheckpointStore(const B& context, const std::filesystem::path& folder, CheckpointOptions options = {})
      : context_{context},
        state_{detail::open_store(detail::Access::state(context), folder, std::move(options))} {}

  /// Registers memory under a name of 1 to 255 bytes; a store takes up to 65,536. It must stay where it is
  /// for as long as saves and restores use it. A name that is added again moves to the new memory. The first
  /// save fixes the names, types and lengths.
  template <Plain T, detail::ReadableBy<B> Space>
    requires(!std::is_const_v<T>)
  void add(const std::string& name, VectorView<T, Space> region) {
    constexpr bool on_device = std::same_as<Space, Device>;
    if (on_device && !region.empty() && region.data() != nullptr)
      detail::Access::state(context_)->require_reachable("region", region.data());
    state_->add(name, {{detail::stored_kind<T>(), sizeof(T), region.size()},
                       reinterpret_cast<std::byte*>(region.data()),
                       on_device});
  }

  /// The same for a Buffer, or a host range such as a std::vector.
  template <detail::Viewable Owner>
    requires(!std::is_const_v<Owner>)
  void add(const std::string& name, Owner& region) {
    add(name, detail::view_of(region));
  }

  /// The same for one host object, such as the time or a generator's state. It must hold no pointers.
  template <Plain T>
    requires(!detail::Viewable<T> && !std::is_const_v<T> && !detail::PointsElsewhere<T>)
  void add(const std::string& name, T& object) {
    add(name, HostView<T>{&object, 1});
  }

  /// Saves every region, after the context's earlier work, and blocks until the checkpoint is safe on disk.
  /// `step` is the caller's own mark, which restore() hands back. It first does what wait() does.
  SaveReport save(Size step) { return state_->save(step, nullptr); }

  /// The same for some regions only. A constant one is written by the first save and shared by the later
  /// ones.
  SaveReport save(Size step, const CheckpointContents& contents) { return state_->save(step, &contents); }

  /// Copies the regions and returns, while a thread writes the copies. Host regions are copied at once, and
  /// device regions in the stream's order, so both may be changed straight away. Returns false after a veto.
  /// It first does what wait() does. The memory for the copies is allocated on first use, and kept.
  /// Unlike save(), it does not wait for work in the stream that still has to write a host region.
  bool save_async(Size step) { return state_->save_async(step, nullptr); }
  bool save_async(Size step, const CheckpointContents& contents) {
    return state_->save_async(step, &contents);
  }

  /// Waits for the asynchronous save in flight, and throws its error if it had one. The destructor cannot, so
  /// call this after the last.
  SaveReport wait() { return state_->wait(); }

  /// Loads the newest checkpoint that is whole; it blocks. Throws CheckpointError, with the regions
  /// untouched, if there are checkpoints but none is whole, or their regions differ from these in name, type
  /// or length.
  RestoreReport restore() { return state_->restore(); }

 private:
  friend struct detail::Access;

  B context_;
  std::unique_ptr<detail::StoreCore> state_;
};

}  // namespace checkmat
