#include "kernel.cuh"
// The list needs the macro above.
#include "../src/kernels/spread.inc"
