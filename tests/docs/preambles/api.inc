extern cm::Cuda gpu;
extern cm::SparseOperator<cm::Cuda, double> op;

// Under: Contexts
extern cm::CudaStream stream;
extern std::pmr::memory_resource &host_pool, &device_pool;

// Under: Dense products
extern float alpha, beta, *a_data, *b_data, *c_data;
extern int m, n, k, ldb;

// Under: Sparse products
extern int rows, cols, nnz, *offsets, *columns;
extern double alpha, beta, *values, *x, *y;

// Under: The asynchronous form
extern cm::Buffer<double, cm::Device> x, y, z;

// Under: PCG
extern cm::Buffer<double, cm::Device> b, x;

// Under: Cholesky
extern cm::CsrView<double, int, cm::Device> a;
extern cm::Buffer<double, cm::Device> b, x;
