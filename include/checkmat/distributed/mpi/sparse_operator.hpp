#pragma once

#include <memory>
#include <optional>
#include <utility>

#include <checkmat/distributed/detail/spread_plan.hpp>
#include <checkmat/distributed/mpi/rows.hpp>
#include <checkmat/distributed/mpi/together.hpp>
#include <checkmat/ops/sparse_operator.hpp>

namespace checkmat {
namespace detail {

template <Real T>
struct Distribution {
  RankPart<T> part;
  std::shared_ptr<Peers> peers;
};

/// Both are collective. The second takes the peers that the first made.
template <Real T>
[[nodiscard]] Distribution<T> distribute(MPI_Comm communicator, const mpi::CsrRowsView<T>& rows);
template <Real T>
[[nodiscard]] RankPart<T> distribute_again(Peers& peers, const mpi::CsrRowsView<T>& rows, Digest pattern);

[[nodiscard]] bool mpi_takes_device_memory();

}  // namespace detail

namespace mpi {

struct SparseOptions {
  Format format = Format::automatic;  ///< of the block on the diagonal

  /// Whether MPI is handed device memory. If not, halos go through pinned memory. If unset, MPI is asked.
  std::optional<bool> cuda_aware{};
};

/// A square sparse matrix whose rows are spread over the ranks of a communicator, for checked products and
/// for Pcg. A rank's vectors have one element for each of its rows. Ranks may differ in their back end.
///
/// The constructor, multiply() and update_values() are collective. If one throws on any rank, it throws on
/// all, as together() does. The operator talks on duplicates of the communicator, from the calling thread.
template <Backend B, Real T>
class SparseOperator {
 public:
  using Context = B;
  using Value = T;
  using Space = typename B::Space;

  /// Blocks and allocates, and the caller's arrays are free on return. Throws InvalidArgument, naming the
  /// row, for offsets or columns that are out of range.
  SparseOperator(const B& context, MPI_Comm communicator, const CsrRowsView<T>& matrix,
                 const SparseOptions& options = {})
      : SparseOperator{context, detail::distribute(communicator, matrix), options} {}

  /// y = α·A·x + β·y, checked, and done again by all ranks after a fault. Blocks. Every rank gets the same
  /// report. As in BLAS, β = 0 does not read y, and α = 0, which must hold on all ranks or none, reads
  /// neither A nor x. The first call with β ≠ 0 allocates one vector.
  Report multiply(T alpha, VectorView<const T, Space> x, T beta, VectorView<T, Space> y) {
    try {
      return detail::together(&state_->peers(), [&] {
        detail::require_vector(*detail::Access::state(context()), "x", x, rows());
        detail::require_vector(*detail::Access::state(context()), "y", y, rows());
        if (detail::overlap(x, y)) throw InvalidArgument{"y", "overlaps x"};
        return state_->multiply(alpha, x.data(), beta, y.data());
      });
    } catch (const detail::LostRank&) {
      return {.status = Status::failed, .faults_detected = 1};
    }
  }

  /// Takes new values in the same pattern. Solvers stay valid. Throws InvalidArgument if any rank has another
  /// pattern, and then changes nothing.
  void update_values(const CsrRowsView<T>& matrix) {
    const auto part = detail::distribute_again(state_->peers(), matrix, pattern_);
    state_->peers().together([&] {
      block_.update_values(part.block.view());
      state_->update(part);
    });
  }

  /// This rank's.
  [[nodiscard]] Index rows() const { return block_.rows(); }
  [[nodiscard]] Index cols() const { return rows(); }

  [[nodiscard]] Size first_row() const { return state_->place().first_row; }
  [[nodiscard]] Size global_rows() const { return state_->place().global_rows; }
  [[nodiscard]] const B& context() const { return block_.context(); }

  /// The entries of this rank's rows in its own columns. Any preconditioner of it serves Pcg.
  [[nodiscard]] const checkmat::SparseOperator<B, T>& block() const { return block_; }

 private:
  friend struct detail::Access;

  SparseOperator(const B& context, const detail::Distribution<T>& found, const SparseOptions& options)
      : block_{detail::together(found.peers.get(),
                                [&] {
                                  return checkmat::SparseOperator<B, T>{
                                      context, found.part.block.view(), {.format = options.format}};
                                })},
        state_{detail::together(found.peers.get(),
                                [&] {
                                  return detail::make_spread_plan(
                                      detail::Access::state(block_), found.peers, found.part,
                                      options.cuda_aware.value_or(detail::mpi_takes_device_memory()));
                                })},
        pattern_{found.part.pattern} {}

  checkmat::SparseOperator<B, T> block_;
  std::shared_ptr<detail::SpreadPlan<T>> state_;
  detail::Digest pattern_;
};

}  // namespace mpi
}  // namespace checkmat
