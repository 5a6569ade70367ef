#include "mailbox.hpp"

#include <algorithm>
#include <cstddef>
#include <vector>

namespace checkmat::detail {

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): requests outlive the functions that start them
void Mailbox::post(int to, std::span<const std::uint64_t> words) {
  outgoing_.remove_if([](Posted& letter) {
    int sent = 0;
    MPI_Test(&letter.request, &sent, MPI_STATUS_IGNORE);
    return sent != 0;
  });
  Posted& letter = outgoing_.emplace_back();
  std::ranges::copy(words, letter.words.begin());
  ++posted_[to];
  MPI_Isend(letter.words.data(), static_cast<int>(words.size()), MPI_UINT64_T, to, round_, communicator(),
            &letter.request);
}

std::optional<Mailbox::Letter> Mailbox::fetch() {
  int found = 0;
  MPI_Status status{};
  MPI_Iprobe(MPI_ANY_SOURCE, round_, communicator(), &found, &status);
  if (found == 0) return std::nullopt;
  int length = 0;
  MPI_Get_count(&status, MPI_UINT64_T, &length);
  Letter letter{status.MPI_SOURCE, static_cast<std::size_t>(length)};
  MPI_Recv(letter.words.data(), Record::words, MPI_UINT64_T, letter.from, round_, communicator(),
           MPI_STATUS_IGNORE);
  ++fetched_;
  return letter;
}

void Mailbox::drain() {
  std::vector<int> counts(static_cast<std::size_t>(ranks_in(communicator())));
  for (const auto& [rank, count] : posted_) counts[static_cast<std::size_t>(rank)] = count;
  int due = 0;
  MPI_Reduce_scatter_block(counts.data(), &due, 1, MPI_INT, MPI_SUM, communicator());
  while (fetched_ < due) static_cast<void>(fetch());
}

void Mailbox::close_round() {
  for (Posted& letter : outgoing_) MPI_Wait(&letter.request, MPI_STATUS_IGNORE);
  outgoing_.clear();
  posted_.clear();
  fetched_ = 0;
  round_ = 1 - round_;
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace checkmat::detail
