#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <mutex>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include <checkmat/distributed/group_options.hpp>

namespace checkmat::detail::group {

/// The panels that each member of one round has still to do.
class Queues {
 public:
  /// Each gets a run of neighbours, which share their blocks of B.
  Queues(std::span<const Size> panels, std::span<const double> shares, GroupSchedule schedule)
      : queues_(shares.size()), stealing_{schedule == GroupSchedule::stealing} {
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    double so_far = 0;
    auto begin = panels.begin();
    for (std::size_t k = 0; k < shares.size(); ++k) {
      so_far += shares[k];
      const auto end = panels.begin() + std::llround(so_far / total * static_cast<double>(panels.size()));
      queues_[k].panels.assign(begin, end);
      begin = end;
    }
  }

  [[nodiscard]] bool stealing() const { return stealing_; }

  /// The member's own next panel or, if it may steal, the last of the longest queue.
  [[nodiscard]] std::optional<Size> take(std::size_t member) {
    const std::scoped_lock lock{mutex_};
    Queue& own = queues_[member];
    own.started = true;
    if (!own.panels.empty()) {
      const Size panel = own.panels.front();
      own.panels.pop_front();
      return panel;
    }
    Queue& longest = *std::ranges::max_element(queues_, {}, &Queue::spare);
    if (!stealing_ || longest.spare() <= 0) return {};
    const Size panel = longest.panels.back();
    longest.panels.pop_back();
    return panel;
  }

  void give_back(std::size_t member, const std::deque<Size>& panels) {
    const std::scoped_lock lock{mutex_};
    std::deque<Size>& own = queues_[member].panels;
    own.insert(own.begin(), panels.begin(), panels.end());
  }

  /// After the round, in order.
  [[nodiscard]] std::vector<Size> left_over() const {
    std::vector<Size> panels;
    for (const Queue& queue : queues_) panels.insert(panels.end(), queue.panels.begin(), queue.panels.end());
    std::ranges::sort(panels);
    return panels;
  }

 private:
  struct Queue {
    std::deque<Size> panels;
    bool started = false;

    /// A member whose thread is late keeps its first panel.
    [[nodiscard]] Size spare() const { return std::ssize(panels) - (started ? 0 : 1); }
  };

  std::vector<Queue> queues_;
  bool stealing_;
  std::mutex mutex_;
};

}  // namespace checkmat::detail::group
