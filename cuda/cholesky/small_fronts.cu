// A small front is assembled, factored and checked by one block, in shared memory.

#include <cstddef>

#include "cholesky/eliminate.cuh"
#include "device_call.hpp"

namespace checkmat::detail {
namespace {

constexpr int most_warps = small_front_rows / warp_size;

/// Where a child's column begins in its update, and where it goes in the front.
struct alignas(8) Route {
  Index from;
  std::int16_t to;
  std::int16_t row;
};

/// A thread's share of a FrontRecord.
struct Books {
  double update_sum = 0;
  double gap = 0;
  Digest digest = 0;

  __device__ __forceinline__ void merge(const Books& other) {
    update_sum += other.update_sum;
    gap += other.gap;
    digest += other.digest;
  }
};

template <Real T>
class SmallFront {
 public:
  CHECKMAT_SHARED static constexpr std::size_t shared_bytes(int rows) {
    return sizeof(Front) + (sizeof(double) + sizeof(Route)) * rows + sizeof(T) * Packed<T>::size(rows);
  }

  __device__ __forceinline__ SmallFront(const FrontLaunch<T>& launch, Index f, const Front& front,
                                        double* shared)
      : launch_{launch},
        data_{launch.data},
        f_{f},
        front_{front},
        weights_{shared},
        routes_{reinterpret_cast<Route*>(shared + front_.rows())},
        m_{reinterpret_cast<T*>(routes_ + front_.rows()), front_.rows()} {}

  __device__ __forceinline__ void run() {
    const int rows = front_.rows();
    const int pivots = front_.pivots;
    assemble();
    strike(Hook::row_sum, {0, rows, 0, pivots});
    bool bad = eliminate(m_, rows, pivots);
    int piece = 0;
#pragma unroll 1
    for (int left = pivots; left < rows; left += step_width) {
#pragma unroll 1
      for (int top = left; top < rows; top += 16) {
        if (piece == warp_rank()) subtract_piece<true>(m_, m_, {top, rows, left, rows}, pivots);
        piece = (piece + 1) * warp_size < threads() ? piece + 1 : 0;
      }
    }
    __syncthreads();
    strike(Hook::row_sum, {0, rows, pivots, rows});
    strike(Hook::output, {0, rows, 0, rows});

    const int i = thread_rank();
    if (i < pivots) data_.note_diagonal(front_.first + i, m_(i, i));
    if (i >= pivots && i < rows) bad = !is_good_update(m_(i, i));
    if (bad) report_bad_row(launch_, f_, i);
    if (data_.checked) {
      write<true>();
    } else {
      write<false>();
    }
  }

 private:
  __device__ __forceinline__ static int threads() { return static_cast<int>(blockDim.x); }

  __device__ __forceinline__ void strike(Hook hook, FrontWindow window) const {
    if (data_.strikes.count > 0) strike_shared(data_.strikes, hook, f_, window, m_, 0, 0);
  }

  __device__ __forceinline__ void assemble() {
    const int i = thread_rank();
    const Index begin = data_.tables.tile_entries[front_.tiles];
    const Index end = data_.tables.tile_entries[front_.tiles + front_.panel_tiles()];
    // The check's loads are used last, so that nothing waits for them.
    const bool weighs = data_.checked && i < front_.rows();
    const Index row = weighs ? data_.tables.row(front_, i) : 0;
    const double prediction = weighs && i < front_.pivots ? data_.predictions[front_.first + i] : 0;
    const FrontRecord* const children = data_.records + front_.first_child;
    const double inherited = weighs && i < front_.children ? children[i].update_sum : 0;
    for (int e = i; e < Packed<T>::size(front_.rows()); e += threads()) m_.data[e] = 0;
    __syncthreads();
    for (Index e = begin + i; e < end; e += threads()) {
      const FrontEntry entry = data_.tables.entries[e];
      m_(entry.row, entry.col) = data_.entry(front_, entry);
    }
#pragma unroll 1
    for (Index c = 0; c < front_.children; ++c) add_child(c);
    if (weighs) {
      weights_[i] = front_weight(row);
      expected_ = prediction + inherited;
#pragma unroll 1
      for (Index c = i + front_.rows(); c < front_.children; c += front_.rows())
        expected_ += children[c].update_sum;
    }
    __syncthreads();
  }

