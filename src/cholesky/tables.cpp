#include "cholesky/tables.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <string>

#include <checkmat/core/error.hpp>

#include "formats/memory.hpp"

namespace checkmat::detail {
namespace {

constexpr Size word_bytes = sizeof(TableWords);

/// Fills words [begin, end) with `bytes` and then zeros.
void fill(TableWords* words, Size begin, Size end, std::span<const std::byte> bytes, int threads) {
#pragma omp parallel for num_threads(threads) if (end - begin > 65536) default(none) \
    shared(words, begin, end, bytes)
  for (Size i = begin; i < end; ++i) {
    const auto rest = bytes.subspan(static_cast<std::size_t>((i - begin) * word_bytes));
    TableWords pair{};
    if (rest.size() >= sizeof(pair)) {
      std::memcpy(&pair, rest.data(), sizeof(pair));
    } else {
      std::memcpy(&pair, rest.data(), rest.size());
    }
    words[i] = pair;
  }
}

Digest digest_of(const TableWords* words, Size begin, Size end) {
  Digest digest = 0;
  for (Size i = begin; i < end; ++i) digest += TableSeal::digest(i, words[i]);
  return digest;
}

/// None, if they say only that entry k is value k.
std::span<const Index> needed_sources(const Pattern& pattern) {
  if (pattern.values != std::ssize(pattern.sources)) return pattern.sources;
  Index entry = 0;
  for (const Index source : pattern.sources) {
    if (source != entry++) return pattern.sources;
  }
  return {};
}

}  // namespace

TableImage::TableImage(const Pattern& pattern, const Tree& tree, const StoreLayout& layout,
                       const FrontAssembly& assembly, std::span<const std::byte> engine, int threads)
    : rows_{pattern.rows},
      entries_{static_cast<Index>(pattern.columns.size())},
      fronts_{static_cast<Index>(tree.fronts.size())} {
  const auto of = [](const auto& array) { return std::as_bytes(std::span{array}); };
  const std::array<std::span<const std::byte>, parts> sources{
      of(pattern.offsets), of(pattern.columns),       of(needed_sources(pattern)),
      of(pattern.next),    of(tree.position),         of(tree.fronts),
      of(assembly.rows),   of(assembly.cuts),         engine,
      of(pattern.mirrors), of(assembly.tile_entries), of(assembly.entries),
      of(layout.updates)};
  for (std::size_t k = 0; k < parts; ++k)
    begin_.at(k + 1) = begin_.at(k) + divide_up(std::ssize(sources.at(k)), word_bytes);
  if (size() > std::numeric_limits<Index>::max()) {
    throw OutOfMemory{"the factor's tables need " + std::to_string(size() * word_bytes) +
                      " bytes, and may have at most 32 GiB"};
  }

  words_ = std::make_unique_for_overwrite<TableWords[]>(static_cast<std::size_t>(size()));
  prefer_huge_pages(words_.get(), static_cast<std::size_t>(size() * word_bytes));
  for (std::size_t k = 0; k < parts; ++k)
    fill(words_.get(), begin_.at(k), begin_.at(k + 1), sources.at(k), threads);

  digests_.resize(static_cast<std::size_t>(chunks() + 1));
#pragma omp parallel for num_threads(threads) if (chunks() > 2) default(none)
  for (Size k = 0; k < chunks(); ++k)
    digests_[k + 1] = digest_of(data(), k * chunk_words, least((k + 1) * chunk_words, size()));
  std::partial_sum(digests_.begin(), digests_.end(), digests_.begin());
  const Size whole = begin_[mirrors_part] / chunk_words;
  solve_digest_ = digests_[whole] + digest_of(data(), whole * chunk_words, begin_[mirrors_part]);
}

PatternTables TableImage::pattern(const TableWords* copy) const {
  return {.rows = rows_,
          .entries = entries_,
          .offsets = part<Index>(copy, offsets_part),
          .columns = part<Index>(copy, columns_part),
          .sources = part<Index>(copy, sources_part),
          .mirrors = part<Index>(copy, mirrors_part),
          .next = part<Index>(copy, next_part),
          .position = part<Index>(copy, position_part)};
}

FrontTables TableImage::fronts(const TableWords* copy) const {
  return {.count = fronts_,
          .fronts = part<Front>(copy, fronts_part),
          .rows = part<Index>(copy, rows_part),
          .cuts = part<Cut>(copy, cuts_part),
          .tile_entries = part<Index>(copy, tile_entries_part),
          .entries = part<FrontEntry>(copy, entries_part)};
}

TableSeal TableImage::factor_seal(const TableWords* copy) const { return chunk_seal(copy, 0, chunks()); }

TableSeal TableImage::chunk_seal(const TableWords* copy, Size first, Size end) const {
  const Size begin = first * chunk_words;
  return {copy + begin, static_cast<Index>(std::min(end * chunk_words, size()) - begin),
          digests_[end] - digests_[first], static_cast<Index>(begin)};
}

TableSeal TableImage::solve_seal(const TableWords* copy) const {
  return {copy, static_cast<Index>(begin_[mirrors_part]), solve_digest_};
}

}  // namespace checkmat::detail
