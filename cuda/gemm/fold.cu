#include <array>
#include <cstddef>

#include "chain.cuh"
#include "gemm/block_fold.cuh"
#include "gemm/kernels.hpp"
#include "team.cuh"

namespace checkmat::detail {
namespace {

/// A block takes `span` strips. That is 1 except in a repeat, which mostly finds nothing to do and should
/// then be over quickly even on the few multiprocessors that the product leaves free.
struct FoldGrid {
  Fold fold;
  unsigned strips = 0;
  unsigned span = 1;
  unsigned spans = 0;
};

template <Element T, bool Vector, bool Copies>
__global__ void __launch_bounds__(fold_threads, Vector           ? 4
                                                : sizeof(T) == 8 ? 2
                                                                 : 3)
    fold_rows(const __grid_constant__ FoldGrid grid) {
  const Fold& fold = grid.fold;
  // The end of the result was written last, and may still be in the cache.
  const unsigned index = fold.matrix == Levels::result ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  const unsigned strip = index % grid.spans * grid.span;
  BlockFold<T, Vector> block{fold, strip, index / grid.spans};
  follow_previous_kernel();
  if (!Copies && fold.repeats()) {
    GridTeam::for_each(fold.prime.work(), fold.prime);
    block.repeat(least(grid.span, grid.strips - strip));
  } else {
    block.template run<Copies>();
  }
}

template <Element T>
void launch(const Fold& fold, Chain chain) {
  const bool vector = folds_vectors(fold);
  const Size rows =
      (vector ? rows_of_thread<T, true> : rows_of_thread<T, false>)*(fold.x.by_rows ? 1 : warp_size);
  const Size lines = (fold.x.by_rows ? 1 : Panels::groups) * fold.panels.count * fold.batches;
  const Size strips = divide_up(fold.rows, rows);
  constexpr Size repeated_bytes = Size{sizeof(T) == 2 ? 64 : 256} << 10;
  const Size strip_bytes = rows * fold.panels.width * Size{sizeof(T)} / (fold.x.by_rows ? 1 : Panels::groups);
  const Size span = fold.repeats() ? divide_up(repeated_bytes, strip_bytes) : 1;
  const Size spans = divide_up(strips, span);
  const auto kernel = !vector     ? fold_rows<T, false, false>
                      : fold.copy ? fold_rows<T, true, true>
                                  : fold_rows<T, true, false>;
  launch_chained(kernel, static_cast<unsigned>(spans * lines), fold_threads, chain,
                 FoldGrid{fold, static_cast<unsigned>(strips), static_cast<unsigned>(span),
                          static_cast<unsigned>(spans)});
}

}  // namespace

bool folds_vectors(const Fold& fold) {
  return !fold.x.by_rows && fold.x.aligned() && fold.rows * bytes_of(fold.x.storage) % 16 == 0 &&
         (!fold.copy || fold.copy.aligned());
}

void launch_fold(const Fold& fold, Chain chain) {
  constexpr std::array launchers{&launch<double>, &launch<float>, &launch<Half>, &launch<BFloat16>};
  launchers.at(static_cast<std::size_t>(fold.x.storage))(fold, chain);
}

}  // namespace checkmat::detail
