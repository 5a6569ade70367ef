#include "backend/cpu_launch.hpp"
#include "kernels/spread.inc"
