#pragma once

#include <cstdint>
#include <cstring>

#include <checkmat/core/detail/team.hpp>

#include "limits.hpp"

namespace checkmat::detail {

inline constexpr unsigned whole_warp = 0xFFFFFFFFU;

/// A bit for each lane in which the condition holds.
__device__ __forceinline__ unsigned lanes_where(bool condition) {
  return __ballot_sync(whole_warp, condition ? 1 : 0);
}

/// Any object as 32-bit words, which shuffles and shared memory take.
template <Plain T>
struct Words {
  static constexpr int count = (sizeof(T) + 3) / 4;
  std::uint32_t word[count];

  __device__ __forceinline__ static Words of(const T& value) {
    Words words{};
    std::memcpy(words.word, &value, sizeof(T));
    return words;
  }

  [[nodiscard]] __device__ __forceinline__ T value() const {
    T result;
    std::memcpy(&result, word, sizeof(T));
    return result;
  }
};

/// The value of the lane whose number differs from this one's in the bits of `distance`.
template <Plain T>
__device__ __forceinline__ T exchange(const T& value, int distance) {
  Words<T> words = Words<T>::of(value);
#pragma unroll
  for (int k = 0; k < Words<T>::count; ++k)
    words.word[k] = __shfl_xor_sync(whole_warp, words.word[k], distance);
  return words.value();
}

__device__ __forceinline__ std::uint32_t warp_max(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(whole_warp, value);
#else
  for (int distance = 1; distance < warp_size; distance *= 2) value = max(value, exchange(value, distance));
  return value;
#endif
}

/// The sum of all lanes' shares, modulo 2⁶⁴.
__device__ __forceinline__ std::uint64_t warp_total(std::uint64_t share) {
#if __CUDA_ARCH__ >= 800
  // The instruction adds 32-bit words, so the low word goes in halves, which leave room for their carries.
  const auto low = static_cast<std::uint32_t>(share);
  const auto sum = [](std::uint32_t part) { return std::uint64_t{__reduce_add_sync(whole_warp, part)}; };
  return sum(low & 0xFFFFU) + (sum(low >> 16) << 16) + (sum(static_cast<std::uint32_t>(share >> 32)) << 32);
#else
  for (int distance = 1; distance < warp_size; distance *= 2) share += exchange(share, distance);
  return share;
#endif
}

/// Adds the shares of all lanes to a word, with one atomic operation.
__device__ __forceinline__ void add_from_warp(std::uint64_t* total, std::uint64_t share) {
  share = warp_total(share);
  if (threadIdx.x % warp_size == 0) atomicAdd(reinterpret_cast<unsigned long long*>(total), share);
}

/// Merges the values of each aligned group of `lanes` lanes, in a fixed order.
template <Tally T>
__device__ __forceinline__ T merge_lanes(T value, int lanes) {
#pragma unroll 1
  for (int distance = 1; distance < lanes; distance *= 2) value.merge(exchange(value, distance));
  return value;
}

}  // namespace checkmat::detail
