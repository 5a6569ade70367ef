#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <checkmat/backend/detail/crew.hpp>
#include <checkmat/backend/transfer.hpp>

#include "cholesky/engine.hpp"
#include "cholesky/solve_programs.hpp"
#include "cholesky/structure.hpp"

namespace checkmat::detail {

/// A solver's arrays in the back end's memory.
template <Backend B, Real T>
struct CholeskyArrays {
  template <Plain U>
  using Array = Buffer<U, typename B::Space>;

  Array<T> store;
  Array<TableWords> tables;
  Array<T> values;
  Array<T> spare;  ///< a second copy of the values, and where new ones are looked at
  Array<Index> exponents;
  Array<double> predictions;
  Array<double> diagonal;
  Array<FrontRecord> records;
  Array<Digest> seen;
  Array<std::uint8_t> chosen;
  Array<Size> moved_updates;
  Array<std::byte> scratch;
  Array<PassResult> pass;
  Array<T> vectors;  ///< for each right-hand side of a pass: Sweeping's x, and then its `passed`
  Array<double> residuals;

  /// Calls visit(array, length) for each, with room for `width` right-hand sides.
  void each(const Structure& s, Size scratch_bytes, Size width,
            std::invocable<Array<T>&, Size> auto&& visit) {
    visit(store, s.layout.store);
    visit(tables, s.image.size());
    visit(values, s.values);
    visit(spare, s.values);
    visit(exponents, s.rows());
    visit(predictions, s.rows());
    visit(diagonal, 2 * Size{s.rows()});
    visit(records, s.fronts());
    visit(seen, s.fronts());
    visit(chosen, s.fronts());
    visit(moved_updates, s.fronts());
    visit(scratch, scratch_bytes);
    visit(pass, 1);
    visit(vectors, width * (s.rows() + s.layout.rows));
    visit(residuals, width * s.rows());
  }
};

/// What a factorisation and a solve work on.
template <Backend B, Real T>
class CholeskyWorkspace : public CholeskyArrays<B, T> {
 public:
  /// Allocates all arrays, and uploads the tables. `structure` and `engine` outlive it.
  CholeskyWorkspace(const B& context, const Structure& structure, FrontEngine<T>& engine)
      : structure_{&structure}, engine_{&engine}, crew_{context, shape(context, structure)} {
    widen(1);
    upload_tables();
    engine.attach(structure.image.engine(this->tables.data()), this->scratch.data());
  }

  [[nodiscard]] const Structure& structure() const { return *structure_; }
  [[nodiscard]] FrontEngine<T>& engine() const { return *engine_; }
  [[nodiscard]] Crew<B>& crew() { return crew_; }
  [[nodiscard]] const B& context() const { return crew_.context(); }
  [[nodiscard]] typename B::Runtime& runtime() const { return crew_.runtime(); }
  [[nodiscard]] const Settings& settings() const { return crew_.settings(); }

  [[nodiscard]] std::size_t bytes() const {
    return static_cast<std::size_t>(bytes_for(context(), *structure_, engine_->scratch_bytes(), width_));
  }

  /// A double, since the factor of a bad order can be of any size.
  [[nodiscard]] static double bytes_for(const B& context, const Structure& s, Size scratch_bytes,
                                        Size width) {
    auto sum = static_cast<double>(Crew<B>::scratch_bytes(shape(context, s)));
    CholeskyArrays<B, T>{}.each(s, scratch_bytes, width, [&](auto& array, Size length) {
      sum += static_cast<double>(length) * sizeof(*array.data());
    });
    return sum;
  }

  /// Makes room for so many right-hand sides in a pass. If that fails, the room that there was remains.
  void widen(Size width) {
    if (width <= width_) return;
    this->each(*structure_, engine_->scratch_bytes(), width,
               [&]<Plain U>(Buffer<U, typename B::Space>& array, Size length) {
                 if (array.size() < length) array = allocate<U>(context(), length);
               });
    runtime().zero(this->vectors.data(), this->vectors.size_bytes());
    runtime().zero(this->pass.data(), this->pass.size_bytes());
    width_ = width;
  }

  void upload_tables() {
    runtime().upload(this->tables.data(), structure_->image.data(), this->tables.size_bytes());
  }

  [[nodiscard]] PatternTables pattern() const { return structure_->image.pattern(this->tables.data()); }
  [[nodiscard]] FrontTables fronts() const { return structure_->image.fronts(this->tables.data()); }
  [[nodiscard]] TableSeal factor_seal() const { return structure_->image.factor_seal(this->tables.data()); }
  [[nodiscard]] TableSeal solve_seal() const { return structure_->image.solve_seal(this->tables.data()); }
  [[nodiscard]] MatrixValues<T> matrix() const { return {this->values.data(), pattern().next}; }

  [[nodiscard]] StoreReader<T> store_reader() const {
    return [this](Size first, Size count) {
      return download(context(), VectorView<const T, typename B::Space>{this->store.data() + first, count});
    };
  }

  // What the host knows of the latest values and their factor.
  bool checked = false;
  bool inexact = false;   ///< the matrix is symmetric only within the tolerance
  bool replayed = false;  ///< the factor was computed twice, to rule out a fault below the thresholds
  Digest values_digest = 0;
  Digest factor_digest = 0;
  Scaling scaling;

 private:
  static Shape shape(const B& context, const Structure& s) {
    return Access::state(context)->shape(greatest<Size>(s.rows(), s.image.size() / 8), s.values);
  }

  const Structure* structure_;
  FrontEngine<T>* engine_;
  Crew<B> crew_;
  Size width_ = 0;
};

}  // namespace checkmat::detail
