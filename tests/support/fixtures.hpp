#pragma once

// Products and solves on host vectors, whatever the back end.

#include <array>
#include <memory>
#include <vector>

#include <checkmat/checkmat.hpp>

#include "support/reference.hpp"

namespace checkmat::test {

inline constexpr std::array formats{Format::hyb, Format::csr};
inline constexpr std::array fault_kinds{FaultKind::bit, FaultKind::zero,  FaultKind::random,
                                        FaultKind::nan, FaultKind::burst, FaultKind::tile};

/// A matrix in the back end's memory, as a user's own arrays would be.
template <class Context, class T, class Offset = Size>
struct ResidentCsr {
  using Space = typename Context::Space;

  ResidentCsr(const Context& context, const CsrMatrix<T>& a)
      : rows{a.rows},
        cols{a.cols},
        offsets{upload(context, narrowed(a.offsets))},
        columns{upload(context, a.columns)},
        values{upload(context, a.values)} {}

  [[nodiscard]] CsrView<T, Offset, Space> view() const { return {rows, cols, offsets, columns, values}; }

  static std::vector<Offset> narrowed(const std::vector<Size>& wide) { return {wide.begin(), wide.end()}; }

  Index rows;
  Index cols;
  Buffer<Offset, Space> offsets;
  Buffer<Index, Space> columns;
  Buffer<T, Space> values;
};

template <class T>
struct Multiplied {
  Report report;
  std::vector<T> y;
};

/// Without `before`, y starts as NaN, so that an element which is never written shows.
template <class Context, class T>
Multiplied<T> multiply(SparseOperator<Context, T>& op, const std::vector<T>& x, double alpha = 1,
                       double beta = 0, std::vector<T> before = {}) {
  if (before.empty()) before = filled(op.rows(), std::numeric_limits<T>::quiet_NaN());
  const auto input = upload(op.context(), x);
  auto output = upload(op.context(), before);
  const Report report = op.multiply(static_cast<T>(alpha), input, static_cast<T>(beta), output);
  return {report, download(op.context(), output)};
}

template <class T>
struct Solved {
  SolveReport report;
  std::vector<T> x;
};

template <class Context, class Solver, class T>
Solved<T> solve_with(const Context& context, Solver& solver, const std::vector<T>& b,
                     std::vector<T> guess = {}) {
  guess.resize(b.size());
  const auto rhs = upload(context, b);
  auto x = upload(context, guess);
  const SolveReport report = solver.solve(rhs, x);
  return {report, download(context, x)};
}

/// Jacobi-PCG, from planning to the answer.
template <class Context, class T>
Solved<T> solve(const Context& context, const CsrMatrix<T>& a, const std::vector<T>& b,
                const PcgOptions& options = {}, const std::vector<T>& guess = {}) {
  const SparseOperator op{context, a.view()};
  Pcg pcg{op, Jacobi{op}, options};
  return solve_with(context, pcg, b, guess);
}

template <class Context>
std::shared_ptr<Injector> inject(Context& context, const FaultOptions& plan) {
  auto injector = std::make_shared<Injector>(plan);
  context.set_injector(injector);
  return injector;
}

template <class Context>
std::shared_ptr<std::vector<Event>> record_events(Context& context) {
  auto events = std::make_shared<std::vector<Event>>();
  context.on_event([events](const Event& event) { events->push_back(event); });
  return events;
}

}  // namespace checkmat::test
