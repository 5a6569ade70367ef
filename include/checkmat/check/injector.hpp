#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <checkmat/core/event.hpp>
#include <checkmat/core/types.hpp>

namespace checkmat {

enum class FaultKind : std::uint8_t {
  bit,     ///< one bit of one element flips
  zero,    ///< one element becomes zero
  random,  ///< one element becomes random bits
  nan,     ///< one element becomes NaN or ±Inf
  burst,   ///< 2 to 32 elements, 1 to 16 apart: the same bit flips in each, or each becomes zero or random
  tile,    ///< an aligned block of 128 elements, or 128 × 128 of a dense product, becomes zero or random
};

[[nodiscard]] std::string_view to_string(FaultKind kind);

/// The faults that strike each operation.
struct FaultOptions {
  static constexpr int max_count = 1000;

  FaultKind kind = FaultKind::bit;
  int count = 1;                  ///< 0 to max_count
  bool persistent = false;        ///< from its first step on, a fault strikes every step and every retry
  std::optional<Site> site{};     ///< drawn if unset. An operation without this site is left alone.
  Size window = 1;                ///< a solver is first struck in an iteration drawn from [0, window)
  std::optional<Size> element{};  ///< the first element struck, modulo the length; drawn if unset
  std::optional<int> bit{};       ///< the bit that flips, modulo the width; drawn if unset
  std::uint64_t seed = 1;
};

namespace detail {
class StrikeDraw;
}

/// Corrupts the real data of every operation on the contexts that it is attached to, so that faults can be
/// rehearsed. It shares no state with the checks, and never touches a borrowed input. One seed gives one
/// sequence of faults. Use it from one thread at a time.
class Injector {
 public:
  /// Throws InvalidArgument for a count, window, element or bit out of range.
  explicit Injector(const FaultOptions& options);

  [[nodiscard]] const FaultOptions& options() const { return options_; }

  /// The faults so far that changed at least one bit. A persistent one counts once.
  [[nodiscard]] Size faults_injected() const { return injected_; }

 private:
  friend class detail::StrikeDraw;

  FaultOptions options_;
  std::uint64_t draws_ = 0;
  Size injected_ = 0;
};

}  // namespace checkmat
