#pragma once

#include "cholesky/ordering/workers.hpp"

namespace checkmat::detail::ordering {

/// Vertices by ascending key. Of equal keys, the one that was set last comes first.
class Heap {
 public:
  Heap(Scratch& scratch, Index vertices)
      : entries_{scratch.take<Entry>(vertices)}, places_{scratch.filled(vertices, -1)} {}

  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// Adds `v`, or changes its key.
  void set(Index v, Index key) {
    const Entry entry{Size{key} * (Size{1} << 32) + --clock_, v};
    if (places_[v] < 0) {
      rise(size_++, entry);
    } else {
      replace(places_[v], entry);
    }
  }

  Index pop() {
    const Index v = entries_[0].vertex;
    remove(v);
    return v;
  }

  void remove(Index v) {
    const Index place = places_[v];
    places_[v] = -1;
    if (place != --size_) replace(place, entries_[size_]);
  }

  void clear() {
    while (size_ > 0) places_[entries_[--size_].vertex] = -1;
  }

 private:
  struct Entry {
    Size rank;
    Index vertex;
  };

  void put(Index place, Entry entry) {
    entries_[place] = entry;
    places_[entry.vertex] = place;
  }

  void replace(Index place, Entry entry) {
    if (entry.rank < entries_[place].rank) {
      rise(place, entry);
    } else {
      sink(place, entry);
    }
  }

  void rise(Index place, Entry entry) {
    for (; place > 0 && entry.rank < entries_[(place - 1) / 2].rank; place = (place - 1) / 2)
      put(place, entries_[(place - 1) / 2]);
    put(place, entry);
  }

  void sink(Index place, Entry entry) {
    while (place < size_ / 2) {
      Index child = 2 * place + 1;
      child += static_cast<Index>(child + 1 < size_ && entries_[child + 1].rank < entries_[child].rank);
      if (entry.rank < entries_[child].rank) break;
      put(place, entries_[child]);
      place = child;
    }
    put(place, entry);
  }

  std::span<Entry> entries_;
  std::span<Index> places_;
  Index size_ = 0;
  std::uint32_t clock_ = 0;
};

}  // namespace checkmat::detail::ordering
