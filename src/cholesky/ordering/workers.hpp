#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include <omp.h>

#include <checkmat/core/types.hpp>

namespace checkmat::detail::ordering {

template <class T>
concept Plain = std::is_trivially_copyable_v<T> && alignof(T) <= alignof(std::max_align_t);

/// The threads of one ordering, their temporary memory, and the first exception that a task threw.
class Workers {
 public:
  explicit Workers(int threads) : stacks_(std::max(threads, 1)) {}

  /// Runs `body` on one thread of a new team, waits for all tasks, and throws what any of them threw.
  void run(const std::invocable auto& body) {
#pragma omp parallel num_threads(threads())
#pragma omp single
    guard(body);
    if (failed_) std::rethrow_exception(error_);
  }

  /// Runs the body of a task, unless another has failed.
  void guard(const std::invocable auto& body) noexcept {
    try {
      if (!failed_) body();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  /// Calls body(0), ..., body(count − 1) and waits. They are tasks if `work`, in edges, repays that.
  void each(int count, Size work, const std::invocable<int> auto& body) {
    if (count == 1 || work < task_work) {
      for (int i = 0; i < count; ++i) body(i);
      return;
    }
#pragma omp taskloop grainsize(1) default(shared)
    for (int i = 0; i < count; ++i) guard([&] { body(i); });
    if (failed_) throw Abandoned{};
  }

  /// How many shares a loop over `work` edges should have. No result may depend on it.
  [[nodiscard]] int shares(Size work) const {
    return static_cast<int>(std::clamp<Size>(work / task_work, 1, threads()));
  }

  /// Calls body(first, last) on ranges that cover [0, count).
  void ranges(Index count, Size work, const std::invocable<Index, Index> auto& body) {
    const int parts = shares(work);
    each(parts, work, [&](int i) { body(share_start(count, i, parts), share_start(count, i + 1, parts)); });
  }

  [[nodiscard]] static Index share_start(Index count, int share, int shares) {
    return static_cast<Index>(Size{count} * share / shares);
  }

 private:
  friend class Scratch;

  static constexpr Size task_work = 100'000;

  /// Unwinds a task whose children did not finish. The cause is in `error_`.
  struct Abandoned : std::exception {};

  struct Block {
    std::unique_ptr<std::byte[]> bytes;
    std::size_t size = 0;
  };
  struct Mark {
    std::size_t block = 0;
    std::size_t used = 0;
  };
  struct alignas(64) Stack {
    std::vector<Block> blocks;
    Mark top;
  };

  [[nodiscard]] int threads() const { return static_cast<int>(stacks_.size()); }

  std::vector<Stack> stacks_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

/// Arrays that last until the end of the scope, from a stack that belongs to the thread: tied tasks nest as
/// calls do. That spares the allocator's locks and most page faults. Take only from a thread's newest
/// Scratch.
class Scratch {
 public:
  explicit Scratch(Workers& workers) : stack_{workers.stacks_[omp_get_thread_num()]}, mark_{stack_.top} {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { stack_.top = mark_; }

  /// The elements are not initialised.
  template <Plain T = Index>
  [[nodiscard]] std::span<T> take(Size count) {
    const auto size = static_cast<std::size_t>(count);
    return {static_cast<T*>(reserve((size * sizeof(T) + 63) / 64 * 64)), size};
  }

  template <Plain T = Index>
  [[nodiscard]] std::span<T> filled(Size count, std::type_identity_t<T> value) {
    const std::span<T> array = take<T>(count);
    std::fill(array.begin(), array.end(), value);
    return array;
  }

 private:
  void* reserve(std::size_t bytes) {
    auto& [blocks, top] = stack_;
    while (top.block < blocks.size() && top.used + bytes > blocks[top.block].size) top = {top.block + 1, 0};
    if (top.block == blocks.size()) {
      const std::size_t size = std::max(bytes, std::size_t{1} << std::min<std::size_t>(18 + top.block, 25));
      blocks.push_back({std::make_unique_for_overwrite<std::byte[]>(size), size});
    }
    top.used += bytes;
    return blocks[top.block].bytes.get() + (top.used - bytes);
  }

  Workers::Stack& stack_;
  Workers::Mark mark_;
};

}  // namespace checkmat::detail::ordering
