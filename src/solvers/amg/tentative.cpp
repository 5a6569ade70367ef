#include "solvers/amg/tentative.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace checkmat::detail::amg {
namespace {

template <std::invocable<Index> Visit>
void for_member_rows(std::span<const Index> members, const Modes& modes, const Visit& visit) {
  for (const Index node : members) {
    for (Index i = modes.starts[node]; i < modes.starts[node + 1]; ++i) visit(i);
  }
}

double largest_magnitude(std::span<const double> x) {
  double peak = 0;
  for (const double value : x) peak = std::max(peak, std::abs(value));
  return peak;
}

/// Gram-Schmidt, done twice, that drops the columns which depend on earlier ones.
class AggregateBasis {
 public:
  void factor(std::span<const Index> members, const Modes& modes) {
    rows_.clear();
    for_member_rows(members, modes, [&](Index i) { rows_.push_back(i); });
    count_ = modes.count;
    rank_ = 0;
    q_.resize(rows_.size() * count_);
    r_.assign(Size{count_} * count_, 0);
    for (int mode = 0; mode < count_; ++mode) {
      std::ranges::transform(rows_, column(rank_).begin(),
                             [&](Index i) { return modes.values[Size{i} * count_ + mode]; });
      admit(mode);
    }
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] std::span<const Index> rows() const { return rows_; }
  [[nodiscard]] std::span<double> column(int c) { return {q_.data() + c * rows_.size(), rows_.size()}; }
  [[nodiscard]] std::span<const double> r() const { return std::span{r_}.first(Size{rank_} * count_); }

 private:
  static double dot(std::span<const double> x, std::span<const double> y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  }

  void admit(int mode) {
    constexpr double dependent = 1e-10;
    const std::span<double> v = column(rank_);
    const double peak = largest_magnitude(v);
    if (peak == 0) return;
    for (double& value : v) value /= peak;
    for (int step = 0; step < 2 * rank_; ++step) {
      const std::span<const double> q = column(step % rank_);
      const double share = dot(q, v);
      for (std::size_t i = 0; i < v.size(); ++i) v[i] -= share * q[i];
      r_[Size{step % rank_} * count_ + mode] += share * peak;
    }
    const double norm = std::sqrt(dot(v, v));
    if (norm <= dependent * std::sqrt(static_cast<double>(v.size()))) return;
    for (double& value : v) value /= norm;
    r_[Size{rank_++} * count_ + mode] = norm * peak;
  }

  std::vector<Index> rows_;
  std::vector<double> q_;  ///< column-major
  std::vector<double> r_;  ///< row-major
  int count_ = 0;
  int rank_ = 0;
};

template <std::invocable<Index, AggregateBasis&> Visit>
void for_bases(const Aggregates& aggregates, const Modes& modes, int threads, const Visit& visit) {
  for_ranges(aggregates.count(), threads, [&](Index begin, Index end, int) {
    AggregateBasis basis;
    for (Index set = begin; set < end; ++set) {
      basis.factor(aggregates.members(set), modes);
      visit(set, basis);
    }
  });
}

}  // namespace

Modes finest_modes(Index rows, int block_size, std::span<const double> given, int threads) {
  const int count = given.empty() ? block_size : static_cast<int>(std::ssize(given) / rows);
  Modes modes{.starts = Unfilled<Index>(Size{rows} / block_size + 1),
              .count = count,
              .values = Unfilled<double>(Size{rows} * count)};
  modes.starts.back() = rows;
  for_rows(modes.nodes(), threads, [&](Index node) { modes.starts[node] = node * block_size; });
  for (int mode = 0; mode < count; ++mode) {
    const auto column = given.empty() ? given : given.subspan(Size{mode} * rows, rows);
    const double peak = std::max(largest_magnitude(column), smallest_subnormal<double>);
    for_rows(rows, threads, [&](Index i) {
      const double constant = i % block_size == mode ? 1 : 0;
      modes.values[Size{i} * count + mode] = given.empty() ? constant : column[i] / peak;
    });
  }
  return modes;
}

Tentative fit_modes(const Aggregates& aggregates, const Modes& fine, int threads) {
  std::vector<Size> lengths = long_vector<Size>(Size{fine.rows()} + 1, threads);
  Unfilled<Index> firsts(Size{aggregates.count()} + 1);
  firsts[0] = 0;
  for_bases(aggregates, fine, threads, [&](Index set, const AggregateBasis& basis) {
    firsts[set + 1] = basis.rank();
    for (const Index i : basis.rows()) lengths[i + 1] = basis.rank();
  });
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());

  Matrix t = with_lengths(firsts.back(), std::move(lengths), threads);
  Unfilled<double> values(Size{t.cols} * fine.count);
  for_bases(aggregates, fine, threads, [&](Index set, AggregateBasis& basis) {
    std::ranges::copy(basis.r(), values.begin() + Size{firsts[set]} * fine.count);
    for (int c = 0; c < basis.rank(); ++c) {
      for (std::size_t m = 0; m < basis.rows().size(); ++m) {
        const Size at = t.offsets[basis.rows()[m]] + c;
        t.columns[at] = firsts[set] + c;
        t.values[at] = basis.column(c)[m];
      }
    }
  });
  firsts.erase(std::unique(firsts.begin(), firsts.end()), firsts.end());
  return {.prolongation = std::move(t),
          .coarse = {.starts = std::move(firsts), .count = fine.count, .values = std::move(values)}};
}

Diagonals nominal_diagonal(const Matrix& t, const Aggregates& aggregates, const Modes& fine,
                           const Diagonals& diagonal, int threads) {
  Diagonals d{.values = Unfilled<double>(t.cols), .scales = Unfilled<double>(t.cols)};
  for_rows(t.cols, threads, [&](Index j) { d.values[j] = 0; });
  for_rows(aggregates.count(), threads, [&](Index set) {
    for_member_rows(aggregates.members(set), fine, [&](Index i) {
      for (Size k = t.offsets[i]; k < t.offsets[i + 1]; ++k) {
        d.values[t.columns[k]] += t.values[k] * t.values[k] * diagonal.values[i];
      }
    });
  });
  for_rows(t.cols, threads, [&](Index j) { d.scales[j] = 1 / std::sqrt(d.values[j]); });
  return d;
}

}  // namespace checkmat::detail::amg
