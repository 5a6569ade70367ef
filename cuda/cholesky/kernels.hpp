#pragma once

// The kernels of Cholesky's fronts and sweeps, for host code.

#include <cstdint>

#include <cuda_runtime_api.h>

#include "chain.hpp"
#include "cholesky/engine.hpp"
#include "cholesky/schedule.hpp"

namespace checkmat::detail {

/// One more than the first stage that had a troubled front, or 0. Later stages then do nothing.
struct StopWord {
  Index* on_device = nullptr;
  Index* on_host = nullptr;
};

template <Real T>
struct FrontLaunch {
  Factoring<T> data;
  const Task* tasks = nullptr;
  const FrontNotes* notes = nullptr;
  std::uint32_t* progress = nullptr;  ///< from Front::tiles on, the finished tiles in each row of a panel's
  std::uint32_t* judged = nullptr;    ///< for each front, the finished tasks of its verdict
  double* sums = nullptr;
  StopWord stop;
  Index stage = 0;
  Index applied = 0;  ///< the columns of large fronts whose product the vendor has left in these tiles
};

template <Real T>
struct SweepLaunch {
  Sweeping<T> data;
  const Task* tasks = nullptr;  ///< all of them
  Size first = 0;
  const FrontNotes* notes = nullptr;
  // These start as zeros.
  std::uint32_t* solved = nullptr;   ///< for each front, the pivot tiles that the backward sweep has finished
  std::uint32_t* arrived = nullptr;  ///< and the row tiles that its children have passed on
  Bits<T>* relay = nullptr;          ///< the unknowns, on their way to their front's other blocks
};

template <Real T>
void launch_small_fronts(const FrontLaunch<T>& launch, Size count, Index rows, cudaStream_t stream);

/// Once for each device, before launch_tiles(). Returns whether the kernels may overlap in a Chain.
template <Real T>
[[nodiscard]] bool prepare_tiles();

template <Real T>
void launch_tiles(const FrontLaunch<T>& launch, Size count, Chain chain);

template <Real T>
void launch_verdicts(const FrontLaunch<T>& launch, Size count, Chain chain);

template <Real T>
void launch_sweep(const SweepLaunch<T>& launch, Size count, bool forward, cudaStream_t stream);

}  // namespace checkmat::detail
