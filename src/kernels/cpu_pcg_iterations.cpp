#include "backend/cpu_launch.hpp"
#include "kernels/pcg_iterations.inc"
