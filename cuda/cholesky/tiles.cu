// A block computes one tile of a front from start to end: it assembles it in registers, subtracts the
// products of the panel's tiles as they become ready, eliminates it if it is in the panel, and writes it
// once.

#include <cstddef>

#include "chain.cuh"
#include "cholesky/accumulator.cuh"
#include "device_call.hpp"

namespace checkmat::detail {
namespace {

template <Real T>
struct TileMemory {
  static constexpr int square = front_tile * Square<T>::pitch;
  static_assert(square + Packed<T>::size(front_tile) + front_tile <= Accumulator<T>::shared_size);

  alignas(16) T elements[Accumulator<T>::shared_size];
  double weights[2][front_tile];  ///< of the rows and the columns; 0 beyond them
  double sums[2][front_tile];
  Front front;
  double* partial_sums;  ///< the front's
  std::uint32_t ready;
};

template <Real T>
class FrontTile {
 public:
  using Tile = Accumulator<T>;

  __device__ __forceinline__ FrontTile(const FrontLaunch<T>& launch, Task task, TileMemory<T>& memory)
      : launch_{launch},
        data_{launch.data},
        memory_{memory},
        front_{memory.front},
        f_{task.front},
        s_{task.row},
        t_{task.col} {}

  __device__ __forceinline__ void run() {
    const Index applied = front_.kind == FrontKind::large ? least(launch_.applied, front_.pivots) : 0;
    const Index weighed = data_.checked ? row_to_weigh() : -1;
    if (applied > 0) each_stored([&](int r, int c, T* place) { tile_.get(r, c, place); });
    if (needed()) add_children();
    if (in_panel()) add_entries();
    if constexpr (std::same_as<T, float>) {
      // Small products, rounded one by one against a diagonal element, would all err the same way.
      const Tile assembled = tile_;
      tile_ = {};
      subtract_columns(applied);
      tile_.add(assembled);
    } else {
      subtract_columns(applied);
    }
    if (in_panel() || data_.strikes.count > 0) {
      __syncthreads();
      tile_.put(square());
      strike(Hook::row_sum);
      if (in_panel()) eliminate_tile();
      strike(Hook::output);
      tile_.get(square());
    }
    each_stored([&](int r, int c, T* place) { tile_.put(r, c, place); });
    if (data_.checked)
      memory_.weights[thread_rank() / front_tile][thread_rank() % front_tile] =
          weighed < 0 ? 0 : front_weight(weighed);
    if (in_panel()) {
      __syncthreads();
      if (thread_rank() == 0) add_count(progress(s_), 1);
      if (s_ == t_ && thread_rank() < width())
        data_.note_diagonal(front_.first + left() + thread_rank(), square()(thread_rank(), thread_rank()));
      if (data_.checked) sum_panel();
    } else {
      if (s_ == t_) watch_diagonal();
      if (data_.checked) sum_update();
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ bool in_panel() const { return t_ < front_.pivot_tiles(); }
  [[nodiscard]] __device__ __forceinline__ Index top() const { return front_.tile_start(s_); }
  [[nodiscard]] __device__ __forceinline__ Index left() const { return front_.tile_start(t_); }
  [[nodiscard]] __device__ __forceinline__ Index height() const { return front_.tile_height(s_); }
  [[nodiscard]] __device__ __forceinline__ Index width() const { return front_.tile_height(t_); }
  [[nodiscard]] __device__ __forceinline__ Square<T> square() const { return {memory_.elements}; }
  [[nodiscard]] __device__ __forceinline__ std::uint32_t* progress(Index s) const {
    return launch_.progress + front_.tiles + s;
  }

  /// Whether this warp's quarter has any of the front's lower triangle.
  [[nodiscard]] __device__ __forceinline__ bool needed() const {
    return Tile::top() < height() && Tile::left() < width() && (s_ > t_ || Tile::top() >= Tile::left());
  }

  /// Where the panel's row i has its element of column j.
  [[nodiscard]] __device__ __forceinline__ T* panel(Index i, Index j) const {
    return data_.store + front_.panel + j * front_.leading() + front_.stored_row(i);
  }

  /// Calls body(r, c, place) for this thread's pairs that have a place in the store.
  __device__ __forceinline__ void each_stored(std::invocable<int, int, T*> auto&& body) const {
    if (!needed()) return;
    const Index j = left() - front_.pivots;
    T* const corner =
        in_panel() ? panel(top(), left())
                   : data_.store + data_.updates[f_] + front_.update_column(j) + (top() - front_.pivots);
    const Size leading = in_panel() ? front_.leading() : front_.strip_leading(j);
    const Index rows = height();
    const Index cols = width();
    Tile::each_pair([&](int r, int c) {
      if (Tile::row(r) < rows && Tile::col(c) < cols)
        body(r, c, corner + Tile::col(c) * leading + Tile::row(r));
    });
  }

  __device__ __forceinline__ void strike(Hook hook) const {
    if (data_.strikes.count > 0)
      strike_shared(data_.strikes, hook, f_, {top(), top() + height(), left(), left() + width()}, square(),
                    top(), left());
  }

  /// A thread has one of the tile's rows or columns, or −1. It is loaded long before its use.
  [[nodiscard]] __device__ __forceinline__ Index row_to_weigh() const {
    const int k = thread_rank() % front_tile;
    const Index tile = thread_rank() < front_tile ? s_ : t_;
    return k < front_.tile_height(tile) ? data_.tables.row(front_, front_.tile_start(tile) + k) : -1;
  }

  /// The lanes look at 32 children at a time, since few of many reach a tile.
  __device__ __forceinline__ void add_children() {
    const Cut* const cuts = data_.tables.cuts + front_.cuts;
    const Size tiles = front_.row_tiles();
#pragma unroll 1
    for (Index first = 0; first < front_.children; first += warp_size) {
      const Index own = first + lane_rank();
      const bool reaches = own < front_.children &&
                           static_cast<std::uint32_t>(cuts[own * tiles + s_].mask >> Tile::top()) != 0 &&
                           static_cast<std::uint32_t>(cuts[own * tiles + t_].mask >> Tile::left()) != 0;
#pragma unroll 1
      for (unsigned lanes = lanes_where(reaches); lanes != 0; lanes &= lanes - 1) {
        const Index c = first + __ffs(static_cast<int>(lanes)) - 1;
        add_child(front_.first_child + c, cuts[c * tiles + s_], cuts[c * tiles + t_]);
      }
    }
  }

  __device__ __forceinline__ void add_child(Index number, Cut down, Cut across) {
    const Front& source = data_.tables.fronts[number];
    const Front child{.below = source.below, .kind = source.kind, .strip_bits = source.strip_bits};
    const T* const update = data_.store + data_.updates[number];
    Index rows[4];
#pragma unroll
    for (int r = 0; r < 4; ++r) rows[r] = down.row(Tile::row(r));
#pragma unroll
    for (int half = 0; half < 8; half += 4) {
      T values[4][4];
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        const Index j = across.row(Tile::col(half + c));
        const T* const column = update + child.update_column(j);
        const Index lowest = j < 0 ? std::numeric_limits<Index>::max() : j;
#pragma unroll
        for (int r = 0; r < 4; ++r) values[c][r] = rows[r] >= lowest ? column[rows[r]] : T{0};
      }
#pragma unroll
      for (int c = 0; c < 4; ++c) {
#pragma unroll
        for (int r = 0; r < 4; ++r) tile_.at(r, half + c) += values[c][r];
      }
    }
  }

  __device__ __forceinline__ void add_entries() {
    const Index* const bounds = data_.tables.tile_entries + front_.tiles + front_.tile_number(s_, t_);
    const Index begin = bounds[0];
    const Index end = bounds[1];
    if (begin == end) return;
    tile_.put(square());
    __syncthreads();
    for (Index e = begin + thread_rank(); e < end; e += tile_block_threads) {
      const FrontEntry entry = data_.tables.entries[e];
      square()(entry.row - top(), entry.col - left()) += data_.entry(front_, entry);
    }
    __syncthreads();
    tile_.get(square());
  }

  /// The finished tiles that this tile's row and column both have, once they are `count`. It is a barrier.
  [[nodiscard]] __device__ __forceinline__ Index await_tiles(Index row, Index count) const {
    __syncthreads();
    if (thread_rank() < warp_size) {
      const std::uint32_t own =
          lane_rank() < 2 ? await_count(progress(lane_rank() == 0 ? row : t_), count) : 0;
      const std::uint32_t both = least(own, exchange(own, 1));
      if (lane_rank() == 0) memory_.ready = both;
    }
    __syncthreads();
    return static_cast<Index>(memory_.ready);
  }

  __device__ __forceinline__ void subtract_columns(Index first) {
    const Index end = least(left(), front_.pivots);
#pragma unroll 1
    while (first < end) {
      const Index ready = least(await_tiles(s_, first / front_tile + 1) * front_tile, end);
      tile_.subtract({panel(top(), first), height()}, {panel(left(), first), width()}, front_.leading(),
                     ready - first, needed(), memory_.elements);
      first = ready;
    }
  }

  __device__ __forceinline__ void eliminate_tile() const {
    const Index size = width();
    if (s_ == t_) {
      __syncthreads();
      if (eliminate(square(), size, size)) report_bad_row(launch_, f_, left() + thread_rank());
      return;
    }
    (void)await_tiles(t_, t_ + 1);
    const Packed<T> factor{memory_.elements + TileMemory<T>::square, size};
    T* const inverses = factor.data + Packed<T>::size(front_tile);
    const int i = thread_rank() % front_tile;
    const int parity = thread_rank() / front_tile;
    const T* const row = panel(left(), left()) + i;
    const Size leading = front_.leading();
    const int end = i < size ? i + 1 : 0;
    T values[front_tile / 2];
#pragma unroll
    for (int k = 0; k < front_tile / 2; ++k) {
      if (2 * k + parity < end) values[k] = __ldcg(row + (2 * k + parity) * leading);
    }
#pragma unroll
    for (int k = 0; k < front_tile / 2; ++k) {
      if (2 * k + parity < end) factor(i, 2 * k + parity) = values[k];
    }
    if (i % 2 == parity) inverses[i] = i < size ? 1 / factor(i, i) : T{0};
    __syncthreads();
    divide_tile(square(), height(), factor, inverses);
    __syncthreads();
  }

  __device__ __forceinline__ void watch_diagonal() {
    const Index size = height();
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      bool bad = false;
#pragma unroll
      for (int c = 0; c < 8; ++c) bad |= (Tile::row(r) == Tile::col(c)) & !is_good_update(tile_.at(r, c));
      if (bad && Tile::row(r) < size) report_bad_row(launch_, f_, top() + Tile::row(r));
    }
  }

