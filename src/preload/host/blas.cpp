// The host BLAS's entry points, and the way back into that BLAS for the library's own products.

#include <bit>
#include <concepts>
#include <cstddef>
#include <utility>

#include "preload/host/call.hpp"
#include "preload/routine.hpp"
#include "preload/session.hpp"

namespace checkmat::detail::preload {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == sizeof(BlasInt));

enum Cblas : std::uint8_t { by_rows = 101, by_columns = 102, plain = 111, transposed = 112, adjoint = 113 };

/// The last two arguments are the lengths of the strings. Callers in C leave them out, so none are received.
using FortranGemm = void(const char*, const char*, const void*, const void*, const void*, const void*,
                         const void*, const void*, const void*, const void*, const void*, void*, const void*,
                         std::size_t, std::size_t);

/// A complex α or β comes by its address.
template <class S>
concept CblasScalar = Real<S> || std::same_as<S, const void*>;

template <CblasScalar S>
using CblasGemm = void(int, int, int, BlasInt, BlasInt, BlasInt, S, const void*, BlasInt, const void*,
                       BlasInt, S, void*, BlasInt);

/// The handler of a bad argument may throw, or jump, past this frame. So it holds nothing that needs cleaning
/// up, and the thread is not marked as Inside.
void dispatch(const HostCall& call, Callback forward) {
  static thread_local bool refusing = false;  // one interface may hand a bad call on to the other
  const bool handed_on = std::exchange(refusing, false);
  if (Inside::already()) {
    forward();
  } else if (call.is_valid()) {
    run_on_host(call, forward);
  } else {
    if (!handed_on) count_invalid(call);
    refusing = call.is_cblas;
    forward();
    refusing = false;
  }
}

template <std::signed_integral Int>
void fortran_gemm(Routine& routine, const void* caller, std::optional<Storage> storage, const char* op_a,
                  const char* op_b, const Int* m, const Int* n, const Int* k, const void* alpha,
                  const void* a, const Int* lda, const void* b, const Int* ldb, const void* beta, void* c,
                  const Int* ldc) {
  const auto layout = [](char op) -> std::optional<Layout> {
    if (op == 'N' || op == 'n') return Layout::column_major;
    if (op == 'T' || op == 't' || op == 'C' || op == 'c') return Layout::row_major;
    return std::nullopt;
  };
  auto* const vendor = routine.as<FortranGemm>(caller);
  const auto forward = [&] { vendor(op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, 1, 1); };
  dispatch({routine.name(), storage, reinterpret_cast<void*>(vendor), false, Layout::column_major,
            layout(*op_a), layout(*op_b), *m, *n, *k, alpha, a, *lda, b, *ldb, beta, c, *ldc},
           Callback{forward});
}

template <std::signed_integral Int, CblasScalar S>
void cblas_gemm(Routine& routine, const void* caller, int order, int op_a, int op_b, BlasInt m, BlasInt n,
                BlasInt k, S alpha, const void* a, BlasInt lda, const void* b, BlasInt ldb, S beta, void* c,
                BlasInt ldc) {
  const auto layout = [&](int op) -> std::optional<Layout> {
    if ((order != by_rows && order != by_columns) || op < plain || op > adjoint) return std::nullopt;
    return (order == by_rows) == (op == plain) ? Layout::row_major : Layout::column_major;
  };
  const auto low = [](BlasInt x) { return static_cast<Int>(x); };
  std::optional<Storage> storage;
  if constexpr (Real<S>) storage = storage_of<S>;
  auto* const vendor = routine.as<CblasGemm<S>>(caller);
  const auto forward = [&] { vendor(order, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc); };
  dispatch({routine.name(), storage, reinterpret_cast<void*>(vendor), true, layout(plain), layout(op_a),
            layout(op_b), low(m), low(n), low(k), static_cast<const void*>(&alpha), a, low(lda), b, low(ldb),
            static_cast<const void*>(&beta), c, low(ldc)},
           Callback{forward});
}

/// Goes through the very function that the caller used, since a library need not have both interfaces.
template <Real T>
void own_gemm(char op_a, char op_b, BlasInt m, BlasInt n, BlasInt k, T alpha, const T* a, BlasInt lda,
              const T* b, BlasInt ldb, T beta, T* c, BlasInt ldc) {
  const HostCall& call = call_in_hand();
  if (call.is_cblas) {
    reinterpret_cast<CblasGemm<T>*>(call.vendor)(by_columns, op_a == 'N' ? plain : transposed,
                                                 op_b == 'N' ? plain : transposed, m, n, k, alpha, a, lda, b,
                                                 ldb, beta, c, ldc);
  } else {
    reinterpret_cast<FortranGemm*>(call.vendor)(&op_a, &op_b, &m, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c,
                                                &ldc, 1, 1);
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)
#define CHECKMAT_HOST_GEMM(prefix, letter, suffix, Int, storage, Scalar)                                     \
  extern "C" void prefix##letter##gemm_##suffix(const char* op_a, const char* op_b, const Int* m,            \
                                                const Int* n, const Int* k, const void* alpha,               \
                                                const void* a, const Int* lda, const void* b,                \
                                                const Int* ldb, const void* beta, void* c, const Int* ldc) { \
    static constinit Routine routine{#prefix #letter "gemm_" #suffix};                                       \
    fortran_gemm(routine, __builtin_return_address(0), storage, op_a, op_b, m, n, k, alpha, a, lda, b, ldb,  \
                 beta, c, ldc);                                                                              \
  }                                                                                                          \
  extern "C" void prefix##cblas_##letter##gemm##suffix(                                                      \
      int order, int op_a, int op_b, BlasInt m, BlasInt n, BlasInt k, Scalar alpha, const void* a,           \
      BlasInt lda, const void* b, BlasInt ldb, Scalar beta, void* c, BlasInt ldc) {                          \
    static constinit Routine routine{#prefix "cblas_" #letter "gemm" #suffix};                               \
    cblas_gemm<Int>(routine, __builtin_return_address(0), order, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, \
                    beta, c, ldc);                                                                           \
  }

#define CHECKMAT_HOST_BLAS(prefix, suffix, Int)                         \
  CHECKMAT_HOST_GEMM(prefix, s, suffix, Int, Storage::f32, float)       \
  CHECKMAT_HOST_GEMM(prefix, d, suffix, Int, Storage::f64, double)      \
  CHECKMAT_HOST_GEMM(prefix, c, suffix, Int, std::nullopt, const void*) \
  CHECKMAT_HOST_GEMM(prefix, z, suffix, Int, std::nullopt, const void*)

// The OpenBLAS in NumPy's and SciPy's wheels has the last three sets of names.
CHECKMAT_HOST_BLAS(, , int)
CHECKMAT_HOST_BLAS(, 64_, BlasInt)
CHECKMAT_HOST_BLAS(scipy_, , int)
CHECKMAT_HOST_BLAS(scipy_, 64_, BlasInt)

// The linker's --wrap sends the library's own calls here.
#define CHECKMAT_OWN_GEMM(letter, T)                                                                        \
  extern "C" void __wrap_##letter##gemm_(const char* op_a, const char* op_b, const int* m, const int* n,    \
                                         const int* k, const T* alpha, const T* a, const int* lda,          \
                                         const T* b, const int* ldb, const T* beta, T* c, const int* ldc) { \
    own_gemm(*op_a, *op_b, *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc);                           \
  }

CHECKMAT_OWN_GEMM(s, float)
CHECKMAT_OWN_GEMM(d, double)
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace checkmat::detail::preload
