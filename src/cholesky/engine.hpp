#pragma once

// What a back end supplies: the work on fronts. All else about a factorisation or a solve is written once.

#include <cstddef>
#include <cstdint>
#include <span>

#include "cholesky/analysis/layout.hpp"
#include "cholesky/front_check.hpp"
#include "cholesky/front_strike.hpp"

namespace checkmat::detail {

/// The arguments of a factorisation's kernels, in the back end's memory.
template <Real T>
struct Factoring {
  FrontTables tables;
  MatrixValues<T> values;
  const Index* exponents = nullptr;     ///< entry (i, j) is scaled by 2^(exponents[i] + exponents[j])
  const double* predictions = nullptr;  ///< for each column
  T* store = nullptr;
  const Size* updates = nullptr;  ///< where each update begins, from `store`; it may lie outside it
  FrontRecord* records = nullptr;
  double* diagonal = nullptr;            ///< the unscaled factor's: two copies of each element, side by side
  const std::uint8_t* chosen = nullptr;  ///< the fronts to run; null for all
  FrontStrikes strikes;
  bool checked = true;   ///< otherwise nothing is summed or digested, and a record gets only `bad`
  bool lenient = false;  ///< see is_troubled()

  /// An entry of the scaled matrix.
  [[nodiscard]] CHECKMAT_SHARED T entry(const Front& front, const FrontEntry& entry) const {
    const Index exponent = exponents[tables.row(front, entry.row)] + exponents[front.first + entry.col];
    return static_cast<T>(std::scalbn(values.at(entry.source), exponent));
  }

  /// Notes the diagonal element of the factor's column j, for the determinant.
  CHECKMAT_SHARED void note_diagonal(Index j, T element) const {
    diagonal[2 * Size{j}] = diagonal[2 * Size{j} + 1] =
        std::scalbn(std::fabs(static_cast<double>(element)), -exponents[j]);
  }
};

/// The stages [first, end) of a factorisation, with the host's copies of two arrays of Factoring.
struct StageRun {
  Index first = 0;
  Index end = 0;
  std::span<const std::uint8_t> chosen;  ///< empty for all
  std::span<const Size> updates;
  bool vendor = true;  ///< otherwise large fronts do without the vendor's BLAS
};

/// The most right-hand sides that share a pass over the factor.
inline constexpr int sweep_width = 4;

/// The arguments of a triangular solve with the scaled factor, in the back end's memory.
template <Real T>
struct Sweeping {
  FrontTables tables;
  const T* store = nullptr;
  int width = 1;           ///< 1 or sweep_width
  T* x = nullptr;          ///< solved in place; row i of vector c is x[i·width + c]
  T* passed = nullptr;     ///< scratch, `width` for each of FrontTables::rows
  Digest* seen = nullptr;  ///< unless null, the forward sweep adds the digest of each panel to its element
  const Digest* damage = nullptr;  ///< if this is not zero, the tables are damaged and a sweep does nothing
};

template <Real T>
class FrontEngine {
 public:
  FrontEngine() = default;
  FrontEngine(const FrontEngine&) = delete;
  FrontEngine(FrontEngine&&) = delete;
  FrontEngine& operator=(const FrontEngine&) = delete;
  FrontEngine& operator=(FrontEngine&&) = delete;
  virtual ~FrontEngine() = default;

  /// Tables of the engine's own, which are stored and verified with the others.
  [[nodiscard]] virtual std::span<const std::byte> tables() const = 0;
  [[nodiscard]] virtual Size scratch_bytes() const = 0;

  /// Gives the engine its tables and its scratch in the back end's memory, before any work.
  virtual void attach(const std::byte* tables, std::byte* scratch) = 0;

  /// Runs stages, and waits. It stops after the first that has a troubled front and returns that stage, whose
  /// children's updates are then intact. Otherwise it returns `run.end`.
  virtual Index factor(const Factoring<T>& data, const StageRun& run) = 0;

  /// Enqueue x = L⁻¹·x and x = L⁻ᵀ·x.
  virtual void forward(const Sweeping<T>& data) = 0;
  virtual void backward(const Sweeping<T>& data) = 0;
};

}  // namespace checkmat::detail