  /// Σ wᵢ·element(i, j) over this thread's rows from `lowest` on. Each element is also shown to `visit`.
  __device__ __forceinline__ double weigh_column(int c, int lowest, int rows,
                                                 std::invocable<int, T> auto&& visit) {
    double sum = 0;
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      const T element = Tile::row(r) >= lowest && Tile::row(r) < rows ? tile_.at(r, c) : T{0};
      sum = multiply_add(static_cast<double>(element), memory_.weights[0][Tile::row(r)], sum);
      visit(r, element);
    }
    return sum;
  }

  /// The tile's share of panelᵀ·w, and of the digest, to which a zero adds nothing.
  __device__ __forceinline__ void sum_panel() {
    const Index rows = height();
    const Index cols = width();
    const Index i = top();
    const Index j = left();
    const Front shape{.pivots = front_.rows()};
    Digest digest = 0;
    double sums[8];
#pragma unroll
    for (int c = 0; c < 8; ++c) {
      const int lowest = Tile::col(c) >= cols ? front_tile : s_ == t_ ? Tile::col(c) : 0;
      sums[c] = weigh_column(c, lowest, rows, [&](int r, T element) {
        digest += panel_digest(shape, i + Tile::row(r), j + Tile::col(c), element);
      });
    }
    memory_.sums[warp_rank() % 2][Tile::col(lane_rank() / 4)] = sum_eight(sums);
    add_from_warp(&data_.records[f_].digest, digest);
    __syncthreads();
    if (const int k = thread_rank(); k < front_tile)
      memory_.partial_sums[front_.tile_number(s_, t_) * front_tile + k] =
          memory_.sums[0][k] + memory_.sums[1][k];
  }

