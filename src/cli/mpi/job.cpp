#include "job.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

#include <omp.h>
#include <unistd.h>

namespace checkmat::cli {

Job::Job() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank_);
  MPI_Comm_size(machine, &local_ranks_);
  MPI_Comm_free(&machine);
}

Job::~Job() {
  MPI_Barrier(MPI_COMM_WORLD);  // a launcher kills the rest when one rank exits with an error
  MPI_Finalize();
}

int Job::threads() const {
  const int allowed = omp_get_max_threads();
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return allowed;
  return std::clamp(static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)) / local_ranks_, 1, allowed);
}

Size Job::sum(Size own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

std::size_t Job::checked_length(Size total) {
  if (total > std::numeric_limits<int>::max()) throw Error{"rank 0 cannot gather over 2147483647 elements"};
  return static_cast<std::size_t>(total);
}

void Job::gather(const void* own, int count, int element_bytes, void* all) const {
  std::vector<int> counts(static_cast<std::size_t>(ranks_));
  std::vector<int> starts(counts.size());
  MPI_Gather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  MPI_Datatype element = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(element_bytes, MPI_BYTE, &element);
  MPI_Type_commit(&element);
  MPI_Gatherv(own, count, element, all, counts.data(), starts.data(), element, 0, MPI_COMM_WORLD);
  MPI_Type_free(&element);
}

}  // namespace checkmat::cli
