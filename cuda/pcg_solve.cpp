#include <checkmat/backend/cuda.hpp>
#include <checkmat/solvers/detail/pcg_solve.hpp>

namespace checkmat::detail {

template SolveReport solve_pcg(PcgSteps<Cuda, float>&, const PcgOptions&, const float*, float*);
template SolveReport solve_pcg(PcgSteps<Cuda, double>&, const PcgOptions&, const double*, double*);

}  // namespace checkmat::detail
