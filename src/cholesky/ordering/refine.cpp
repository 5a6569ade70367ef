// Fiduccia-Mattheyses refinement of a vertex separator. A vertex that leaves the separator for one half pulls
// in its neighbours from the other. Each pass moves towards one half only, so that the separator can sweep
// over a ridge, and then returns to the best cut that it saw.

#include "cholesky/ordering/cut.hpp"
#include "cholesky/ordering/heap.hpp"

namespace checkmat::detail::ordering {
namespace {

constexpr int most_passes = 20;
constexpr double highest_ridge = 1.25;  // that a pass climbs, over the cost of its best cut

class Refiner {
 public:
  Refiner(Scratch& scratch, const Graph& graph, Cut& cut)
      : graph_{graph},
        sides_{cut.sides},
        loads_{cut.loads},
        heap_{scratch, graph.size()},
        growth_{scratch.take(graph.size())},
        members_{scratch.take(graph.size())},
        moved_{scratch.take(graph.size())} {
    for (Index v = 0; v < graph.size(); ++v)
      if (sides_[v] == separator) members_[count_++] = v;
  }

  /// Returns whether the cut improved.
  bool pass(Side to) {
    const Side from = opposite(to);
    for (const Index v : members_.first(count_)) {
      Index growth = -graph_.weights[v];
      for (const Index u : graph_.neighbours(v)) growth += sides_[u] == from ? graph_.weights[u] : 0;
      heap_.set(v, growth_[v] = growth);
    }
    const Index patience = 3 * std::min(count_, 100);  // moves since the best cut
    Loads loads = loads_;
    double least = cost(loads);
    Index moves = 0;
    Index kept_moves = 0;
    Index kept_count = count_;
    while (!heap_.empty() && moves - kept_moves <= patience && loads[from] > 0) {
      move(moved_[moves++] = heap_.pop(), to, loads);
      const double now = cost(loads);
      if (now < least) {
        least = now;
        loads_ = loads;
        kept_moves = moves;
        kept_count = count_;
      } else if (now > highest_ridge * least) {
        break;
      }
    }
    heap_.clear();
    for (Index i = kept_moves; i < moves; ++i) sides_[moved_[i]] = separator;
    for (Index i = kept_count; i < count_; ++i) sides_[members_[i]] = from;
    count_ = 0;
    for (const Index v : members_.first(kept_count))
      if (sides_[v] == separator) members_[count_++] = v;
    return kept_moves > 0;
  }

 private:
  void move(Index v, Side to, Loads& loads) {
    const Side from = opposite(to);
    sides_[v] = to;
    loads[to] += graph_.weights[v];
    loads[separator] -= graph_.weights[v];
    for (const Index u : graph_.neighbours(v)) {
      if (sides_[u] != from) continue;
      const Index weight = graph_.weights[u];
      Index growth = -weight;
      for (const Index w : graph_.neighbours(u)) {
        growth += sides_[w] == from ? graph_.weights[w] : 0;
        if (sides_[w] == separator) heap_.set(w, growth_[w] -= weight);
      }
      sides_[u] = separator;
      loads[from] -= weight;
      loads[separator] += weight;
      members_[count_++] = u;
      heap_.set(u, growth_[u] = growth);
    }
  }

  Graph graph_;
  std::span<Side> sides_;
  Loads& loads_;
  Heap heap_;
  std::span<Index> growth_;   // of the separator's weight, if this vertex leaves it
  std::span<Index> members_;  // the separator, and then what this pass pulled into it
  std::span<Index> moved_;
  Index count_ = 0;
};

}  // namespace

void refine(Workers& workers, const Graph& graph, Cut& cut) {
  Scratch scratch{workers};
  Refiner refiner{scratch, graph, cut};
  Side to = cut.loads[left] < cut.loads[right] ? left : right;
  for (int pass = 0, idle = 0; pass < most_passes && idle < 2; ++pass, to = opposite(to))
    idle = refiner.pass(to) ? 0 : idle + 1;
}

}  // namespace checkmat::detail::ordering
