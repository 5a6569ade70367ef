#pragma once

// What the programs of PCG share.

#include <cstdint>

#include <checkmat/check/detail/finding.hpp>
#include <checkmat/check/detail/identities.hpp>
#include <checkmat/check/detail/strike.hpp>
#include <checkmat/ops/detail/encoding.hpp>

namespace checkmat::detail {

/// M⁻¹ for a diagonal M; the identity if `values` is null.
template <Real T>
struct InverseDiagonal {
  const T* values = nullptr;
  Digest digest = 0;

  [[nodiscard]] CHECKMAT_SHARED T operator[](Size i) const { return values == nullptr ? T{1} : values[i]; }
  [[nodiscard]] CHECKMAT_SHARED Digest share(const Key& key, T value) const {
    return values == nullptr ? 0 : key.of(value);
  }
};

/// The arguments of every step of one solve.
template <Real T>
struct PcgData {
  Index rows = 0;
  EncodedMatrix<T> a;  ///< empty for an operator of the caller's
  InverseDiagonal<T> inverse;
  const T* b = nullptr;
  T* x = nullptr;
  T* r = nullptr;  ///< the residual, times `inverse`
  T* p = nullptr;
  T* q = nullptr;
  double scale = 1;  ///< the power of two that brings b near 1; it keeps inner products in range
  bool zero_b = false;
  Strikes strikes{};

  [[nodiscard]] CHECKMAT_SHARED Index size() const { return rows; }
  [[nodiscard]] CHECKMAT_SHARED double scaled(T value) const { return scale * static_cast<double>(value); }
};

/// The digests of the vectors that carry the iteration, as they were last written.
struct VectorDigests {
  Digest x = 0;
  Digest r = 0;
  Digest p = 0;

  CHECKMAT_SHARED void merge(const VectorDigests& other) {
    x += other.x;
    r += other.r;
    p += other.p;
  }

  template <Real T>
  CHECKMAT_SHARED void add(const Key& key, T x_value, T r_value, T p_value) {
    merge({key.of(x_value), key.of(r_value), key.of(p_value)});
  }

  bool operator==(const VectorDigests&) const = default;
};

/// All of the iteration that is not a vector.
struct PcgScalars {
  VectorDigests digests;
  Dot<true> rho;                ///< scale·rᵀM⁻¹r
  double residual_squared = 0;  ///< scale²·rᵀr
};

/// Why the iterations ended.
enum class Stop : std::uint8_t {
  limit,
  goal,                       ///< the recurrence's residual is small enough
  indefinite_matrix,          ///< pᵀAp ≤ 0
  indefinite_preconditioner,  ///< rᵀM⁻¹r ≤ 0
  overflow,
  suspicion,  ///< q = A·p needs an audit; nothing else has been touched
  fault,
};

/// Why PCG cannot go on from an inner product that must be positive, or Stop::limit if it can.
CHECKMAT_SHARED Stop stop_for(double inner_product, Stop if_not_positive) {
  if (!is_finite(inner_product)) return Stop::overflow;
  return inner_product > 0 ? Stop::limit : if_not_positive;
}

/// The elements of Hook::scalar.
enum class PcgScalar : std::uint8_t {
  curvature,
  alpha,
  rho,
  residual_squared,
  beta,
  carried_rho,
  true_residual,
  count
};

template <Real T>
CHECKMAT_SHARED T hit_scalar(const Strikes& strikes, PcgScalar which, T value) {
  return strikes.hit(Hook::scalar, static_cast<Size>(which), value);
}

/// What is wrong with merged books, if anything.
template <bool Checked>
CHECKMAT_SHARED Evidence evidence_of(const Ledger<Checked>& ledger) {
  if (ledger.balance != 0) return Evidence::vector_digest;
  return ledger.wrong != 0 ? Evidence::arithmetic : Evidence::none;
}

}  // namespace checkmat::detail
