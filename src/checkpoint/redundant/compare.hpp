#pragma once

// The vote's one kernel. It reads two arrays once, and finds the first place where they disagree.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <checkmat/core/detail/arithmetic.hpp>
#include <checkmat/core/detail/team.hpp>

namespace checkmat::detail {

/// The byte that a replica's copy of an out() starts with. The first two differ in every bit, and none makes
/// a NaN, which would spread alike through every replica that read it.
CHECKMAT_SHARED constexpr std::uint8_t replica_fill(int replica) {
  return replica == 0 ? 0x5A : replica == 1 ? 0xA5 : 0x69;
}

/// When two elements agree although their bits differ.
struct VoteRule {
  Size element_bytes = 1;
  const std::byte* value_bits = nullptr;  ///< of one element, in the voter's memory; null if all bits count
  bool tolerant = false;                  ///< the elements are floats or doubles, under this tolerance:
  double rtol = 0;
  double atol = 0;

  /// The smaller magnitude counts, so that a corrupt value cannot widen its own threshold.
  [[nodiscard]] CHECKMAT_SHARED double threshold(double x, double y) const {
    return atol + rtol * least(std::fabs(x), std::fabs(y));
  }

  template <Real T>
  [[nodiscard]] CHECKMAT_SHARED bool accepts(T x, T y) const {
    if (to_bits(x) == to_bits(y) || (std::isnan(x) && std::isnan(y))) return true;
    if (is_fill(x) && is_fill(y)) return false;
    const double gap = std::fabs(double{x} - double{y});
    return is_finite(gap) && gap <= threshold(x, y);
  }

 private:
  template <Real T>
  CHECKMAT_SHARED static bool is_fill(T x) {
    constexpr Bits<T> ones = ~Bits<T>{0} / 0xFF;
    const Bits<T> bits = to_bits(x);
    return bits == ones * replica_fill(0) || bits == ones * replica_fill(1) || bits == ones * replica_fill(2);
  }
};

/// The result of one comparison. With the last two members, one that never ran or ran in part does not pass.
struct Ballot {
  Size first = no_row;  ///< a byte of the first element that differs
  Size compared = 0;    ///< bytes
  Size ticket = 0;

  CHECKMAT_SHARED void merge(const Ballot& other) {
    first = least(first, other.first);
    compared += other.compared;
    ticket = greatest(ticket, other.ticket);
  }
};

struct CompareCopies {
  using Result = Nothing;

  const std::byte* a;
  const std::byte* b;
  Size bytes;
  VoteRule rule;
  Size ticket;
  Ballot* ballot;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    const std::uintptr_t addresses =
        reinterpret_cast<std::uintptr_t>(a) | reinterpret_cast<std::uintptr_t>(b);
    Ballot mine{.ticket = ticket};
    if (addresses % 16 == 0) {
      scan<std::uint64_t, 2>(team, mine);
    } else if (addresses % 8 == 0) {
      scan<std::uint64_t, 1>(team, mine);
    } else if (addresses % 4 == 0) {
      scan<std::uint32_t, 1>(team, mine);
    } else {
      scan<std::uint8_t, 1>(team, mine);
    }
    const Ballot all = team.reduce(mine);
    if (team.leader()) *ballot = all;
    return {};
  }

 private:
  /// In loads of `Count` words. Floats and doubles are aligned, so none of them straddles two loads.
  template <std::unsigned_integral U, int Count>
  CHECKMAT_SHARED void scan(Team auto& team, Ballot& mine) const {
    struct alignas(sizeof(U) * Count) Load {
      U words[Count];
    };
    constexpr Size width = sizeof(Load);
    const auto load = [](const std::byte* address) {
#ifdef __CUDA_ARCH__
      return *reinterpret_cast<const Load*>(address);  // a memcpy would be cut into narrower loads
#else
      Load loaded;
      std::memcpy(&loaded, address, sizeof(Load));
      return loaded;
#endif
    };
    team.for_each(bytes / width, [&](Size i) {
      const Load x = load(a + i * width);
      const Load y = load(b + i * width);
      if (x.words[0] != y.words[0] || x.words[Count - 1] != y.words[Count - 1])
        examine(i * width, width, mine);
      mine.compared += width;
    });
    if (!team.leader()) return;
    examine(bytes - bytes % width, bytes % width, mine);
    mine.compared += bytes % width;
  }

  CHECKMAT_SHARED void examine(Size begin, Size length, Ballot& mine) const {
    const Size step = rule.tolerant ? rule.element_bytes : 1;
    CHECKMAT_NO_UNROLL
    for (Size place = begin; place < begin + length && place < mine.first; place += step) {
      if (!agree_at(place)) mine.first = place;
    }
  }

  [[nodiscard]] CHECKMAT_SHARED bool agree_at(Size place) const {
    if (rule.tolerant) {
      return rule.element_bytes == 4 ? rule.accepts(load_as<float>(a + place), load_as<float>(b + place))
                                     : rule.accepts(load_as<double>(a + place), load_as<double>(b + place));
    }
    const auto differing = static_cast<unsigned>(a[place]) ^ static_cast<unsigned>(b[place]);
    if (differing == 0 || rule.value_bits == nullptr) return differing == 0;
    return (differing & static_cast<unsigned>(rule.value_bits[place % rule.element_bytes])) == 0;
  }
};

}  // namespace checkmat::detail
