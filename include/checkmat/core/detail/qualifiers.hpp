#pragma once

/// Marks a function that is compiled for both the host and the device.
#ifdef __CUDACC__
#define CHECKMAT_SHARED __host__ __device__ __forceinline__
#else
#define CHECKMAT_SHARED [[gnu::always_inline]] inline
#endif

/// The same for a function that seldom runs, and is kept out of its callers' code.
#ifdef __CUDACC__
#define CHECKMAT_COLD __host__ __device__ __noinline__
#else
#define CHECKMAT_COLD [[gnu::cold, gnu::noinline]]
#endif

/// The first keeps the rarely taken loop that follows small, so that it takes no registers from the loop
/// around it. The second lets the loads of a short loop overlap.
#ifdef __CUDA_ARCH__
#define CHECKMAT_NO_UNROLL _Pragma("unroll 1")
#define CHECKMAT_UNROLL _Pragma("unroll")
#else
#define CHECKMAT_NO_UNROLL
#define CHECKMAT_UNROLL
#endif
