#pragma once

#include <exception>

#include <mpi.h>

namespace checkmat::detail {

/// Throws InvalidArgument unless MPI is running, and this is a communicator within one group.
void require_communicator(MPI_Comm communicator);

[[nodiscard]] int rank_in(MPI_Comm communicator);
[[nodiscard]] int ranks_in(MPI_Comm communicator);

/// After MPI_Finalize() there is nothing left to free.
[[nodiscard]] bool mpi_has_ended();

/// Collective. If any rank has a failure, all throw, as mpi::together() describes.
void share_failure(MPI_Comm communicator, const std::exception_ptr& own);

/// A duplicate of the user's. An error of MPI itself on it ends the job, so its calls need no checking.
class Communicator {
 public:
  explicit Communicator(MPI_Comm original);
  Communicator(const Communicator&) = delete;
  Communicator(Communicator&&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  Communicator& operator=(Communicator&&) = delete;
  ~Communicator();

  [[nodiscard]] MPI_Comm get() const { return handle_; }

 private:
  MPI_Comm handle_ = MPI_COMM_NULL;
};

}  // namespace checkmat::detail
