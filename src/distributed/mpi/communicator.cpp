#include "communicator.hpp"

#include <array>
#include <cstdint>
#include <new>
#include <string>

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <checkmat/checkpoint/store_options.hpp>
#include <checkmat/distributed/mpi/sparse_operator.hpp>

namespace checkmat::detail {
namespace {

/// An exception, as it is told to the other ranks.
struct Failure {
  enum Kind : std::uint8_t { other, argument, checkpoint, file, memory, device, lost };

  Kind kind = other;
  int cause = 0;
  std::string text{};
};

Failure failure_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const InvalidArgument& error) {
    return {Failure::argument, 0, error.what()};
  } catch (const CheckpointError& error) {
    return {Failure::checkpoint, static_cast<int>(error.cause()), error.what()};
  } catch (const FileError& error) {
    return {Failure::file, 0, error.what()};
  } catch (const OutOfMemory& error) {
    return {Failure::memory, 0, error.what()};
  } catch (const std::bad_alloc&) {
    return {Failure::memory, 0, "out of memory"};
  } catch (const DeviceError& error) {
    return {Failure::device, 0, error.what()};
  } catch (const LostRank& error) {
    return {Failure::lost, 0, error.what()};
  } catch (const std::exception& error) {
    return {Failure::other, 0, error.what()};
  } catch (...) {
    return {Failure::other, 0, "an exception of an unknown type"};
  }
}

[[noreturn]] void throw_from(int rank, const Failure& failure) {
  const std::string who = "rank " + std::to_string(rank);
  const std::string text = who + ": " + failure.text;
  if (failure.kind == Failure::argument) throw InvalidArgument{who, failure.text};
  if (failure.kind == Failure::checkpoint)
    throw CheckpointError{static_cast<CheckpointError::Cause>(failure.cause), who, failure.text};
  if (failure.kind == Failure::file) throw FileError{who, 0, failure.text};
  if (failure.kind == Failure::memory) throw OutOfMemory{text};
  if (failure.kind == Failure::device) throw DeviceError{text};
  if (failure.kind == Failure::lost) throw LostRank{rank, failure.text};
  throw Error{text};
}

/// For the user's communicator, whose errors may be set to return.
void require_success(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw Error{std::string{"MPI failed: "} + text.data()};
}

}  // namespace

bool mpi_has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

void require_communicator(MPI_Comm communicator) {
  int flag = 0;
  MPI_Initialized(&flag);
  if (flag == 0 || mpi_has_ended())
    throw InvalidArgument{"communicator", "can be used only between MPI_Init and MPI_Finalize"};
  if (communicator == MPI_COMM_NULL) throw InvalidArgument{"communicator", "is MPI_COMM_NULL"};
  require_success(MPI_Comm_test_inter(communicator, &flag));
  if (flag != 0) throw InvalidArgument{"communicator", "must not be an intercommunicator"};
}

int rank_in(MPI_Comm communicator) {
  int rank = 0;
  MPI_Comm_rank(communicator, &rank);
  return rank;
}

int ranks_in(MPI_Comm communicator) {
  int ranks = 0;
  MPI_Comm_size(communicator, &ranks);
  return ranks;
}

void share_failure(MPI_Comm communicator, const std::exception_ptr& own) {
  const int rank = rank_in(communicator);
  const int ranks = ranks_in(communicator);
  int first = own ? rank : ranks;
  require_success(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, communicator));
  if (first == ranks) return;

  Failure failure = own ? failure_of(own) : Failure{};
  const bool lost = failure.kind == Failure::lost;
  std::array<int, 3> head{failure.kind, failure.cause, static_cast<int>(failure.text.size())};
  require_success(MPI_Bcast(head.data(), 3, MPI_INT, first, communicator));
  failure.kind = static_cast<Failure::Kind>(head[0]);
  failure.cause = head[1];
  failure.text.resize(static_cast<std::size_t>(head[2]));
  require_success(MPI_Bcast(failure.text.data(), head[2], MPI_CHAR, first, communicator));
  if (own && !lost) std::rethrow_exception(own);
  throw_from(first, failure);
}

void run_together(MPI_Comm communicator, const std::function<void()>& work) {
  require_communicator(communicator);
  std::exception_ptr own;
  try {
    work();
  } catch (...) {
    own = std::current_exception();
  }
  share_failure(communicator, own);
}

bool mpi_takes_device_memory() {
#if (defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
}

Communicator::Communicator(MPI_Comm original) {
  require_communicator(original);
  require_success(MPI_Comm_dup(original, &handle_));
  MPI_Comm_set_errhandler(handle_, MPI_ERRORS_ARE_FATAL);
}

Communicator::~Communicator() {
  if (!mpi_has_ended()) MPI_Comm_free(&handle_);
}

}  // namespace checkmat::detail
