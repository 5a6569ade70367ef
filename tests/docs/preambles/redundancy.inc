extern cm::Cuda gpu0, gpu1, gpu2;

// Under: Redundant execution
__global__ void kernel(const float*, float*, float*) {}
extern cm::DeviceView<float> a, c, z;
extern dim3 grid, block;
extern cudaStream_t stream;
