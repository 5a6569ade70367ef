// The collective order of a set-up.

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <checkmat/distributed/mpi/sparse_operator.hpp>

#include "link.hpp"
#include "split.hpp"

namespace checkmat::detail {
namespace {

/// Every rank tells all its rows and the size of its values.
Partition partition_of(MPI_Comm communicator, Index rows, Size value_bytes) {
  const auto ranks = static_cast<std::size_t>(ranks_in(communicator));
  Parcels own{{}, std::vector<int>(ranks, 2)};
  for (std::size_t k = 0; k < ranks; ++k) own.words.insert(own.words.end(), {rows, value_bytes});
  const Parcels all = deliver(communicator, own);
  std::vector<Size> firsts{0};
  for (std::size_t k = 0; k < ranks; ++k) {
    if (all.words[2 * k + 1] != value_bytes)
      throw InvalidArgument{"matrix", "has two precisions on its ranks"};
    firsts.push_back(firsts.back() + all.words[2 * k]);
  }
  return {std::move(firsts), rank_in(communicator)};
}

/// Ranks are neighbours if either reads from the other.
std::vector<Neighbour> plan_halo(const Parcels& ghosts, const Parcels& wanted, Size first_row,
                                 std::size_t value_bytes, HaloPattern& halo) {
  const auto bytes = [&](int elements) {
    return as_count((static_cast<std::size_t>(elements) + halo_trailer) * value_bytes);
  };
  std::vector<Neighbour> neighbours;
  for (std::size_t rank = 0; rank < ghosts.counts.size(); ++rank) {
    if (ghosts.counts[rank] == 0 && wanted.counts[rank] == 0) continue;
    neighbours.push_back({static_cast<int>(rank), bytes(wanted.counts[rank]), bytes(ghosts.counts[rank])});
    halo.sent_starts.push_back(halo.sent_starts.back() + wanted.counts[rank]);
    halo.ghost_starts.push_back(halo.ghost_starts.back() + ghosts.counts[rank]);
  }
  for (const Size row : wanted.words) halo.sent_rows.push_back(static_cast<Index>(row - first_row));
  return neighbours;
}

/// With `pattern`, the rows must have it.
template <Real T>
RankPart<T> make_part(Link& link, const mpi::CsrRowsView<T>& rows, const Digest* pattern) {
  MPI_Comm communicator = link.communicator();
  RankPart<T> part;
  link.together([&] {
    part.pattern = validated_pattern(rows);
    if (pattern != nullptr && part.pattern != *pattern)
      throw InvalidArgument{"matrix", "has another pattern than the plan; only the values may change"};
  });
  const Partition partition = partition_of(communicator, rows.rows, sizeof(T));
  part.place = {partition.first(), partition.rows()};
  Parcels ghosts;
  Parcels entries;
  link.together([&] {
    ghosts = split_rows(rows, partition, part);
    entries = boundary_entries(part, ghosts, partition);
  });
  const Parcels wanted = deliver(communicator, ghosts);
  const Parcels mirrors = deliver(communicator, entries);
  link.together([&] {
    link.set_neighbours(plan_halo(ghosts, wanted, partition.first(), sizeof(T), part.halo));
    part.place.asymmetry = first_asymmetry<T>(entries, mirrors);
  });
  return part;
}

}  // namespace

template <Real T>
Distribution<T> distribute(MPI_Comm communicator, const mpi::CsrRowsView<T>& rows) {
  const auto link = std::make_shared<Link>(communicator);
  return {make_part(*link, rows, nullptr), link};
}

template <Real T>
RankPart<T> distribute_again(Peers& peers, const mpi::CsrRowsView<T>& rows, Digest pattern) {
  return make_part(dynamic_cast<Link&>(peers), rows, &pattern);
}

template Distribution<float> distribute(MPI_Comm, const mpi::CsrRowsView<float>&);
template Distribution<double> distribute(MPI_Comm, const mpi::CsrRowsView<double>&);
template RankPart<float> distribute_again(Peers&, const mpi::CsrRowsView<float>&, Digest);
template RankPart<double> distribute_again(Peers&, const mpi::CsrRowsView<double>&, Digest);

}  // namespace checkmat::detail
