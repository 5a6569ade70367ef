#include <array>
#include <charconv>
#include <cstddef>
#include <span>
#include <string>
#include <system_error>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/matrix_file.hpp>

#include "io/atomic_file.hpp"

namespace checkmat {
namespace {

template <Real T>
void write_array(const std::filesystem::path& path, Size rows, Size cols, HostView<const T> values) {
  constexpr std::size_t chunk_bytes = std::size_t{1} << 16U;
  detail::AtomicFile file{path};
  std::string text = "%%MatrixMarket matrix array real general\n";
  text += std::to_string(rows) + " " + std::to_string(cols) + "\n";
  std::array<char, 32> digits{};
  // A float is widened first. Its own shortest digits, read as a double and rounded again, can miss it.
  for (const double value : std::span{values.data(), static_cast<std::size_t>(values.size())}) {
    text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
    text += '\n';
    if (text.size() >= chunk_bytes) {
      file.write(text);
      text.clear();
    }
  }
  file.write(text);
  file.commit();
}

}  // namespace

template <Real T>
void write_dense(const std::filesystem::path& path, const DenseMatrix<T>& matrix) {
  if (matrix.rows < 0 || matrix.cols < 0 || std::ssize(matrix.values) != Size{matrix.rows} * matrix.cols) {
    throw InvalidArgument{"matrix", "is " + std::to_string(matrix.rows) + " x " +
                                        std::to_string(matrix.cols) + " but has " +
                                        std::to_string(matrix.values.size()) + " values"};
  }
  write_array<T>(path, matrix.rows, matrix.cols, matrix.values);
}

template void write_dense(const std::filesystem::path&, const DenseMatrix<float>&);
template void write_dense(const std::filesystem::path&, const DenseMatrix<double>&);

void write_vector(const std::filesystem::path& path, HostView<const double> vector) {
  write_array(path, vector.size(), 1, vector);
}

void write_vector(const std::filesystem::path& path, HostView<const float> vector) {
  write_array(path, vector.size(), 1, vector);
}

void require_writable(const std::filesystem::path& path) {
  // Opening and closing a pipe would tell its reader that the output is over.
  if (std::error_code unknown; std::filesystem::is_fifo(path, unknown)) return;
  const detail::AtomicFile trial{path};
}

}  // namespace checkmat
