#include "checkpoint/redundant/rehearsal.hpp"

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <cstring>

namespace checkmat::detail {
namespace {

/// `window` holds the words from the strike's first on.
template <std::unsigned_integral U>
void corrupt_window(Strike& strike, std::vector<std::byte>& window, U infinity) {
  for (std::size_t k = 0; k <= strike.span; k += strike.stride) {
    U word = 0;
    std::memcpy(&word, &window[k * sizeof(U)], sizeof(U));
    word = strike.corrupt_bits(strike.first + static_cast<Size>(k), word, infinity);
    std::memcpy(&window[k * sizeof(U)], &word, sizeof(U));
  }
}

void corrupt_array(Strike& strike, Seat& seat, std::byte* array) {
  const Size width = strike.element_bytes;
  std::byte* const first = array + strike.first * width;
  std::vector<std::byte> window(static_cast<std::size_t>((strike.span + 1) * width));
  seat.copy(window.data(), first, std::ssize(window));
  seat.synchronize();
  if (width == 1) corrupt_window<std::uint8_t>(strike, window, 0x7F);
  if (width == 2) corrupt_window<std::uint16_t>(strike, window, 0x7C00);
  if (width == 4) corrupt_window<std::uint32_t>(strike, window, 0x7F800000);
  if (width == 8) corrupt_window<std::uint64_t>(strike, window, 0x7FF0000000000000);
  seat.copy(first, window.data(), std::ssize(window));
  seat.synchronize();
}

}  // namespace

void ReplicaRehearsal::begin(ErasedArguments arguments, std::span<const Replica> replicas,
                             std::size_t certain) {
  arguments_ = arguments;
  drawn_.clear();
  const auto injector_of = [](const Replica& replica) { return replica.seat().settings().injector; };
  for (std::size_t first = 0; first < replicas.size(); ++first) {
    const std::shared_ptr<Injector> injector = injector_of(replicas[first]);
    if (!injector || std::ranges::count(replicas.first(first), injector, injector_of) > 0) continue;
    const bool at_commit = first == 0 && !injector->options().persistent;
    std::vector<Target> targets;
    if (at_commit) offer(targets, Site::output, committed);
    for (std::size_t r = first; r < std::max(certain, first + 1); ++r) {
      if (injector_of(replicas[r]) != injector) continue;
      offer(targets, Site::compute, r);
      if (!at_commit) offer(targets, Site::output, r);
    }
    for (const Strike& strike : StrikeDraw::draw(*injector, targets, false))
      drawn_.push_back({injector, strike});
  }
}

/// An element of any type is struck as words of the greatest width, up to 8 bytes, that divides it.
void ReplicaRehearsal::offer(std::vector<Target>& targets, Site site, std::size_t place) const {
  for (std::size_t k = 0; k < arguments_.size(); ++k) {
    const ErasedArgument& argument = arguments_[k];
    if (!argument.is_output()) continue;
    const Size width = std::min<Size>(argument.element_bytes & -argument.element_bytes, 8);
    targets.push_back({.site = site,
                       .length = argument.bytes() / width,
                       .element_bytes = width,
                       .weight = static_cast<double>(argument.bytes()),
                       .stage = static_cast<int>(place * arguments_.size() + k)});
  }
}

void ReplicaRehearsal::strike(std::size_t place, Seat& seat, const ArgumentAddresses& outputs) {
  for (Drawn& drawn : drawn_) {
    const auto stage = static_cast<std::size_t>(drawn.strike.stage);
    const bool fired = drawn.strike.fired != 0;
    if (stage / arguments_.size() != place || (fired && !drawn.strike.persistent)) continue;
    corrupt_array(drawn.strike, seat, outputs[stage % arguments_.size()]);
    if (!fired) StrikeDraw::credit(*drawn.injector, {&drawn.strike, 1});
  }
}

}  // namespace checkmat::detail
