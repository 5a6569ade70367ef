#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <checkmat/formats/csr.hpp>

namespace checkmat::cli {

struct NamedVector {
  std::string family;
  std::vector<double> values;
};

/// The x of a campaign's products: "normal", "lognormal" (σ = 2), and "direction". A direction is one that
/// Jacobi-PCG takes on Ax = A·1 or, if A is not square with a positive diagonal and curvature, a vector of
/// the Krylov sequence of AᵀA.
template <Real T>
[[nodiscard]] std::vector<NamedVector> campaign_inputs(const CsrMatrix<T>& a, std::uint64_t seed);

}  // namespace checkmat::cli
