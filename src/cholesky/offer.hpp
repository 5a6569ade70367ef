#pragma once

// What a factorisation and a solve offer to the injector.

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

#include "cholesky/targets.hpp"
#include "cholesky/workspace.hpp"

namespace checkmat::detail {

[[nodiscard]] inline Target at_moment(Size moment, Target target) {
  target.step = moment;
  return target;
}

/// With checking off a damaged index would crash the program, so the tables are not offered then.
template <Backend B, Real T>
[[nodiscard]] std::vector<Target> stored_targets(CholeskyWorkspace<B, T>& work, TableSeal tables,
                                                 bool checked) {
  const auto* const words = reinterpret_cast<const Index*>(tables.words);
  return {at_moment(tables_uploaded,
                    memory_target(Site::matrix_index, words, checked ? 4 * Size{tables.count} : 0)),
          at_moment(values_stored, memory_target(Site::matrix_value, work.values.data(), work.values.size())),
          at_moment(factor_stored,
                    memory_target(Site::factor, work.store.data(), work.structure().layout.panels))};
}

template <Backend B, Real T>
[[nodiscard]] std::vector<Target> factor_targets(CholeskyWorkspace<B, T>& work) {
  std::vector<Target> targets = stored_targets(work, work.factor_seal(), work.settings().checking);
  std::ranges::move(front_targets(work.structure()), std::back_inserter(targets));
  std::ranges::move(update_targets(work.structure(), work.store.data(), sizeof(T)),
                    std::back_inserter(targets));
  targets.push_back(at_moment(
      columns_predicted, memory_target(Site::checksum, work.predictions.data(), work.structure().rows())));
  return targets;
}

template <Backend B, Real T>
[[nodiscard]] std::vector<Target> solve_targets(CholeskyWorkspace<B, T>& work, int width, bool checked) {
  std::vector<Target> targets = stored_targets(work, work.solve_seal(), checked);
  const auto* const records = reinterpret_cast<const Digest*>(work.records.data());
  constexpr Size words = sizeof(FrontRecord) / sizeof(Digest);
  Target digests =
      at_moment(factor_stored, memory_target(Site::checksum, records, words * work.structure().fronts()));
  digests.element_at = [fronts = work.structure().fronts()](double share) {
    return static_cast<Size>(share * fronts) * words + Size{offsetof(FrontRecord, digest) / sizeof(Digest)};
  };
  targets.push_back(digests);
  for (const auto& [site, moment] :
       {std::pair{Site::vector, before_forward}, std::pair{Site::compute, before_backward},
        std::pair{Site::output, after_backward}})
    targets.push_back(
        at_moment(moment, memory_target(site, work.vectors.data(), Size{width} * work.structure().rows())));
  return targets;
}

}  // namespace checkmat::detail
