#include "backend/cpu_launch.hpp"
#include "kernels/spmv.inc"
