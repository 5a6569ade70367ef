#pragma once

// A matrix that every rank of a test has whole, and its parts.

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "launch.hpp"
#include "support/fixtures.hpp"

namespace checkmat::test {

/// Each rank's first row, and then the number of rows.
struct Cuts {
  MPI_Comm communicator;
  std::vector<Index> firsts;

  /// Even shares, but the rank `empty` gets nothing.
  static Cuts even(MPI_Comm communicator, Index rows, int empty = -1) {
    int ranks = 0;
    MPI_Comm_size(communicator, &ranks);
    const int sharing = empty < 0 ? ranks : ranks - 1;
    Cuts cuts{communicator, {}};
    for (int k = 0; k <= sharing; ++k) cuts.firsts.push_back(static_cast<Index>(Size{rows} * k / sharing));
    if (empty >= 0)
      cuts.firsts.insert(cuts.firsts.begin() + empty, cuts.firsts[static_cast<std::size_t>(empty)]);
    return cuts;
  }

  [[nodiscard]] Index first() const { return firsts[static_cast<std::size_t>(rank_of(communicator))]; }
  [[nodiscard]] Index last() const { return firsts[static_cast<std::size_t>(rank_of(communicator)) + 1]; }

  template <class T>
  [[nodiscard]] mpi::CsrRows<T> part(const CsrMatrix<T>& a) const {
    mpi::CsrRows<T> rows{
        last() - first(), {a.offsets.begin() + first(), a.offsets.begin() + last() + 1}, {}, {}};
    const Size begin = rows.offsets.front();
    rows.columns.assign(a.columns.begin() + begin, a.columns.begin() + rows.offsets.back());
    rows.values.assign(a.values.begin() + begin, a.values.begin() + rows.offsets.back());
    for (Size& offset : rows.offsets) offset -= begin;
    return rows;
  }

  template <class T>
  [[nodiscard]] std::vector<T> part(const std::vector<T>& whole) const {
    return {whole.begin() + first(), whole.begin() + last()};
  }

  template <class T>
  [[nodiscard]] std::vector<T> whole(const std::vector<T>& own) const {
    std::vector<int> counts;
    for (std::size_t k = 1; k < firsts.size(); ++k) counts.push_back(firsts[k] - firsts[k - 1]);
    std::vector<T> all(static_cast<std::size_t>(firsts.back()));
    MPI_Datatype type = sizeof(T) == 8 ? MPI_DOUBLE : MPI_FLOAT;
    MPI_Allgatherv(own.data(), last() - first(), type, all.data(), counts.data(), firsts.data(), type,
                   communicator);
    return all;
  }
};

inline std::string all_of(const SolveReport& r) {
  std::ostringstream text;
  text << std::hexfloat << to_string(r.status) << to_string(r.outcome) << r.faults_detected << ' '
       << r.suspicions_cleared << ' ' << r.iterations << ' ' << r.repeated_iterations << ' '
       << r.residual_norm << r.relative_residual << r.message << r.resumed_from;
  for (const double norm : r.history) text << norm;
  for (const int rank : r.faulty_ranks) text << ' ' << rank;
  for (const std::string& warning : r.warnings) text << warning;
  return text.str();
}

template <class Context, class T>
struct Spread {
  Spread(Context on, Cuts parts, CsrMatrix<T> whole, const mpi::SparseOptions& options = {})
      : context{std::move(on)},
        cuts{std::move(parts)},
        a{std::move(whole)},
        b{row_sums(a)},
        op{context, cuts.communicator, cuts.part(a).view(), options} {}

  /// Gives the whole x, and requires the same report on every rank.
  template <class Solver, class... Checkpoints>
  Solved<T> solve(Solver& solver, const Checkpoints&... checkpoints) const {
    const auto rhs = upload(context, cuts.part(b));
    auto x = upload(context, filled<T>(op.rows(), 0));
    const SolveReport report = solver.solve(rhs, x, checkpoints...);
    REQUIRE(same_everywhere(cuts.communicator, all_of(report)));
    return {report, cuts.whole(download(context, x))};
  }

  [[nodiscard]] Solved<T> solve_with_jacobi(const PcgOptions& options = {}) const {
    Pcg pcg{op, mpi::jacobi(op), options};
    return solve(pcg);
  }

  [[nodiscard]] double residual(const Solved<T>& solved) const { return relative_residual(a, solved.x, b); }

  Context context;
  Cuts cuts;
  CsrMatrix<T> a;
  std::vector<T> b;
  mpi::SparseOperator<Context, T> op;
};

/// Over all four ranks, of which `empty` has no rows.
template <class Context, class T>
Spread<Context, T> spread(const Context& context, const CsrMatrix<T>& a, int empty = -1) {
  return {context, Cuts::even(MPI_COMM_WORLD, a.rows, empty), a};
}

}  // namespace checkmat::test
