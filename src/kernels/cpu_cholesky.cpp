#include "backend/cpu_launch.hpp"
#include "kernels/cholesky.inc"
