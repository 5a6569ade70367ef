#include "kernel.cuh"
// The list needs the macro above.
#include "kernels/cholesky.inc"
