#pragma once

// The injector's side of a kernel. With no injector a hook is one comparison with a kernel argument; given an
// empty Strikes as a constant, the compiler removes even that.

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/core/detail/team.hpp>

namespace checkmat::detail {

/// The places where a kernel offers a value to the injector. `memory` is struck between steps instead.
/// `operand` is a row sum that went wrong through what was loaded, so that its shadow is wrong in the same
/// way.
enum class Hook : std::uint8_t {
  memory,
  row_sum,
  operand,
  output,
  checksum,
  residual,
  solution,
  direction,
  combination,
  scalar
};

enum class Effect : std::uint8_t { flip, zero, random, not_finite };

/// One fault: `effect` on the elements first, first + stride, … up to first + span.
struct Strike {
  Hook hook = Hook::memory;
  Effect effect = Effect::flip;
  bool persistent = false;
  bool counted = true;  ///< false for the companions of another strike
  int stage = 0;
  std::uint32_t bit = 0;
  std::byte* address = nullptr;
  Size element_bytes = 0;
  Size first = 0;
  std::uint32_t span = 0;
  std::uint32_t stride = 1;
  std::uint32_t across_span = 0;  ///< in a dense matrix, the same for the columns
  std::uint32_t across_stride = 1;
  std::uint64_t pattern = 0;
  Size step = 0;  ///< it strikes from this step on, until it has fired or, if persistent, for good

  bool armed = false;
  bool stuck_high = false;  ///< the value that a persistent flip holds its bit at
  std::uint32_t fired = 0;

  template <Word T>
  CHECKMAT_SHARED T corrupt(Size element, T value) {
    constexpr auto infinity = static_cast<Bits<T>>(sizeof(T) == 8 ? 0x7FF0000000000000ULL : 0x7F800000ULL);
    return from_bits<T>(corrupt_bits(element, to_bits(value), infinity));
  }

  template <std::unsigned_integral U>
  CHECKMAT_SHARED U corrupt_bits(Size element, U before, U infinity) {
    constexpr int width = 8 * sizeof(U);
    const auto mask = static_cast<U>(U{1} << (bit % width));
    const auto noise = static_cast<U>(scramble(pattern + static_cast<std::uint64_t>(element)));
    U after = 0;
    if (effect == Effect::random) after = noise;
    if (effect == Effect::not_finite)
      after = static_cast<U>(infinity | ((noise & 1U) != 0 ? noise : noise << (width - 2)));
    if (effect == Effect::flip) after = before ^ mask;
    if (effect == Effect::flip && persistent && hook == Hook::memory) {
      if (fired == 0) stuck_high = (after & mask) != 0;
      after = static_cast<U>(stuck_high ? before | mask : before & ~mask);
    }
    if (after != before) fired = 1;
    return after;
  }

  CHECKMAT_SHARED void corrupt_memory() {
    for (Size i = first; i <= first + span; i += stride) {
      std::byte* place = address + i * element_bytes;
      if (element_bytes == 4) store_as(place, corrupt(i, load_as<std::uint32_t>(place)));
      if (element_bytes == 8) store_as(place, corrupt(i, load_as<std::uint64_t>(place)));
    }
  }
};

/// The strikes of one operation, in the memory of the back end.
struct Strikes {
  Strike* list = nullptr;
  int count = 0;
  int stage = 0;        ///< tells apart the programs of one step that have the same hooks
  Size first_step = 0;  ///< the steps that the operation has taken before this program

  /// Every thread calls this where a step begins. It corrupts memory and arms the hooks.
  CHECKMAT_SHARED void begin_step(Team auto& team, Size step = 0) const {
    if (count == 0) return;
    team.sync();
    if (team.leader()) arm(list, count, first_step + step);
    team.sync();
  }

  template <Real T>
  [[nodiscard]] CHECKMAT_SHARED T hit(Hook hook, Size element, T value) const {
    if (count == 0) [[likely]] {
      return value;
    }
    CHECKMAT_NO_UNROLL
    for (int k = 0; k < count; ++k) {
      Strike& strike = list[k];
      const auto distance = static_cast<std::uint32_t>(element - strike.first);
      if (strike.hook == hook && strike.stage == stage && distance <= strike.span && strike.armed &&
          distance % strike.stride == 0) {
        value = strike.corrupt(element, value);
      }
    }
    return value;
  }

 private:
  CHECKMAT_COLD static void arm(Strike* list, int count, Size step) {
    for (int k = 0; k < count; ++k) {
      Strike& strike = list[k];
      strike.armed = step >= strike.step && (strike.persistent || strike.fired == 0);
      if (strike.armed && strike.hook == Hook::memory) strike.corrupt_memory();
    }
  }
};

}  // namespace checkmat::detail
