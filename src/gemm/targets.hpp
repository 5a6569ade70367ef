#pragma once

#include <algorithm>
#include <vector>

#include <checkmat/check/detail/strike_draw.hpp>

#include "gemm/inject.hpp"
#include "gemm/sums.hpp"

namespace checkmat::detail {

/// What a product offers to the injector. `sums`, if it has any, are those of its first part, of `part`
/// matrices.
[[nodiscard]] inline std::vector<Target> gemm_targets(const FaultOptions& plan, const Problem& problem,
                                                      const Sums& sums, Size part) {
  const Size elements = problem.m * problem.n * problem.batches;
  const auto in_result = [&](Site site, Hook hook) {
    return Target{.site = site,
                  .hook = hook,
                  .length = elements,
                  .rows = problem.numbering.rows,
                  .cols = problem.numbering.cols,
                  .step = after_product};
  };
  const auto in_memory = [](Site site, const Strided& x, Size count, Moment moment) {
    const Size word = std::max<Size>(bytes_of(x.storage), 4);
    return Target{.site = site,
                  .length = count * bytes_of(x.storage) / word,
                  .address = x.data,
                  .element_bytes = word,
                  .step = moment};
  };

  std::vector<Target> targets{in_result(Site::output, Hook::output), in_result(Site::compute, Hook::row_sum)};
  if (problem.k > 0 && !plan.element) targets.push_back(in_result(Site::compute, Hook::operand));
  if (sums) {
    targets.push_back(
        in_memory(Site::checksum, sums.encoded, sums.encoded.batch_stride * part, after_encoding));
    for (const Strided& x : {sums.predicted, sums.found, sums.norms})
      targets.push_back(in_memory(Site::checksum, x, x.batch_stride * part, after_sums));
  }
  // Nothing can repair the only copy of the old C, so it is struck only on request.
  if (problem.old && !problem.rounded && plan.site == Site::snapshot)
    targets.push_back(in_memory(Site::snapshot, problem.old, elements, after_product));
  return targets;
}

}  // namespace checkmat::detail
