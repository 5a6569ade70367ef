#include "solvers/amg/aggregation.hpp"

#include <numeric>

namespace checkmat::detail::amg {
namespace {

class Aggregator {
 public:
  Aggregator(const Matrix& graph, std::span<const Grade> grades, int threads)
      : graph_{graph}, grades_{grades}, threads_{threads}, sets_(graph.rows) {
    for_rows(graph.rows, threads, [&](Index i) { sets_[i] = loose; });
  }

  /// A node whose mutual neighbours are all loose founds a set with them. Mutual ones only, or a hub would
  /// swallow nodes for which it hardly matters.
  void found_sets() {
    for (Index i = 0; i < graph_.rows; ++i) {
      if (sets_[i] == loose && can_found(i)) found(i, mutual);
    }
  }

  /// Each loose node joins the set of its strongest neighbour that had one before this pass.
  void grow_sets() {
    Unfilled<Index> grown(graph_.rows);
    for_rows(graph_.rows, threads_, [&](Index i) { grown[i] = sets_[i] == loose ? best_set(i) : sets_[i]; });
    sets_ = std::move(grown);
  }

  /// What is still loose has only one-sided connections.
  void place_the_rest() {
    for (Index i = 0; i < graph_.rows; ++i) {
      if (sets_[i] != loose) continue;
      sets_[i] = best_set(i);
      const auto row = grades_.subspan(graph_.offsets[i], graph_.offsets[i + 1] - graph_.offsets[i]);
      if (sets_[i] == loose && std::ranges::any_of(row, [](Grade grade) { return grade > 0; })) found(i, 1);
    }
  }

  [[nodiscard]] Aggregates lists() const {
    Aggregates result;
    result.offsets.resize(count_ + 1);
    for (const Index set : sets_) {
      if (set != loose) ++result.offsets[set + 1];
    }
    std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
    result.nodes.resize(result.offsets.back());
    std::vector<Index> ends = result.offsets;
    for (Index i = 0; i < graph_.rows; ++i) {
      if (sets_[i] != loose) result.nodes[ends[sets_[i]]++] = i;
    }
    return result;
  }

 private:
  static constexpr Index loose = -1;

  [[nodiscard]] bool can_found(Index i) const {
    bool any = false;
    for (Size k = graph_.offsets[i]; k < graph_.offsets[i + 1]; ++k) {
      if (grades_[k] < mutual) continue;
      if (sets_[graph_.columns[k]] != loose) return false;
      any = true;
    }
    return any;
  }

  void found(Index i, Grade least_grade) {
    for (Size k = graph_.offsets[i]; k < graph_.offsets[i + 1]; ++k) {
      if (grades_[k] >= least_grade) sets_[graph_.columns[k]] = count_;
    }
    sets_[i] = count_++;
  }

  [[nodiscard]] Index best_set(Index i) const {
    Index set = loose;
    int best = 0;
    for (Size k = graph_.offsets[i]; k < graph_.offsets[i + 1]; ++k) {
      if (const int grade = grades_[k] % mutual; grade > best && sets_[graph_.columns[k]] != loose) {
        best = grade;
        set = sets_[graph_.columns[k]];
      }
    }
    return set;
  }

  const Matrix& graph_;
  std::span<const Grade> grades_;
  int threads_;
  Unfilled<Index> sets_;
  Index count_ = 0;
};

}  // namespace

Aggregates aggregate(const Matrix& graph, std::span<const Grade> grades, int threads) {
  Aggregator aggregator{graph, grades, threads};
  aggregator.found_sets();
  aggregator.grow_sets();
  aggregator.place_the_rest();
  return aggregator.lists();
}

}  // namespace checkmat::detail::amg
