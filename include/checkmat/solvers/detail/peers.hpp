#pragma once

// What a solver needs of the other ranks that hold parts of its system. It knows nothing of MPI.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include <checkmat/check/detail/finding.hpp>
#include <checkmat/core/error.hpp>

namespace checkmat::detail {

/// What a rank adds to a reduction, and what every rank gets back.
struct Share {
  std::array<double, 4> sums{};  ///< NaN if a term is not finite
  std::array<Size, 2> totals{};
  std::array<std::uint64_t, 4> maxima{};
  Finding fault{};  ///< that of the lowest rank which has one
  int rank = -1;    ///< which that is
};

/// A rank could not get a reduction whole, and so all have given up.
class LostRank : public Error {
 public:
  LostRank(int rank, const std::string& message) : Error{message}, rank_{rank} {}
  [[nodiscard]] int rank() const { return rank_; }

 private:
  int rank_;
};

/// Every rank calls the same members in the same order, and all but the first three only inside together().
class Peers {
 public:
  /// Told of the reductions, until together() returns.
  struct Watcher {
    /// The injector's chance at the words of a message. Its channel is below `channels`.
    std::function<void(int channel, std::span<std::uint64_t> words)> strike{};
    std::function<void(const Finding&)> found{};
  };

  static constexpr int channels = 4;

  Peers() = default;
  Peers(const Peers&) = delete;
  Peers(Peers&&) = delete;
  Peers& operator=(const Peers&) = delete;
  Peers& operator=(Peers&&) = delete;
  virtual ~Peers() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int ranks() const = 0;
  [[nodiscard]] virtual Size message_words() const = 0;

  /// Runs `work`. If it throws on any rank, the others are called back from wherever they wait, and all
  /// throw.
  virtual void together(const std::function<void()>& work) = 0;

  virtual void watch(Watcher watcher) = 0;

  /// One collective. Every rank gets the same bits, also if a message was damaged on the way.
  virtual Share reduce(const Share& share) = 0;

  /// The halo exchanges that have been begun.
  [[nodiscard]] virtual Size exchanges() const = 0;

  /// Sends each neighbour its message, and awaits one from each. Both buffers hold them end to end.
  virtual void begin_exchange(const std::byte* outgoing, std::byte* incoming) = 0;
  virtual void end_exchange() = 0;
};

/// Gives the result of `work`, which it hands to `guard` as a function without one.
template <std::invocable Work>
auto result_through(const std::invocable<const std::function<void()>&> auto& guard, Work&& work) {
  if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
    guard([&] { work(); });
  } else {
    std::optional<std::remove_cvref_t<std::invoke_result_t<Work>>> result;
    guard([&] { result.emplace(work()); });
    return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access): or `guard` has thrown
  }
}

/// Peers::together() for work with a result, and for a solver without peers.
template <std::invocable Work>
auto together(Peers* peers, Work&& work) {
  return result_through(
      [peers](const std::function<void()>& call) { peers ? peers->together(call) : call(); }, work);
}

}  // namespace checkmat::detail
