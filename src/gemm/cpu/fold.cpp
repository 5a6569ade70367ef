#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "backend/cpu_launch.hpp"
#include "backend/wide.hpp"
#include "gemm/cpu/steps.hpp"

namespace checkmat::detail {
namespace {

constexpr Size block_rows = 128;

/// Folds up to block_rows rows of one panel.
template <Real T>
class FoldBlock {
 public:
  FoldBlock(const Fold& fold, Size row, Size panel, Size batch)
      : fold_{fold},
        first_{row, fold.panels.begin(panel), batch},
        rows_{std::min(block_rows, fold.rows - row)},
        cols_{fold.panels.end(panel) - first_.col},
        first_sum_{panel * groups} {}

  void run() {
    if (!weigh()) return;
    if (fold_.x.by_rows) {
      for (Size i = 0; i < rows_; ++i) along_row(i);
    } else {
      for (Size group = 0; group < groups; ++group) down_columns(group);
    }
    if (!fold_.repeats()) publish_levels();
  }

 private:
  static constexpr Size groups = Panels::groups;

  /// Returns whether there is anything to do.
  bool weigh() {
    bool needed = !fold_.repeats();
    std::fill_n(peaks_, cols_, 0);
    for (Size j = 0; j < cols_; ++j) weights_[j] = Weights<T>::plain(first_.col + j);
    if (fold_.measures) return true;
    const Weights<T> w = fold_.weights<T>(first_.batch);
    for (Size j = 0; j < cols_; ++j) {
      if (w.is_plain(first_.col + j)) continue;
      weights_[j] = w.lifted(first_.col + j, w.lift(first_.col + j));
      needed = true;
    }
    return needed;
  }

  CHECKMAT_WIDE void down_columns(Size group) {
    T sums[block_rows]{};
    T squares[block_rows]{};
    for (Size j = group; j < cols_; j += groups) {
      const T* column = fold_.x.at<T>({first_.row, first_.col + j, first_.batch});
      const T weight = weights_[j];
      std::uint32_t peak = 0;
      for (Size i = 0; i < rows_; ++i) {
        const T term = weight * column[i];
        sums[i] += term;
        squares[i] += term * term;
        peak = std::max(peak, size_word(column[i]));
      }
      peaks_[j] = peak;
    }
    for (Size i = 0; i < rows_; ++i) finish(i, group, sums[i], squares[i]);
  }

  CHECKMAT_WIDE void along_row(Size i) {
    T sums[groups]{};
    T squares[groups]{};
    const T* row = fold_.x.at<T>({first_.row + i, first_.col, first_.batch});
    for (Size j = 0; j < cols_; ++j) peaks_[j] = std::max(peaks_[j], size_word(row[j]));
    for (Size j = 0; j < cols_; j += groups) {
      for (Size group = 0, count = std::min(groups, cols_ - j); group < count; ++group) {
        const T term = weights_[j + group] * row[j + group];
        sums[group] += term;
        squares[group] += term * term;
      }
    }
    for (Size group = 0; group < groups; ++group) finish(i, group, sums[group], squares[group]);
  }

  void finish(Size i, Size group, T sum, T squares) const {
    const T scale = fold_.scale_for(sum, squares);
    if (scale != 1) squares = 0;
    for (Size j = group; scale != 1 && j < cols_; j += groups) {
      const T term = weights_[j] * *fold_.x.at<T>({first_.row + i, first_.col + j, first_.batch}) * scale;
      squares += term * term;
    }
    fold_.finish<T>({first_.row + i, first_sum_ + group, first_.batch}, sum, std::sqrt(squares) / scale);
  }

  void publish_levels() const {
    std::uint32_t* const levels = fold_.levels.of(fold_.matrix, first_.batch);
    std::uint32_t top = 0;
    std::uint32_t lifted = 0;
    for (Size j = 0; j < cols_; ++j) {
      const std::uint32_t level = level_of<T>(peaks_[j]);
      top = std::max(top, level);
      if (fold_.measures) {
        CpuTeam::atomic_max(levels + first_.col + j, level);
      } else if (level > 0) {
        const int lift = fold_.weights<T>(first_.batch).lift(first_.col + j);
        lifted = std::max(lifted, level + static_cast<std::uint32_t>(lift));
      }
    }
    CpuTeam::atomic_max(fold_.measures ? levels + fold_.panels.cols : levels, top);
    if (!fold_.measures) CpuTeam::atomic_max(levels + 1, lifted);
  }

  const Fold& fold_;
  Place first_;
  Size rows_;
  Size cols_;
  Size first_sum_;
  T weights_[Panels::widest];
  std::uint32_t peaks_[Panels::widest];
};

}  // namespace

void CpuGemmSteps::fold(const Fold& fold, Lane /*lane*/) const {
  const Size blocks = divide_up(fold.rows, block_rows);
  const Size panels = fold.panels.count;
  in_parallel(threads(fold.rows * fold.panels.cols * fold.batches), nullptr, [&](const CpuTeam& team) {
    team.for_each(fold.prime.work(), fold.prime);
    team.for_each(blocks * panels * fold.batches, [&](Size item) {
      const Size row = item % blocks * block_rows;
      if (fold.x.storage == Storage::f64) {
        FoldBlock<double>{fold, row, item / blocks % panels, item / blocks / panels}.run();
      } else {
        FoldBlock<float>{fold, row, item / blocks % panels, item / blocks / panels}.run();
      }
    });
  });
}

}  // namespace checkmat::detail
