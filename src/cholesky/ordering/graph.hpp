#pragma once

#include <cstdint>
#include <span>

#include <checkmat/core/types.hpp>

namespace checkmat::detail::ordering {

/// A view of an undirected graph without loops. Rows may have gaps between them, so that threads can write
/// them without first agreeing on their lengths.
struct Graph {
  std::span<Index> starts;
  std::span<Index> ends;
  std::span<Index> targets;
  std::span<Index> strengths;  ///< how many edges each one stands for; empty if all stand for one
  std::span<Index> weights;    ///< how many rows of the matrix each vertex stands for
  Index weight = 0;            ///< their sum
  Index edges = 0;             ///< the sum of the degrees

  [[nodiscard]] Index size() const { return static_cast<Index>(weights.size()); }
  [[nodiscard]] Index degree(Index v) const { return ends[v] - starts[v]; }
  [[nodiscard]] std::span<Index> neighbours(Index v) const { return targets.subspan(starts[v], degree(v)); }
};

/// A hash in which each bit depends on all bits of `x`.
[[nodiscard]] constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// The SplitMix64 generator. The standard's distributions differ between libraries.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_{scramble(seed)} {}

  std::uint64_t next() { return scramble(state_ += 0x9e3779b97f4a7c15); }
  Index below(Index n) { return static_cast<Index>(((next() >> 32) * static_cast<std::uint64_t>(n)) >> 32); }

 private:
  std::uint64_t state_;
};

}  // namespace checkmat::detail::ordering
