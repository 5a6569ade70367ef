#include "backend/cpu_launch.hpp"
#include "kernels/maps.inc"
