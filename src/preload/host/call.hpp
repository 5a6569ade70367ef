#pragma once

#include <cstdint>
#include <optional>

#include "gemm/foreign.hpp"

namespace checkmat::detail::preload {

/// An integer argument of BLAS. It has 32 bits or, in some libraries, 64 under the same names. So 64 are
/// passed on, which on a little-endian machine suits both, and only the lower 32 are believed, unless
/// the name says that there are 64.
using BlasInt = std::int64_t;

/// A call to the host's BLAS, in either interface.
struct HostCall {
  const char* routine = nullptr;
  std::optional<Storage> storage{};  ///< none for complex numbers
  void* vendor = nullptr;            ///< the function that the caller meant
  bool is_cblas = false;

  /// How C, op(A) and op(B) lie in memory; none if the argument that says so is wrong.
  std::optional<Layout> c_layout{};
  std::optional<Layout> a_layout{};
  std::optional<Layout> b_layout{};

  Size m = 0;
  Size n = 0;
  Size k = 0;
  const void* alpha = nullptr;
  const void* a = nullptr;
  Size lda = 0;
  const void* b = nullptr;
  Size ldb = 0;
  const void* beta = nullptr;
  void* c = nullptr;
  Size ldc = 0;

  /// As the reference BLAS judges it.
  [[nodiscard]] bool is_valid() const;
};

/// Makes a valid call through `forward`, checks it if it can and should, and counts it.
void run_on_host(const HostCall& call, Callback forward);

/// Counts a call that is not valid.
void count_invalid(const HostCall& call);

/// The call that this thread is checking, whose library also forms the checksums.
[[nodiscard]] const HostCall& call_in_hand();

}  // namespace checkmat::detail::preload
