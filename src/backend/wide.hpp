#pragma once

/// Compiles a function for AVX2 as well, to be chosen when the program starts. Nothing is fused or reordered,
/// so both versions give the same bits.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define CHECKMAT_WIDE [[gnu::target_clones("avx2", "default")]]
#else
#define CHECKMAT_WIDE
#endif
