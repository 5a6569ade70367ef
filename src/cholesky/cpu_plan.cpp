#include <memory>

#include "cholesky/cpu/engine.hpp"
#include "cholesky/plan.hpp"

namespace checkmat::detail {

template <Real T>
std::unique_ptr<CholeskyPlan<T, Host>> make_cholesky_plan(const Cpu& context, const RawPattern& pattern,
                                                          const CholeskyOptions& options) {
  return std::make_unique<CholeskySolver<Cpu, T>>(context, pattern, options);
}

template std::unique_ptr<CholeskyPlan<float, Host>> make_cholesky_plan(const Cpu&, const RawPattern&,
                                                                       const CholeskyOptions&);
template std::unique_ptr<CholeskyPlan<double, Host>> make_cholesky_plan(const Cpu&, const RawPattern&,
                                                                        const CholeskyOptions&);

}  // namespace checkmat::detail
