#include <checkmat/backend/cpu.hpp>
#include <checkmat/solvers/detail/pcg_solve.hpp>

namespace checkmat::detail {

template SolveReport solve_pcg(PcgSteps<Cpu, float>&, const PcgOptions&, const float*, float*);
template SolveReport solve_pcg(PcgSteps<Cpu, double>&, const PcgOptions&, const double*, double*);

}  // namespace checkmat::detail
