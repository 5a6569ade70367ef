#include "split.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <checkmat/solvers/detail/symmetry.hpp>

namespace checkmat::detail {
namespace {

constexpr std::size_t entry_words = 4;

Size word_of(double value) { return static_cast<Size>(to_bits(value)); }
double number_in(Size word) { return from_bits<double>(static_cast<std::uint64_t>(word)); }

template <Real T>
double row_size(const CsrMatrix<T>& a, std::size_t row) {
  double sum = 0;
  for (auto k = static_cast<std::size_t>(a.offsets[row]); std::cmp_less(k, a.offsets[row + 1]); ++k)
    sum += std::fabs(static_cast<double>(a.values[k]));
  return sum;
}

}  // namespace

std::size_t Partition::owner(Size row) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(firsts_, row) - firsts_.begin() - 1);
}

template <Real T>
Digest validated_pattern(const mpi::CsrRowsView<T>& rows) {
  if (rows.rows < 0) throw InvalidArgument{"matrix", "has a negative number of rows"};
  const Size entries = rows.columns.size();
  require_size("matrix.offsets", rows.offsets, Size{rows.rows} + 1);
  require_size("matrix.columns", rows.columns, entries);
  require_size("matrix.values", rows.values, entries);
  const Size* offsets = rows.offsets.data();
  if (offsets[0] != 0 || offsets[rows.rows] != entries) {
    throw InvalidArgument{"matrix.offsets", "run from " + std::to_string(offsets[0]) + " to " +
                                                std::to_string(offsets[rows.rows]) +
                                                ", and must run from 0 to this rank's number of entries, " +
                                                std::to_string(entries)};
  }
  Digest pattern = 0;
  for (Index i = 0; i < rows.rows; ++i) {
    if (offsets[i + 1] < offsets[i])
      throw InvalidArgument{"matrix.offsets", "this rank's row " + std::to_string(i) + " runs backwards"};
    pattern += scramble(scramble(~static_cast<Digest>(i)) + static_cast<Digest>(offsets[i + 1]));
  }
  for (Size k = 0; k < entries; ++k)
    pattern += scramble(scramble(static_cast<Digest>(k) + 1) + static_cast<Digest>(rows.columns.data()[k]));
  return pattern;
}

template <Real T>
Parcels split_rows(const mpi::CsrRowsView<T>& rows, const Partition& partition, RankPart<T>& part) {
  const Size first = partition.first();
  const Size last = partition.last();
  std::vector<Size> outside;  // the boundary's columns
  part.block.rows = part.block.cols = rows.rows;
  part.block.columns.reserve(static_cast<std::size_t>(rows.columns.size()));
  part.block.values.reserve(static_cast<std::size_t>(rows.columns.size()));
  for (Index i = 0; i < rows.rows; ++i) {
    for (Size k = rows.offsets.data()[i]; k < rows.offsets.data()[i + 1]; ++k) {
      const Size column = rows.columns.data()[k];
      if (column < 0 || column >= partition.rows()) {
        throw InvalidArgument{"matrix.columns", "row " + std::to_string(first + i) + " has a column, " +
                                                    std::to_string(column) + ", that is not one of the " +
                                                    std::to_string(partition.rows()) + ", counted from 0"};
      }
      const bool own = column >= first && column < last;
      (own ? part.block : part.boundary).values.push_back(rows.values.data()[k]);
      if (own) part.block.columns.push_back(static_cast<Index>(column - first));
      if (!own) outside.push_back(column);
    }
    part.block.offsets.push_back(std::ssize(part.block.columns));
    if (std::ssize(outside) == part.boundary.offsets.back()) continue;
    part.boundary.offsets.push_back(std::ssize(outside));
    part.halo.boundary_rows.push_back(i);
  }

  Parcels ghosts{outside, std::vector<int>(partition.ranks())};
  std::ranges::sort(ghosts.words);
  ghosts.words.erase(std::ranges::unique(ghosts.words).begin(), ghosts.words.end());
  part.boundary.rows = static_cast<Index>(part.halo.boundary_rows.size());
  part.boundary.cols = as_count(ghosts.words.size());
  for (const Size column : ghosts.words) ++ghosts.counts[partition.owner(column)];
  for (const Size column : outside) {
    part.boundary.columns.push_back(
        static_cast<Index>(std::ranges::lower_bound(ghosts.words, column) - ghosts.words.begin()));
  }
  return ghosts;
}

template <Real T>
Parcels boundary_entries(const RankPart<T>& part, const Parcels& ghosts, const Partition& partition) {
  const CsrMatrix<T>& a = part.boundary;
  std::map<std::size_t, std::vector<Size>> by_owner;
  for (std::size_t i = 0; i < part.halo.boundary_rows.size(); ++i) {
    const Index row = part.halo.boundary_rows[i];
    const double size = row_size(a, i) + row_size(part.block, static_cast<std::size_t>(row));
    std::map<Index, double> merged;
    for (auto k = static_cast<std::size_t>(a.offsets[i]); std::cmp_less(k, a.offsets[i + 1]); ++k)
      merged[a.columns[k]] += static_cast<double>(a.values[k]);
    for (const auto& [ghost, value] : merged) {
      const Size column = ghosts.words[static_cast<std::size_t>(ghost)];
      std::vector<Size>& words = by_owner[partition.owner(column)];
      words.insert(words.end(), {partition.first() + row, column, word_of(value), word_of(size)});
    }
  }
  Parcels entries{{}, std::vector<int>(partition.ranks())};
  for (const auto& [owner, words] : by_owner) {
    entries.counts[owner] = as_count(words.size());
    entries.words.insert(entries.words.end(), words.begin(), words.end());
  }
  return entries;
}

template <Real T>
std::string first_asymmetry(const Parcels& own, const Parcels& others) {
  using Place = std::pair<Size, Size>;
  std::vector<std::pair<Place, std::size_t>> index;
  for (std::size_t at = 0; at < own.words.size(); at += entry_words)
    index.emplace_back(Place{own.words[at], own.words[at + 1]}, at);
  std::ranges::sort(index);
  for (std::size_t at = 0; at < others.words.size(); at += entry_words) {
    const Size* entry = &others.words[at];
    const Place mirrored{entry[1], entry[0]};
    const auto found = std::ranges::lower_bound(index, std::pair{mirrored, std::size_t{0}});
    const Size* mirror =
        found != index.end() && found->first == mirrored ? &own.words[found->second] : nullptr;
    const double value = mirror != nullptr ? number_in(mirror[2]) : 0;
    const double size = std::min(number_in(entry[3]), number_in((mirror != nullptr ? mirror : entry)[3]));
    // What is not finite passes, since the solve then says so.
    if (std::fabs(number_in(entry[2]) - value) > symmetry_tolerance<T> * size)
      return asymmetry<T>(entry[0], entry[1], number_in(entry[2]), value);
  }
  return {};
}

template Digest validated_pattern(const mpi::CsrRowsView<float>&);
template Digest validated_pattern(const mpi::CsrRowsView<double>&);
template Parcels split_rows(const mpi::CsrRowsView<float>&, const Partition&, RankPart<float>&);
template Parcels split_rows(const mpi::CsrRowsView<double>&, const Partition&, RankPart<double>&);
template Parcels boundary_entries(const RankPart<float>&, const Parcels&, const Partition&);
template Parcels boundary_entries(const RankPart<double>&, const Parcels&, const Partition&);
template std::string first_asymmetry<float>(const Parcels&, const Parcels&);
template std::string first_asymmetry<double>(const Parcels&, const Parcels&);

}  // namespace checkmat::detail
