#include "backend/cpu_launch.hpp"
#include "kernels/pcg.inc"
