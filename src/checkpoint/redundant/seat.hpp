#pragma once

// All that RB-TMR asks of a back end. The logic above it is compiled once.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <checkmat/backend/detail/settings.hpp>
#include <checkmat/checkpoint/detail/redundant_plan.hpp>
#include <checkmat/core/buffer.hpp>

#include "checkpoint/redundant/compare.hpp"

namespace checkmat::detail {

/// One context, on which replicas sit. Its work is enqueued in that context's stream.
class Seat {
 public:
  Seat() = default;
  Seat(const Seat&) = delete;
  Seat(Seat&&) = delete;
  Seat& operator=(const Seat&) = delete;
  Seat& operator=(Seat&&) = delete;
  virtual ~Seat() = default;

  /// Copies of one context give the same object.
  [[nodiscard]] virtual const Settings& settings() const = 0;
  [[nodiscard]] virtual std::pmr::memory_resource* memory() const = 0;
  virtual void require_reachable(const char* argument, const void* address) const = 0;

  /// Between any two places: the host, this device or another.
  virtual void copy(std::byte* to, const std::byte* from, Size bytes) = 0;
  virtual void fill(std::byte* to, std::uint8_t value, Size bytes) = 0;
  virtual void compare(const CompareCopies& program, std::byte* scratch) = 0;

  /// The bytes of scratch that compare() needs.
  [[nodiscard]] virtual Size scratch_bytes() const = 0;

  /// Runs the user's code with this device current. Throws DeviceError if it failed to launch its work.
  virtual void invoke(const std::function<void()>& work) = 0;
  virtual void synchronize() = 0;
};

using Seats = std::vector<std::unique_ptr<Seat>>;

[[nodiscard]] std::unique_ptr<Seat> make_seat(const Cpu& context);
[[nodiscard]] std::unique_ptr<Seat> make_seat(const Cuda& context);

/// The seats are in the order of the user's contexts.
[[nodiscard]] std::unique_ptr<RedundantPlan> make_seated_plan(Seats seats, const RedundantOptions& options);

/// Numbered arrays in one seat's memory. Each is made on first use, and only grows.
class SeatArrays {
 public:
  explicit SeatArrays(const Seat& seat) : memory_{seat.memory()} {}

  /// Null for no bytes. An array that grows loses its contents.
  [[nodiscard]] std::byte* reserve(std::size_t number, Size bytes) {
    if (bytes == 0) return nullptr;
    arrays_.resize(std::max(arrays_.size(), number + 1));
    Array& array = arrays_[number];
    if (array.size() < bytes) {
      array = {};  // so that the old and the new need not fit side by side
      array = {unowned(memory_), bytes};
    }
    return array.data();
  }

  [[nodiscard]] std::size_t size_bytes() const {
    std::size_t total = 0;
    for (const Array& array : arrays_) total += array.size_bytes();
    return total;
  }

 private:
  using Array = Buffer<std::byte, Device>;  // or the host's: only a seat touches the bytes

  std::pmr::memory_resource* memory_;
  std::vector<Array> arrays_;
};

}  // namespace checkmat::detail
