#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <checkmat/check/detail/strike_draw.hpp>

#include "checkpoint/redundant/replica.hpp"

namespace checkmat::detail {

/// The injector's side of one redundant call. The callable has no hooks, so a fault strikes what it wrote: at
/// `compute` one replica's outputs, and at `output` the caller's, between the commit and its check. A
/// persistent fault is one replica that is always wrong, at either site. A context's injector strikes only
/// that context's replicas.
class ReplicaRehearsal {
 public:
  /// The place of the caller's outputs. The replicas' places are their numbers.
  static constexpr std::size_t committed = 3;

  /// Draws the faults. The first `certain` replicas are sure to run.
  void begin(ErasedArguments arguments, std::span<const Replica> replicas, std::size_t certain);

  /// Applies the faults that are due at a place, after the seat's earlier work.
  void strike(std::size_t place, Seat& seat, const ArgumentAddresses& outputs);

 private:
  struct Drawn {
    std::shared_ptr<Injector> injector;
    Strike strike;
  };

  void offer(std::vector<Target>& targets, Site site, std::size_t place) const;

  ErasedArguments arguments_;
  std::vector<Drawn> drawn_;
};

}  // namespace checkmat::detail
