#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <sstream>
#include <string>
#include <vector>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/formats/dense.hpp>
#include <checkmat/ops/gemm.hpp>

#include "formats/memory.hpp"
#include "grid.hpp"

namespace checkmat::cli {

inline void require_host_memory(const std::string& what, double bytes) {
  if (const auto shortfall = detail::memory_shortfall(bytes)) throw OutOfMemory{what + " " + *shortfall};
}

/// Owns a Grid in the memory of a back end.
template <Backend B>
struct DenseBuffer {
  DenseBuffer(const B& context, Storage storage, Size rows, Size cols)
      : words{allocate<double>(context, detail::divide_up(rows * cols, 64 / width_in_bits(storage)))},
        grid{words.data(), storage, rows, cols} {}

  Buffer<double, typename B::Space> words;
  Grid grid;
};

/// Throws FileError, naming `path` and the entry, for a finite value that overflows the storage.
template <Backend B>
[[nodiscard]] DenseBuffer<B> upload_rounded(const B& context, const DenseMatrix<double>& matrix,
                                            Storage storage, const std::string& path) {
  constexpr std::array names{"FP64", "FP32", "FP16", "BF16"};
  DenseBuffer<B> buffer{context, storage, matrix.rows, matrix.cols};
  std::vector<double> words(static_cast<std::size_t>(buffer.words.size()));
  const Grid host{words.data(), storage, matrix.rows, matrix.cols};
  for (Size index = 0; index < host.size(); ++index) {
    const double value = matrix.values[static_cast<std::size_t>(index)];
    host.set(index, value);
    if (std::isinf(host.get(index)) && std::isfinite(value)) {
      std::ostringstream cause;
      cause << "entry (" << index % host.rows << ", " << index / host.rows << "), counted from 0, is "
            << value << ", which overflows " << names.at(static_cast<std::size_t>(storage));
      throw FileError{path, 0, cause.str()};
    }
  }
  checkmat::copy(context, words, buffer.words);
  return buffer;
}

template <Backend B>
[[nodiscard]] DenseMatrix<double> download_widened(const B& context, const DenseBuffer<B>& buffer) {
  std::vector<double> words = download(context, buffer.words);
  Grid host = buffer.grid;
  host.data = words.data();
  DenseMatrix<double> matrix{static_cast<Index>(host.rows), static_cast<Index>(host.cols), {}};
  matrix.values.reserve(static_cast<std::size_t>(host.size()));
  for (Size index = 0; index < host.size(); ++index) matrix.values.push_back(host.get(index));
  return matrix;
}

/// C = αAB + βC, for grids of one storage. With `async` it is enqueued, and then waited for.
template <Backend B>
Report multiply_grids(Gemm<B>& plan, double alpha, const Grid& a, const Grid& b, double beta, const Grid& c,
                      bool async = false) {
  return with_element(c.storage, [&]<Element T>(T) {
    const auto view = [](const Grid& grid) {
      return MatrixView<T, typename B::Space>{static_cast<T*>(grid.data), grid.rows, grid.cols};
    };
    const auto scalar = [](double value) { return static_cast<Scalar<T>>(value); };
    return async ? plan.multiply_async(scalar(alpha), view(a), view(b), scalar(beta), view(c)).get()
                 : plan.multiply(scalar(alpha), view(a), view(b), scalar(beta), view(c));
  });
}

}  // namespace checkmat::cli
