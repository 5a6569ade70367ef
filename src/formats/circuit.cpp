// A network of resistors. Both ends of a link can tell that it exists, so each row is built by itself.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>

#include "build_rows.hpp"
#include "irregular.hpp"
#include "model_hash.hpp"
#include "node_shuffle.hpp"

namespace checkmat::detail {
namespace {

class ResistorNetwork {
 public:
  explicit ResistorNetwork(Index nodes) : nodes_{nodes}, far_{nodes} {}

  /// Visits the node and its neighbours, once each and in rising order.
  template <std::invocable<Index> Visit>
  void for_each_column(Index node, const Visit& visit) const {
    std::array<Index, 2 * reach + 3 + rails> links{};
    Index* const end = own_links(node, links.data());
    std::sort(links.data(), end);
    Index* const last = std::unique(links.data(), end);

    unsigned own_rails = 0;  // in a tiny network a node is several rails
    for (int rail = 0; rail < rails; ++rail) own_rails |= (rail_node(rail) == node ? 1U : 0U) << rail;
    if (own_rails == 0) {
      std::for_each(links.data(), last, visit);
      return;
    }
    const Index* next = links.data();
    for (Index other = 0; other < nodes_; ++other) {
      const bool linked = next != last && *next == other;
      if (linked) ++next;
      if (linked || (rails_of(other) & own_rails) != 0) visit(other);
    }
  }

 private:
  static constexpr int reach = 12;
  static constexpr int rails = 6;

  /// Bit d − 1 links the node with node + d. The node's chance for each is 1/2, 1/4, 1/8 or 1/16.
  static std::uint64_t near_links(Index node) {
    const std::uint64_t hash = model_hash(3, node);
    std::uint64_t bits = hash;
    for (std::uint64_t k = 1; k <= hash >> 62U; ++k) bits &= hash >> (k * reach);
    return bits;
  }

  static bool has_far_link(Index node) { return model_hash(4, node) % 2 == 0; }

  /// Bit r links the node with rail r, with the chance 1 / (2·4^r).
  static unsigned rails_of(Index node) {
    std::uint64_t hash = model_hash(5, node);
    unsigned bits = 0;
    for (int rail = 0; rail < rails; ++rail) {
      const int width = 2 * rail + 1;
      bits |= (hash % (std::uint64_t{1} << width) == 0 ? 1U : 0U) << rail;
      hash >>= width;
    }
    return bits;
  }

  [[nodiscard]] Index rail_node(int rail) const {
    return static_cast<Index>(Size{nodes_} * (2 * rail + 1) / (Size{2} * rails));
  }

  /// Writes the node and all neighbours but those that it has as a rail, with repeats. Gives their end.
  Index* own_links(Index node, Index* out) const {
    for (int d = std::min(reach, node); d > 0; --d) {
      if (((near_links(node - d) >> (d - 1)) & 1U) != 0) *out++ = node - d;
    }
    *out++ = node;
    const std::uint64_t forward = near_links(node);
    for (int d = 1; d <= reach && d < nodes_ - node; ++d) {
      if (((forward >> (d - 1)) & 1U) != 0) *out++ = node + d;
    }
    if (has_far_link(node)) *out++ = far_.image(node);
    if (has_far_link(far_.preimage(node))) *out++ = far_.preimage(node);
    const unsigned supplies = rails_of(node);
    for (int rail = 0; rail < rails; ++rail) {
      if (((supplies >> rail) & 1U) != 0) *out++ = rail_node(rail);
    }
    return out;
  }

  Index nodes_;
  NodeShuffle far_;
};

}  // namespace

CsrMatrix<double> circuit_matrix(Index nodes, RowRange rows) {
  const ResistorNetwork network{nodes};
  const auto length = [&](Index row) {
    Size count = 0;
    network.for_each_column(row, [&](Index /*column*/) { ++count; });
    return count;
  };
  const auto fill = [&](Index row, Index* columns, double* values) {
    constexpr double to_ground = 1.0 / 16;
    Size count = 0;
    Size diagonal = 0;
    double magnitudes = 0;
    network.for_each_column(row, [&](Index column) {
      if (column == row) {
        diagonal = count;
      } else {
        values[count] = -model_coupling(row, column);
        magnitudes -= values[count];
      }
      columns[count++] = column;
    });
    values[diagonal] = magnitudes + to_ground;
  };
  return build_range(rows, nodes, length, fill);
}

}  // namespace checkmat::detail
