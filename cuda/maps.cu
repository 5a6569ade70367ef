#include "kernel.cuh"
// The list needs the macro above.
#include "../src/kernels/maps.inc"