  /// The tile's share of wᵀ·update·w.
  __device__ __forceinline__ void sum_update() {
    const Index rows = height();
    const Index cols = width();
    __syncthreads();
    double total = 0;
#pragma unroll
    for (int c = 0; c < 8; ++c) {
      const int lowest = Tile::col(c) >= cols ? front_tile : s_ == t_ ? Tile::col(c) : 0;
      T diagonal = 0;
      const double sum = weigh_column(c, lowest, rows, [&](int r, T element) {
        if (s_ == t_ && Tile::row(r) == Tile::col(c)) diagonal = element;
      });
      const double weight = memory_.weights[1][Tile::col(c)];
      total = multiply_add(multiply_add(static_cast<double>(diagonal), -weight / 2, sum), weight, total);
    }
    total = warp_sum(total);
    if (lane_rank() == 0) memory_.sums[0][warp_rank()] = total;
    __syncthreads();
    if (const double* quarters = memory_.sums[0]; thread_rank() == 0) {
      memory_.partial_sums[front_.panel_tiles() * (front_tile - 1) + front_.tile_number(s_, t_)] =
          2 * ((quarters[0] + quarters[1]) + (quarters[2] + quarters[3]));
    }
  }

  const FrontLaunch<T>& launch_;
  const Factoring<T>& data_;
  TileMemory<T>& memory_;
  const Front& front_;
  Index f_;
  Index s_;
  Index t_;
  Tile tile_;
};

template <Real T>
__global__ void __launch_bounds__(tile_block_threads, 3)
    factor_tiles(const __grid_constant__ FrontLaunch<T> launch) {
  extern __shared__ int4 tile_memory[];
  auto& memory = *reinterpret_cast<TileMemory<T>*>(tile_memory);
  const Task task = launch.tasks[blockIdx.x];
  if (thread_rank() == 0) {
    const Size sums = launch.notes[task.front].sums;
    memory.front = launch.data.tables.fronts[task.front];
    memory.partial_sums = launch.sums + sums;
  }
  follow_previous_kernel();
  if (is_idle(launch, task.front)) return;
  __syncthreads();
  FrontTile<T>{launch, task, memory}.run();
}

}  // namespace

template <Real T>
bool prepare_tiles() {
  check(cudaFuncSetAttribute(factor_tiles<T>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             sizeof(TileMemory<T>)),
        "to reserve shared memory");
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, factor_tiles<T>), "to load a kernel");
  return attributes.ptxVersion >= 90;
}

template <Real T>
void launch_tiles(const FrontLaunch<T>& launch, Size count, Chain chain) {
  launch_chained(factor_tiles<T>, static_cast<unsigned>(count), tile_block_threads, chain, launch,
                 sizeof(TileMemory<T>));
}

template bool prepare_tiles<float>();
template bool prepare_tiles<double>();
template void launch_tiles(const FrontLaunch<float>&, Size, Chain);
template void launch_tiles(const FrontLaunch<double>&, Size, Chain);

}  // namespace checkmat::detail
