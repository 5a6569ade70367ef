#include <memory>

#include "cholesky/gpu_engine.hpp"
#include "cholesky/plan.hpp"

namespace checkmat::detail {

template <Real T>
std::unique_ptr<CholeskyPlan<T, Device>> make_cholesky_plan(const Cuda& context, const RawPattern& pattern,
                                                            const CholeskyOptions& options) {
  return std::make_unique<CholeskySolver<Cuda, T>>(context, pattern, options);
}

template std::unique_ptr<CholeskyPlan<float, Device>> make_cholesky_plan(const Cuda&, const RawPattern&,
                                                                         const CholeskyOptions&);
template std::unique_ptr<CholeskyPlan<double, Device>> make_cholesky_plan(const Cuda&, const RawPattern&,
                                                                          const CholeskyOptions&);

}  // namespace checkmat::detail
