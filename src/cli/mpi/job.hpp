#pragma once

// The processes that a launcher has started, as the command sees them.

#include <cstddef>
#include <vector>

#include <checkmat/distributed/mpi.hpp>

namespace checkmat::cli {

/// Runs MPI for its lifetime.
class Job {
 public:
  Job();
  Job(const Job&) = delete;
  Job(Job&&) = delete;
  Job& operator=(const Job&) = delete;
  Job& operator=(Job&&) = delete;
  ~Job();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int ranks() const { return ranks_; }

  /// Its place among the ranks on this machine.
  [[nodiscard]] int local_rank() const { return local_rank_; }

  /// OMP_NUM_THREADS if that is set, and otherwise no more than this rank's share of the machine.
  [[nodiscard]] int threads() const;

  // The rest is collective.

  [[nodiscard]] static Size sum(Size own);

  /// On rank 0, the elements of all ranks in order; elsewhere nothing.
  template <Plain T>
  [[nodiscard]] std::vector<T> gather(const std::vector<T>& own) const {
    std::vector<T> all;
    const Size total = sum(std::ssize(own));
    mpi::together(MPI_COMM_WORLD, [&] { all.resize(rank_ == 0 ? checked_length(total) : 0); });
    gather(own.data(), static_cast<int>(own.size()), sizeof(T), all.data());
    return all;
  }

 private:
  [[nodiscard]] static std::size_t checked_length(Size total);
  void gather(const void* own, int count, int element_bytes, void* all) const;

  int rank_ = 0;
  int ranks_ = 1;
  int local_rank_ = 0;
  int local_ranks_ = 1;
};

}  // namespace checkmat::cli
