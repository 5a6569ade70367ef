#include "kernel.cuh"
// The list needs the macro above.
#include "../src/kernels/pcg_iterations.inc"
