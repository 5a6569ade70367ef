#pragma once

#include <algorithm>
#include <cstdint>

#include "gemm/strided.hpp"

namespace checkmat::detail {

/// Refuses a bad shape, leading dimension or stride and, if the matrix is `used`, a bad pointer.
void require_valid(const char* argument, const GemmOperand& x, Storage storage, bool used);

/// The elements that a batch of matrices occupies. Overlap is decided exactly, since the blocks of one array
/// interleave in memory without sharing an element.
class Footprint {
 public:
  /// `x` is valid and not empty.
  Footprint(const GemmOperand& x, Storage storage)
      : first_{static_cast<Size>(reinterpret_cast<std::uintptr_t>(x.data) /
                                 static_cast<std::uintptr_t>(bytes_of(storage)))},
        length_{x.layout == Layout::row_major ? x.cols : x.rows},
        lines_{x.layout == Layout::row_major ? x.rows : x.cols},
        leading_{x.leading},
        batches_{x.batches},
        stride_{x.batch_stride} {}

  [[nodiscard]] bool overlaps_itself() const {
    for (Size batch = 1; batch < batches_ && batch * stride_ < extent(); ++batch) {
      if (meets(*this, batch * stride_)) return true;
    }
    return false;
  }

  [[nodiscard]] bool overlaps(const Footprint& other) const {
    if (end() <= other.first_ || other.end() <= first_) return false;
    // With equal strides only the difference of two batch numbers matters, and the outermost have them all.
    const Size step = stride_ == other.stride_ ? std::max<Size>(batches_ - 1, 1) : 1;
    for (Size batch = 0; batch < batches_; batch += step) {
      const Size distance = other.first_ - first_ - batch * stride_;
      const Size count = other.stride_ == 0 ? 1 : other.batches_;
      for (Size k = steps_to(1 - other.extent() - distance, other.stride_);
           k < count && distance + k * other.stride_ < extent(); ++k) {
        if (meets(other, distance + k * other.stride_)) return true;
      }
    }
    return false;
  }

 private:
  /// From the first element of one matrix to just past its last.
  [[nodiscard]] Size extent() const { return (lines_ - 1) * leading_ + length_; }
  [[nodiscard]] Size end() const { return first_ + (batches_ - 1) * stride_ + extent(); }

  /// The fewest steps that cover a distance.
  [[nodiscard]] static Size steps_to(Size distance, Size step) {
    return distance <= 0 || step == 0 ? 0 : divide_up(distance, step);
  }

  /// Whether one of our matrices shares an element with one of `other`'s that starts `distance` later.
  [[nodiscard]] bool meets(const Footprint& other, Size distance) const {
    const Size step = leading_ == other.leading_ ? std::max<Size>(lines_ - 1, 1) : 1;
    for (Size line = 0; line < lines_; line += step) {
      const Size gap = distance - line * leading_;
      const Size nearest = steps_to(1 - other.length_ - gap, other.leading_);
      if (nearest < other.lines_ && gap + nearest * other.leading_ < length_) return true;
    }
    return step > 1 && straddles(other, distance);
  }

  /// For equal leading dimensions: whether `other` lies between our first and last lines, and on our
  /// elements.
  [[nodiscard]] bool straddles(const Footprint& other, Size distance) const {
    if (distance < 0 || distance >= extent()) return false;
    const Size place = distance % leading_;
    return place < length_ || place + other.length_ > leading_;
  }

  Size first_;
  Size length_;  ///< of a line: a column or, if row-major, a row
  Size lines_;
  Size leading_;
  Size batches_;
  Size stride_;
};

}  // namespace checkmat::detail
