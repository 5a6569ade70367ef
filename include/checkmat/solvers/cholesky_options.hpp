#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <checkmat/core/types.hpp>

namespace checkmat {

/// The entries of a symmetric matrix that are stored.
enum class Triangle : std::uint8_t {
  full,   ///< all of them
  lower,  ///< those with column ≤ row; any other is refused
  upper,  ///< those with column ≥ row; any other is refused
};

/// The order in which rows are eliminated.
enum class Ordering : std::uint8_t {
  nested_dissection,  ///< one that keeps the factor small
  natural,            ///< the matrix's own
};

struct CholeskyOptions {
  Triangle triangle = Triangle::full;
  Ordering ordering = Ordering::nested_dissection;
  std::vector<Index>
      permutation{};  ///< if given, it replaces `ordering`: the rows, in the order to take them
  int threads = 0;    ///< for the analysis, whose result they do not change; 0 is OpenMP's default
  std::optional<double> tolerance{};  ///< the backward error that a solve accepts: 1e-14, or 1e-5 in FP32
  int max_refinements = 10;           ///< 0 to 1000
};

/// What a factorisation will take. It follows from the pattern alone.
struct CholeskyAnalysis {
  Size factor_nonzeros = 0;  ///< nnz(L), with its diagonal
  Size stored_nonzeros = 0;  ///< the same, with the zeros that merged supernodes hold
  double flops = 0;          ///< the sum of the squares of L's column counts
  Size supernodes = 0;       ///< after merging
  Size levels = 0;           ///< of the tree of supernodes
  Size largest_front = 0;    ///< the most rows in a supernode
  std::size_t workspace_bytes =
      0;  ///< all that factor() and a solve for one vector hold in the back end's memory
};

}  // namespace checkmat
