#pragma once

// A Share as it travels. Merging gives the same bits in any order, so a rank that has lost a result can make
// it again from the shares, and MPI's choice of algorithm cannot change a solve.

#include <array>
#include <cstdint>

#include <checkmat/solvers/detail/peers.hpp>

namespace checkmat::detail {

/// A sum in digits of 32 bits at fixed places, of which those from the largest term's top down are kept: at
/// least 97 bits (the binned sums of Demmel and Nguyen). Carries wait in the spare half of each word.
class BinnedSum {
 public:
  BinnedSum() = default;
  explicit BinnedSum(double term);

  void merge(const BinnedSum& other);
  [[nodiscard]] double value() const;

 private:
  static constexpr Size not_finite = 1000;

  Size top_ = 0;                  ///< the place of the first digit; that of place 0 is worth 2⁻¹⁰⁷⁴
  std::array<Size, 4> digits_{};  ///< falling
};

class Record {
 public:
  static constexpr std::size_t words = 33;

  Record() = default;

  /// `number` counts the reductions.
  Record(const Share& share, int rank, Size number);

  /// The result is marked if either is, or is not whole.
  void merge(const Record& other);

  void mark();
  [[nodiscard]] bool marked() const { return marked_ != 0; }
  [[nodiscard]] bool whole() const { return seal_ == digest(); }
  [[nodiscard]] Size number() const { return number_; }
  [[nodiscard]] Share share() const;

 private:
  static constexpr Size no_rank = Size{1} << 32;

  [[nodiscard]] std::uint64_t digest() const;

  std::array<BinnedSum, 4> sums_{};
  std::array<Size, 2> totals_{};
  std::array<std::uint64_t, 4> maxima_{};
  Size rank_ = no_rank;
  Size evidence_ = 0;
  Size site_ = 0;
  Size place_ = 0;
  Size number_ = 0;
  std::uint64_t marked_ = 0;
  std::uint64_t seal_ = 0;
};

using RecordWords = std::array<std::uint64_t, Record::words>;
static_assert(sizeof(Record) == sizeof(RecordWords));

}  // namespace checkmat::detail
