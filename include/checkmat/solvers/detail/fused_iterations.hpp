#pragma once

// The host's side of the kernel in pcg_iterations.hpp.

#include <cmath>
#include <vector>

#include <checkmat/ops/detail/sparse_plan.hpp>
#include <checkmat/solvers/detail/fault_log.hpp>
#include <checkmat/solvers/detail/pcg_iterations.hpp>
#include <checkmat/solvers/detail/pcg_state.hpp>

namespace checkmat::detail {

/// Iterates up to iteration `until`, settling suspicions on the way. Appends each ‖r‖ to `history`, unless
/// `squares`, which the kernel writes them to, is empty.
template <Backend B, Real T>
Finding iterate_fused(StoredMatrix<B, T>& matrix, PcgData<T>& data, FaultLog& log, PcgState& state,
                      Size until, VectorView<double, typename B::Space> squares,
                      std::vector<double>& history) {
  Crew<B>& crew = matrix.crew();
  const double goal = state.convergence.goal();
  IterationsArguments<T> arguments{
      .data = {}, .start = {}, .goal_squared = goal * goal, .history = squares.data()};
  while (true) {
    arguments.data = data;
    arguments.start = state.scalars;
    arguments.limit = until - state.iteration;
    const IterationsResult result =
        dispatch(matrix.layout().format, crew.settings().checking, [&]<Format F, bool Checked> {
          return data.strikes.count > 0 ? crew.run(PcgIterations<T, F, Checked, true>{arguments})
                                        : crew.run(PcgIterations<T, F, Checked, false>{arguments});
        });
    state.iteration += result.done;
    data.strikes.first_step += result.done;
    if (result.stop == Stop::fault) return finding_for(result.evidence);
    state.scalars = result.scalars;
    state.stop = result.stop;
    if (!squares.empty()) {
      for (const double squared : download(matrix.context(), decltype(squares){squares.data(), result.done}))
        history.push_back(std::sqrt(squared) / data.scale);
    }
    if (result.stop != Stop::suspicion) return {};

    // The audited product did not repeat, which proves a fault in one of the two.
    if (arguments.audited && result.done == 0) return finding_for(Evidence::arithmetic);
    if (const Finding rows = crew.run(Audit<T>{matrix.layout(), data.p, data.q}).finding()) return rows;
    if (const Finding damage = matrix.scrub()) {
      log.add_repaired(damage, state.iteration);
    } else {
      log.add_cleared();
    }
    arguments.audited = true;
    arguments.audited_product = result.product;
  }
}

}  // namespace checkmat::detail
