#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "solvers/maps/cycle_map.hpp"
#include "solvers/programs/block_inverse.hpp"

namespace checkmat::detail {

template <Backend B, Real T>
class BlockJacobiMap final : public CycleMap<B, T> {
 public:
  BlockJacobiMap(const std::shared_ptr<SparsePlan<B, T>>& plan, int block)
      : CycleMap<B, T>{plan}, block_{block} {
    require_within("block_size", block, 1, 32);
    invert();
    Recipe<B, T> recipe;
    recipe.multiply(inverse_, input_vector);
    this->follow(std::move(recipe));
  }

  std::optional<Obstacle> prepare(FaultLog& /*log*/) override {
    if (revision_ != this->source()->matrix().revision()) invert();
    if (unusable_row_ == no_row) return std::nullopt;
    return nonpositive_diagonal(unusable_row_, this->source().get());
  }

  void distrust() override { revision_ = -1; }

 private:
  /// The inverses are computed until they repeat, and the plan must then hold what was computed.
  void invert() {
    StoredMatrix<B, T>& matrix = this->source()->matrix();
    if (const Finding damage = matrix.scrub()) this->settings().announce("scrub", damage);
    const B& context = this->context();
    const Index rows = this->rows();
    auto dense = allocate<double>(context, rows * block_);
    auto scales = allocate<double>(context, rows);
    auto offsets = allocate<Size>(context, Size{rows} + 1);
    auto columns = allocate<Index>(context, InvertBlocks<T>::entries(rows, block_));
    auto values = allocate<T>(context, columns.size());
    const InvertBlocks<T> program{matrix.layout(), block_,         dense.data(), scales.data(),
                                  offsets.data(),  columns.data(), values.data()};
    const CsrView<T, Size, typename B::Space> csr{rows, rows, offsets, columns, values};

    for (int attempt = 0; attempt <= this->settings().max_retries; ++attempt) {
      const auto found = until_repeated(this->settings(), "the inverse of the blocks",
                                        [&] { return matrix.crew().run(program); });
      if (inverse_) {
        inverse_->update({context, csr});
      } else {
        inverse_ =
            std::make_shared<SparsePlan<B, T>>(context, CsrSource<B, T>{context, csr}, SparseOptions{});
      }
      if (inverse_->matrix().content() != found.content) continue;
      unusable_row_ = found.unusable_row;
      revision_ = matrix.revision();
      return;
    }
    throw DeviceError{"the inverse of the blocks keeps changing in memory: the device is faulty"};
  }

  Size block_;
  std::shared_ptr<SparsePlan<B, T>> inverse_;
  Size unusable_row_ = no_row;
  Size revision_ = -1;
};

}  // namespace checkmat::detail
