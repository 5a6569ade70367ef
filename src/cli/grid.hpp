#pragma once

// Dense matrices whose element type is chosen at run time, so that the commands are compiled once for all.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <string_view>

#include <checkmat/core/half.hpp>
#include <checkmat/ops/detail/gemm_plan.hpp>

namespace checkmat::cli {

using detail::Storage;

[[nodiscard]] inline Storage storage_of(std::string_view precision) {
  if (precision == "f16") return Storage::f16;
  if (precision == "bf16") return Storage::bf16;
  return precision == "f64" ? Storage::f64 : Storage::f32;
}

/// Gives `work(T{})` for the element type T.
template <std::invocable<double> Work>
CHECKMAT_SHARED auto with_element(Storage storage, Work work) {
  if (storage == Storage::f64) return work(double{});
  if (storage == Storage::f32) return work(float{});
  if (storage == Storage::f16) return work(Half{});
  return work(BFloat16{});
}

[[nodiscard]] CHECKMAT_SHARED int width_in_bits(Storage storage) {
  return with_element(storage, []<Element T>(T) { return static_cast<int>(8 * sizeof(T)); });
}

/// To nearest. On the way to 16 bits the float is rounded to odd, so that the two roundings act as one.
template <Element T>
[[nodiscard]] CHECKMAT_SHARED T narrowed(double value) {
  if constexpr (Real<T>) {
    return static_cast<T>(value);
  } else {
    const auto near = static_cast<float>(value);
    if (near == value || !detail::is_finite(near)) return T{near};
    const std::uint32_t toward_zero = detail::to_bits(near) - (std::fabs(near) > std::fabs(value) ? 1U : 0U);
    return T{detail::from_bits<float>(toward_zero | 1U)};
  }
}

[[nodiscard]] CHECKMAT_SHARED double rounded(Storage storage, double value) {
  return with_element(storage,
                      [value]<Element T>(T) -> double { return static_cast<Scalar<T>>(narrowed<T>(value)); });
}

/// A column-major matrix without padding that somebody else owns, on the host or on a GPU.
struct Grid {
  void* data = nullptr;
  Storage storage = Storage::f64;
  Size rows = 0;
  Size cols = 0;

  [[nodiscard]] CHECKMAT_SHARED Size size() const { return rows * cols; }

  /// T must be the storage's type. Unlike get() it does not branch, so that several loads can be in flight.
  template <Element T>
  [[nodiscard]] CHECKMAT_SHARED double get_as(Size index) const {
    return static_cast<Scalar<T>>(static_cast<const T*>(data)[index]);
  }

  [[nodiscard]] CHECKMAT_SHARED double get(Size index) const {
    return with_element(storage, [&]<Element T>(T) { return get_as<T>(index); });
  }

  CHECKMAT_SHARED void set(Size index, double value) const {
    with_element(storage, [elements = data, index, value]<Element T>(T) {
      static_cast<T*>(elements)[index] = narrowed<T>(value);
    });
  }
};

}  // namespace checkmat::cli
