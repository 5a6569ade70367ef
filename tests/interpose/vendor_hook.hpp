#pragma once

// This program defines the vendors' routines itself. Each definition calls the real one and then lets a test
// damage the output, so the library's injector has no part in these faults.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "gemm/fixture/problem.hpp"

struct CUstream_st;

namespace checkmat::test {

enum class Filling : std::uint8_t { zero, nan, about_fifty };

enum class Routine : std::uint8_t { gemm, potrf, trsm, syrk };

/// The column-major result of one vendor call; of a batch, the last matrix.
struct VendorOutput {
  std::byte* data = nullptr;
  Size rows = 0;
  Size cols = 0;
  Size leading = 0;
  Precision stored = Precision::f64;
  bool on_device = false;
  CUstream_st* stream = nullptr;

  /// Overwrites up to `height` × `width` elements from (row, col) on. A graph can capture this.
  void fill(Size row, Size col, Size height, Size width, Filling filling) const;

  /// Overwrites a row with another. This waits for the stream.
  void copy_row(Size from, Size to) const;

  /// Adds to one element. This waits for the stream.
  void add(Size row, Size col, float error) const;
};

using Damage = std::function<void(const VendorOutput&)>;

enum class Calls : std::uint8_t { first, every };

/// Damages vendor calls, of one routine or of all, for as long as it lives.
class VendorHook {
 public:
  VendorHook(Damage damage, Calls calls, std::optional<Routine> only = {});
  VendorHook(const VendorHook&) = delete;
  VendorHook& operator=(const VendorHook&) = delete;
  ~VendorHook();

  /// The calls that were damaged.
  [[nodiscard]] int fired() const { return fired_; }

  /// Hands an output to the living hook, if there is one.
  static void offer(const VendorOutput& output, Routine routine = Routine::gemm);

 private:
  Damage damage_;
  Calls calls_;
  std::optional<Routine> only_;
  int fired_ = 0;
};

}  // namespace checkmat::test