  /// A thread takes a row of the update.
  __device__ __forceinline__ void add_child(Index c) {
    constexpr int batch = 8;
    const int i = thread_rank();
    const Front child = data_.tables.fronts[front_.first_child + c];
    const T* const update = data_.store + data_.updates[front_.first_child + c];
    Index from = -1;
    if (i < front_.rows()) {
      const Index tile = front_.tile_of(i);
      from = data_.tables.cuts[front_.cuts + Size{c} * front_.row_tiles() + tile].row(
          i - front_.tile_start(tile));
    }
    __syncthreads();
    if (from >= 0) {
      routes_[from] = {static_cast<Index>(child.update_column(from)), static_cast<std::int16_t>(m_.column(i)),
                       static_cast<std::int16_t>(i)};
    }
    __syncthreads();
    if (i >= child.below) return;
    T* const row = m_.data + routes_[i].row;
#pragma unroll 1
    for (int first = 0; first <= i; first += batch) {
      T values[batch];
      int places[batch];
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        const Route route = routes_[least(first + k, i)];
        places[k] = route.to;
        values[k] = __ldcg(update + route.from + i);
      }
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        if (first + k <= i) row[places[k]] += values[k];
      }
    }
  }

  /// A thread takes a row, and then a column of the panel.
  template <bool Checked>
  __device__ __forceinline__ void write() const {
    const int i = thread_rank();
    const int rows = front_.rows();
    const int pivots = front_.pivots;
    Books books;
    if (i < rows) {
      const Front shape{.pivots = pivots, .below = rows - pivots};
      const T* from = m_.data + i;
      T* to = data_.store + front_.panel + i;
#pragma unroll 4
      for (int j = 0; j < least(i + 1, pivots); ++j, from += rows - j, to += rows) {
        const T element = *from;
        *to = element;
        if constexpr (Checked) books.digest += panel_digest(shape, i, j, element);
      }
      to = data_.store + data_.updates[f_] + (i - pivots);
      double sum = 0;
#pragma unroll 4
      for (int j = pivots; j <= i; ++j, from += rows - j, to += shape.below) {
        const T element = *from;
        if constexpr (Checked) sum = multiply_add(static_cast<double>(element), weights_[j], sum);
        *to = element;
      }
      if (Checked && i >= pivots)
        books.update_sum = (2 * sum - static_cast<double>(m_(i, i)) * weights_[i]) * weights_[i];
    }
    if constexpr (Checked) judge(books, rows, pivots);
  }

  __device__ __forceinline__ void judge(Books books, int rows, int pivots) const {
    __shared__ Words<Books> totals[most_warps];
    constexpr int lanes = 4;  // for each column
    books.gap = books.update_sum - expected_;
#pragma unroll 1
    for (int first = warp_rank() * warp_size / lanes; first < pivots; first += threads() / lanes) {
      const int j = first + lane_rank() / lanes;
      const T* const column = m_.data + m_.column(j);
      double sum = 0;
#pragma unroll 4
      for (int i = j + lane_rank() % lanes; i < (j < pivots ? rows : 0); i += lanes)
        sum = multiply_add(static_cast<double>(column[i]), weights_[i], sum);
      sum += exchange(sum, 1);
      sum += exchange(sum, 2);
      books.gap = multiply_add(sum, sum / lanes, books.gap);
    }
    warp_sum_pair(books.update_sum, books.gap);
    books.digest = warp_total(books.digest);
    if (threads() > warp_size) {
      if (lane_rank() == 0) totals[warp_rank()] = Words<Books>::of(books);
      __syncthreads();
    }
    if (thread_rank() > 0) return;
    for (int warp = 1; warp * warp_size < threads(); ++warp) books.merge(totals[warp].value());
    data_.records[f_].digest = books.digest;
    rule_on_front(launch_, f_, front_, books.update_sum, books.gap);
  }

  const FrontLaunch<T>& launch_;
  const Factoring<T>& data_;
  Index f_;
  const Front& front_;
  double* weights_;
  Route* routes_;
  Packed<T> m_;
  double expected_ = 0;  ///< this thread's share of the checksum's left side
};

template <Real T>
__global__ void __launch_bounds__(small_front_rows, 4)
    factor_small_fronts(const __grid_constant__ FrontLaunch<T> launch) {
  extern __shared__ int4 shared[];
  const Index f = launch.tasks[blockIdx.x].front;
  if (is_idle(launch, f)) return;
  auto& front = *reinterpret_cast<Front*>(shared);  // elimination needs the registers
  if (thread_rank() == 0) front = launch.data.tables.fronts[f];
  __syncthreads();
  SmallFront<T>{launch, f, front, reinterpret_cast<double*>(&front + 1)}.run();
}

}  // namespace

template <Real T>
void launch_small_fronts(const FrontLaunch<T>& launch, Size count, Index rows, cudaStream_t stream) {
  factor_small_fronts<<<static_cast<unsigned>(count),
                        static_cast<unsigned>(divide_up(rows, warp_size) * warp_size),
                        SmallFront<T>::shared_bytes(rows), stream>>>(launch);
  check(cudaGetLastError(), "to launch a kernel");
}

template void launch_small_fronts(const FrontLaunch<float>&, Size, Index, cudaStream_t);
template void launch_small_fronts(const FrontLaunch<double>&, Size, Index, cudaStream_t);

}  // namespace checkmat::detail
