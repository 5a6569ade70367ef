#pragma once

#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "memory.hpp"
#include "model_hash.hpp"

namespace checkmat::detail {

/// A fixed pseudo-random permutation of 0 … count − 1, by Fisher and Yates's method, and its inverse.
class NodeShuffle {
 public:
  explicit NodeShuffle(Index count) {
    resize_large(image_, count);
    resize_large(preimage_, count);
    std::iota(image_.begin(), image_.end(), 0);
    for (std::size_t i = 1; i < image_.size(); ++i) {
      std::swap(image_[i], image_[model_hash(0, static_cast<Size>(i)) % (i + 1)]);
    }
#pragma omp parallel for schedule(static)
    for (Index i = 0; i < count; ++i) preimage_[static_cast<std::size_t>(image(i))] = i;
  }

  [[nodiscard]] Index image(Index i) const { return image_[static_cast<std::size_t>(i)]; }
  [[nodiscard]] Index preimage(Index i) const { return preimage_[static_cast<std::size_t>(i)]; }

 private:
  std::vector<Index> image_;
  std::vector<Index> preimage_;
};

}  // namespace checkmat::detail
