#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <type_traits>

#include <checkmat/core/error.hpp>
#include <checkmat/core/half.hpp>
#include <checkmat/core/types.hpp>

namespace checkmat {

enum class Layout : std::uint8_t {
  column_major,  ///< element (i, j) is data[i + j · leading]
  row_major,     ///< element (i, j) is data[i · leading + j]
};

namespace detail {

constexpr void require_block_side(const char* lines, Size first, Size count, Size size) {
  if (first >= 0 && count >= 0 && first <= size && count <= size - first) return;
  throw InvalidArgument{"block", std::to_string(count) + " " + lines + " from " + std::to_string(first) +
                                     " on do not lie within the matrix's " + std::to_string(size)};
}

}  // namespace detail

/// A dense matrix, or a batch of them, that somebody else owns in the memory space `Space`. A view is not
/// validated until an operation uses it.
template <class T, MemorySpace Space>
  requires Element<std::remove_const_t<T>>
class MatrixView {
 public:
  constexpr MatrixView() = default;

  /// A matrix without padding.
  constexpr MatrixView(T* data, Size rows, Size cols, Layout layout = Layout::column_major)
      : MatrixView{data, rows, cols, layout, layout == Layout::column_major ? rows : cols} {}

  /// `leading` is the distance between columns or, if the layout is row-major, between rows.
  constexpr MatrixView(T* data, Size rows, Size cols, Layout layout, Size leading)
      : data_{data}, rows_{rows}, cols_{cols}, leading_{leading}, layout_{layout} {}

  /// A mutable view converts to a read-only one.
  template <Element U>
    requires std::same_as<const U, T>
  constexpr MatrixView(const MatrixView<U, Space>& other)
      : MatrixView{
            MatrixView{other.data(), other.rows(), other.cols(), other.layout(), other.leading()}.batched(
                other.batches(), other.batch_stride())} {}

  /// The same elements with rows and columns exchanged: BLAS's op(A) = Aᵀ.
  [[nodiscard]] constexpr MatrixView transposed() const {
    const Layout other = layout_ == Layout::column_major ? Layout::row_major : Layout::column_major;
    return MatrixView{data_, cols_, rows_, other, leading_}.batched(batches_, batch_stride_);
  }

  /// The `rows` × `cols` elements from (row, col) on. Throws InvalidArgument unless they lie within this
  /// matrix, since no operation could tell later.
  [[nodiscard]] constexpr MatrixView block(Size row, Size col, Size rows, Size cols) const {
    detail::require_block_side("rows", row, rows, rows_);
    detail::require_block_side("columns", col, cols, cols_);
    return MatrixView{data_ + offset(row, col), rows, cols, layout_, leading_}.batched(batches_,
                                                                                       batch_stride_);
  }

  /// `count` matrices like this one, `stride` elements apart. A stride of 0 repeats an input.
  [[nodiscard]] constexpr MatrixView batched(Size count, Size stride) const {
    MatrixView batch = *this;
    batch.batches_ = count;
    batch.batch_stride_ = stride;
    return batch;
  }

  /// The distance of an element from data().
  [[nodiscard]] constexpr Size offset(Size row, Size col, Size batch = 0) const {
    return batch * batch_stride_ +
           (layout_ == Layout::column_major ? row + col * leading_ : row * leading_ + col);
  }

  [[nodiscard]] constexpr T* data() const { return data_; }
  [[nodiscard]] constexpr Size rows() const { return rows_; }
  [[nodiscard]] constexpr Size cols() const { return cols_; }
  [[nodiscard]] constexpr Layout layout() const { return layout_; }
  [[nodiscard]] constexpr Size leading() const { return leading_; }
  [[nodiscard]] constexpr Size batches() const { return batches_; }
  [[nodiscard]] constexpr Size batch_stride() const { return batch_stride_; }

 private:
  T* data_ = nullptr;
  Size rows_ = 0;
  Size cols_ = 0;
  Size leading_ = 0;
  Size batches_ = 1;
  Size batch_stride_ = 0;
  Layout layout_ = Layout::column_major;
};

template <class T>
  requires Element<std::remove_const_t<T>>
using HostMatrixView = MatrixView<T, Host>;

template <class T>
  requires Element<std::remove_const_t<T>>
using DeviceMatrixView = MatrixView<T, Device>;

}  // namespace checkmat
