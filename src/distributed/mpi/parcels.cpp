#include "parcels.hpp"

#include <limits>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/distributed/mpi/together.hpp>

namespace checkmat::detail {
namespace {

std::vector<int> starts_of(const std::vector<int>& counts) {
  std::vector<int> starts{0};
  for (const int count : counts)
    starts.push_back(as_count(static_cast<std::size_t>(starts.back()) + static_cast<std::size_t>(count)));
  return starts;
}

/// Each word counts with its sender, its receiver and its place.
Digest digest_of_parcels(const Parcels& parcels, Size own, bool sending) {
  Digest sum = 0;
  auto word = parcels.words.begin();
  for (Size other = 0; const int count : parcels.counts) {
    Digest chain = scramble(static_cast<Digest>(sending ? own << 32 | other : other << 32 | own) + 1);
    for (int k = 0; k < count; ++k) chain = scramble(chain + static_cast<Digest>(*word++)) + 1;
    sum += chain;
    ++other;
  }
  return sum;
}

}  // namespace

int as_count(std::size_t count) {
  if (count > std::size_t{std::numeric_limits<int>::max()})
    throw InvalidArgument{"matrix", "has too many entries between one rank and the others; use more ranks"};
  return static_cast<int>(count);
}

Parcels deliver(MPI_Comm communicator, const Parcels& outgoing) {
  Parcels incoming{{}, outgoing.counts};
  MPI_Alltoall(outgoing.counts.data(), 1, MPI_INT, incoming.counts.data(), 1, MPI_INT, communicator);
  std::vector<int> sent;
  std::vector<int> received;
  run_together(communicator, [&] {
    sent = starts_of(outgoing.counts);
    received = starts_of(incoming.counts);
    incoming.words.resize(static_cast<std::size_t>(received.back()));
  });
  MPI_Alltoallv(outgoing.words.data(), outgoing.counts.data(), sent.data(), MPI_INT64_T,
                incoming.words.data(), incoming.counts.data(), received.data(), MPI_INT64_T, communicator);
  const int rank = rank_in(communicator);
  Digest balance = digest_of_parcels(outgoing, rank, true) - digest_of_parcels(incoming, rank, false);
  MPI_Allreduce(MPI_IN_PLACE, &balance, 1, MPI_UINT64_T, MPI_SUM, communicator);
  run_together(communicator, [&] {
    if (balance != 0) throw DeviceError{"the matrix's pattern was damaged on its way between ranks"};
  });
  return incoming;
}

}  // namespace checkmat::detail
