__global__ void add(const float*, const float*, float*, int) {}
__global__ void advance(float*, int, int) {}
extern float *a, *b, *c, *u;
extern int n, steps;
extern unsigned blocks;
extern cudaStream_t stream;
