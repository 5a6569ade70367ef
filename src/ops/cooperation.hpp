#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory_resource>
#include <optional>
#include <vector>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/ops/detail/cooperation.hpp>
#include <checkmat/ops/detail/product_targets.hpp>

namespace checkmat::detail {

/// A queue of work beside a back end's own.
template <class L>
concept SideQueue = requires(L queue, void* to, const void* from, std::size_t bytes, void (*task)(void*)) {
  { queue.host_memory() } -> std::same_as<std::pmr::memory_resource*>;  // that both sides can reach
  queue.fork();  // waits for the back end's work so far
  queue.copy(to, from, bytes);
  queue.call(task, to);
  queue.join();   // the back end's further work waits for the queue's
  queue.drain();  // the host does, and never throws
};

template <Backend B, Real T, SideQueue Queue>
class Cooperator final : public CooperationPlan<T> {
 public:
  explicit Cooperator(StoredMatrix<B, T>& matrix)
      : matrix_{&matrix},
        queue_{*Access::state(matrix.context())},
        cpu_{{.memory = queue_.host_memory()}},
        host_sums_{allocate<RowSums<T>>(cpu_, tails() + 1)},
        host_norms_{allocate<T>(cpu_, tails())},
        sums_{allocate<RowSums<T>>(matrix.context(), tails() + 1)},
        checksum_{allocate<Checksum<true>>(matrix.context(), 1)},
        heads_digest_{allocate<Digest>(matrix.context(), 1)} {
    Cooperator::refresh();
  }

  Cooperator(const Cooperator&) = delete;
  Cooperator(Cooperator&&) = delete;
  Cooperator& operator=(const Cooperator&) = delete;
  Cooperator& operator=(Cooperator&&) = delete;
  ~Cooperator() override { queue_.drain(); }

  Handover<T> begin(const ProductArguments<T>& arguments) override {
    Crew<B>& crew = matrix_->crew();
    const SparseLayout<T>& a = matrix_->layout();
    crew.enqueue(GatherColumns<T>{arguments.strikes, columns_.data(), static_cast<Index>(columns_.size()),
                                  arguments.x, a.cols, packed_.data()});
    queue_.fork();
    if (arguments.beta != 0)
      crew.runtime().copy(arguments.old_y, arguments.y, static_cast<std::size_t>(a.rows) * sizeof(T));
    crew.enqueue(SumHeads<T>{arguments, heads(), heads_digest_.data(), checksum_.data()});
    queue_.copy(host_x_.data(), packed_.data(), packed_.size_bytes());
    queue_.call([](void* self) { static_cast<Cooperator*>(self)->sum_tails(); }, this);
    queue_.copy(sums_.data(), host_sums_.data(), sums_.size_bytes());
    queue_.join();
    return {checksum_.data(), sums_.data(), reinterpret_cast<const Digest*>(sums_.data() + tails())};
  }

  void refresh() override {
    const B& context = matrix_->context();
    auto weights = allocate<double>(context, matrix_->layout().rows);
    checkmat::copy(context, std::vector{matrix_->weigh(weights, heads())}, heads_digest_);
    matrix_->weigh(weights);
    const auto slots = fetch(matrix_->layout().tails.scratch, tails() * slot_bytes);
    T* const norms = host_norms_.data();
    for (Size t = 0; t < tails(); ++t)
      norms[t] = load_as<T>(slots.data() + t * slot_bytes + offsetof(RowSums<T>, norm));

    CsrMatrix<T> coo = fetch_tails();
    const std::vector<Index> used = pack_columns(coo);
    if (host_matrix_) {
      host_matrix_->update({cpu_, coo.view()});
    } else {
      host_matrix_.emplace(cpu_, CsrSource<Cpu, T>{cpu_, coo.view()}, SparseOptions{.format = Format::csr});
      columns_ = allocate<Index>(context, coo.cols);
      packed_ = allocate<T>(context, coo.cols);
      host_x_ = allocate<T>(cpu_, coo.cols);
    }
    checkmat::copy(context, used, columns_);
  }

  void offer(std::vector<Target>& targets) const override {
    if (host_matrix_) offer_arrays(targets, host_matrix_->encoded(), Site::matrix_value, Site::matrix_index);
    targets.push_back(memory_target(Site::matrix_index, columns_.data(), columns_.size()));
    targets.back().weight = static_cast<double>(columns_.size_bytes());
  }

  [[nodiscard]] std::size_t workspace_bytes() const override {
    return columns_.size_bytes() + packed_.size_bytes() + sums_.size_bytes() + checksum_.size_bytes();
  }

 private:
  using Space = typename B::Space;

  [[nodiscard]] Size tails() const { return matrix_->layout().tails.count; }

  [[nodiscard]] SparseLayout<T> heads() const {
    SparseLayout<T> a = matrix_->layout();
    a.tails = {};
    return a;
  }

  template <Plain U>
  [[nodiscard]] std::vector<U> fetch(const U* array, Size length) const {
    return download(matrix_->context(), VectorView<const U, Space>{array, length});
  }

  /// The COO part, with a row for each tail.
  [[nodiscard]] CsrMatrix<T> fetch_tails() const {
    const SparseLayout<T>& a = matrix_->layout();
    CsrMatrix<T> coo{.rows = static_cast<Index>(tails()),
                     .cols = a.cols,
                     .columns = fetch(a.columns, a.entries),
                     .values = fetch(a.values, a.entries)};
    for (const Tail& tail : fetch(a.tails.list, tails())) coo.offsets.push_back(tail.span.end);
    return coo;
  }

  /// Renumbers the columns that are in use, so that only those elements of x travel, and returns them.
  static std::vector<Index> pack_columns(CsrMatrix<T>& coo) {
    std::vector<Index> numbers(static_cast<std::size_t>(coo.cols));
    const auto number = [&](Index column) -> Index& {
      return numbers[static_cast<std::size_t>(std::clamp(column, 0, coo.cols - 1))];
    };
    for (const Index column : coo.columns) number(column) = 1;
    std::vector<Index> used;
    for (Index column = 0; column < coo.cols; ++column) {
      if (std::exchange(number(column), static_cast<Index>(used.size())) != 0) used.push_back(column);
    }
    for (Index& column : coo.columns) column = number(column);
    coo.cols = static_cast<Index>(used.size());
    return used;
  }

  /// The digest's excess travels behind the sums.
  void sum_tails() noexcept {
    if (!host_matrix_) return;
    const SumRows<T> program{host_matrix_->encoded(), host_x_.data(), host_norms_.data(), host_sums_.data()};
    const Digest excess = host_matrix_->crew().run(program).excess;
    store_as(host_sums_.data() + tails(), excess);
    if (excess != 0) host_matrix_->scrub();
  }

  StoredMatrix<B, T>* matrix_;
  Queue queue_;
  Cpu cpu_;
  std::optional<StoredMatrix<Cpu, T>> host_matrix_;
  Buffer<T, Host> host_x_;
  Buffer<RowSums<T>, Host> host_sums_;
  Buffer<T, Host> host_norms_;
  Buffer<Index, Space> columns_;
  Buffer<T, Space> packed_;
  Buffer<RowSums<T>, Space> sums_;
  Buffer<Checksum<true>, Space> checksum_;
  Buffer<Digest, Space> heads_digest_;  ///< not an argument, which a captured graph would keep
};

}  // namespace checkmat::detail
