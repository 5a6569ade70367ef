#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <checkmat/core/half.hpp>
#include <checkmat/core/view.hpp>
#include <checkmat/ops/detail/gemm_plan.hpp>

namespace checkmat::detail {

CHECKMAT_SHARED constexpr Size bytes_of(Storage storage) {
  return storage == Storage::f64 ? 8 : storage == Storage::f32 ? 4 : 2;
}

/// The storage of Scalar<T>.
CHECKMAT_SHARED constexpr Storage widened(Storage storage) {
  return storage == Storage::f64 ? Storage::f64 : Storage::f32;
}

CHECKMAT_SHARED constexpr Size round_up(Size n, Size multiple) { return divide_up(n, multiple) * multiple; }

/// Where an element lies in a batch of matrices.
struct Place {
  Size row = 0;
  Size col = 0;
  Size batch = 0;
};

/// A batch of matrices of any Element type. Whoever holds it knows their shape.
struct Strided {
  std::byte* data = nullptr;
  Storage storage = Storage::f64;
  bool by_rows = false;  ///< row-major
  Size leading = 1;
  Size batch_stride = 0;

  [[nodiscard]] CHECKMAT_SHARED explicit operator bool() const { return data != nullptr; }
  [[nodiscard]] CHECKMAT_SHARED Size row_step() const { return by_rows ? leading : 1; }
  [[nodiscard]] CHECKMAT_SHARED Size col_step() const { return by_rows ? 1 : leading; }

  [[nodiscard]] CHECKMAT_SHARED Size offset(Place place) const {
    return place.row * row_step() + place.col * col_step() + place.batch * batch_stride;
  }

  template <Plain T>
  [[nodiscard]] CHECKMAT_SHARED T* at(Place place) const {
    return reinterpret_cast<T*>(data) + offset(place);
  }

  /// An element, of a matrix that holds T or Scalar<T>.
  template <Element T>
  [[nodiscard]] CHECKMAT_SHARED Scalar<T> read(Place place) const {
    if (Real<T> || storage == Storage::f32) return *at<Scalar<T>>(place);
    return static_cast<Scalar<T>>(*at<T>(place));
  }

  [[nodiscard]] CHECKMAT_SHARED double get(Place place) const {
    if (storage == Storage::f64) return read<double>(place);
    return storage == Storage::f16 ? read<Half>(place) : read<BFloat16>(place);
  }

  CHECKMAT_SHARED void set(Place place, double value) const {
    if (storage == Storage::f64) *at<double>(place) = value;
    if (storage == Storage::f32) *at<float>(place) = static_cast<float>(value);
    if (storage == Storage::f16) *at<Half>(place) = Half{static_cast<float>(value)};
    if (storage == Storage::bf16) *at<BFloat16>(place) = BFloat16{static_cast<float>(value)};
  }

  [[nodiscard]] CHECKMAT_SHARED Strided transposed() const {
    return {data, storage, !by_rows, leading, batch_stride};
  }

  /// The matrices that start at `place`.
  [[nodiscard]] CHECKMAT_SHARED Strided from(Place place) const {
    return {data + offset(place) * bytes_of(storage), storage, by_rows, leading, batch_stride};
  }

  /// Whether every line of every matrix starts on a multiple of 16 bytes.
  [[nodiscard]] CHECKMAT_SHARED bool aligned() const {
    const Size steps = (leading | batch_stride) * bytes_of(storage);
    return (reinterpret_cast<std::uintptr_t>(data) | static_cast<std::uintptr_t>(steps)) % 16 == 0;
  }
};

}  // namespace checkmat::detail
