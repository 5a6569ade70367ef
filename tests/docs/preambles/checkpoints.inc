#include <checkmat/backend/cuda.hpp>
#include <checkmat/core/buffer.hpp>
extern cm::Cuda gpu;
extern cm::Buffer<float, cm::Device> lattice;
extern double time;
extern cm::Size steps;
void advance(cm::DeviceView<float> lattice, double& time);

// Under: PCG
extern cm::SparseOperator<cm::Cuda, double> op;
cm::Pcg pcg{op, cm::Jacobi{op}};
extern cm::Buffer<double, cm::Device> b, x;
