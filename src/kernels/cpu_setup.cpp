#include "backend/cpu_launch.hpp"
#include "kernels/setup.inc"
