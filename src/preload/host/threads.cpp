// The little of OpenMP that the CPU's checks use, in the form in which g++ calls it. libgomp itself would be
// loaded into every process, ahead of a program's own copy; its threads spin, which holds up the BLAS; and it
// hangs in the child of a fork. These threads live for one parallel region.

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include <sched.h>

#include "preload/quiet_thread.hpp"

namespace checkmat::detail::preload {
namespace {

/// The threads of one region.
class Region {
 public:
  /// The size is known only when all that could be started have been.
  void open(int size) {
    const std::scoped_lock lock{mutex_};
    size_ = size;
  }

  /// Valid after the first meeting.
  [[nodiscard]] int size() const { return size_; }

  void meet() {
    std::unique_lock lock{mutex_};
    const std::uint64_t meeting = meetings_;
    if (++arrived_ == size_) {
      arrived_ = 0;
      ++meetings_;
      over_.notify_all();
    }
    over_.wait(lock, [&] { return meetings_ != meeting; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable over_;
  int size_ = 0;
  int arrived_ = 0;
  std::uint64_t meetings_ = 0;
};

thread_local Region* own_region = nullptr;
thread_local int own_rank = 0;

void take_part(Region* region, int rank, void (*body)(void*), void* data) {
  own_region = region;
  own_rank = rank;
  region->meet();
  body(data);
  own_region = nullptr;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned /*flags*/) {
  if (threads <= 1) {
    body(data);
    return;
  }
  Region region;
  std::vector<std::thread> others;
  try {
    others.reserve(threads);
    for (int rank = 1; rank < static_cast<int>(threads); ++rank)
      others.push_back(quiet_thread([=, &region] { take_part(&region, rank, body, data); }));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a smaller team does the same work
  }
  region.open(static_cast<int>(others.size()) + 1);
  take_part(&region, 0, body, data);
  for (std::thread& other : others) other.join();
}

void GOMP_barrier() {
  if (own_region != nullptr) own_region->meet();
}

int omp_get_thread_num() noexcept { return own_rank; }
int omp_get_num_threads() noexcept { return own_region != nullptr ? own_region->size() : 1; }

int omp_get_max_threads() noexcept {
  cpu_set_t allowed{};
  const long cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  const char* const wish = std::getenv("OMP_NUM_THREADS");
  const long wanted = wish != nullptr ? std::strtol(wish, nullptr, 10) : 0;
  return static_cast<int>(wanted > 0 ? std::min(wanted, cores) : cores);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace checkmat::detail::preload
