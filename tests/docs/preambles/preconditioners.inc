extern cm::Cuda gpu;
extern cm::SparseOperator<cm::Cuda, double> op, op_in_fp64;
extern cm::CsrView<float, int, cm::Device> a_in_fp32;

// Under: Your own operator or preconditioner
__global__ void apply_stencil(const double*, double*) {}
extern int n;
extern unsigned blocks, threads;
extern cm::Buffer<double, cm::Device> diagonal;
