#pragma once

#include <concepts>
#include <cstdint>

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

namespace checkmat {

/// A row or column number. A sparse matrix has at most 2³¹ − 1 of each.
using Index = std::int32_t;

/// A length or a count.
using Size = std::int64_t;

/// The memory space that the CPU addresses.
struct Host {};

/// The memory space that a GPU addresses.
struct Device {};

template <class S>
concept MemorySpace = std::same_as<S, Host> || std::same_as<S, Device>;

/// The precisions of sparse matrices and solvers.
template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// The widths of CSR row offsets.
template <class T>
concept RowOffset = std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t>;

}  // namespace checkmat
