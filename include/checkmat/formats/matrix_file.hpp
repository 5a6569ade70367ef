#pragma once

#include <filesystem>
#include <variant>
#include <vector>

#include <checkmat/core/view.hpp>
#include <checkmat/formats/convert.hpp>
#include <checkmat/formats/csr.hpp>
#include <checkmat/formats/dense.hpp>

// Matrix Market and Harwell-/Rutherford-Boeing files, gzipped or not. The content tells the format; the name
// does not. A file is read once, from front to back, so a pipe will do. Every function here blocks, and
// throws FileError with the cause and, where there is one, the line. docs/files.md has the details.

namespace checkmat {

/// Reads any matrix file. A stored triangle is mirrored, columns are sorted and duplicates are summed in the
/// file's order. The zeros that a sparse file lists are kept; those of an array are dropped.
[[nodiscard]] CsrMatrix<double> read_matrix(const std::filesystem::path& path);

/// Reads any matrix file, or a plain column of numbers, into a dense matrix.
[[nodiscard]] DenseMatrix<double> read_dense(const std::filesystem::path& path);

/// Reads an n × 1 or 1 × n matrix file, or a plain column of numbers.
[[nodiscard]] std::vector<double> read_vector(const std::filesystem::path& path);

/// Reads a Matrix Market array as a dense matrix, and any other matrix file as a sparse one.
[[nodiscard]] std::variant<CsrMatrix<double>, DenseMatrix<double>> read_as_stored(
    const std::filesystem::path& path);

/// Writes a Matrix Market array, gzipped if the name ends in ".gz". Reading it gives the same bits (a NaN
/// keeps only its sign). The write is atomic: `path` holds either its old content or all of the new.
/// A device or a pipe is written to directly. Throws InvalidArgument unless there are rows · cols values.
template <Real T>
void write_dense(const std::filesystem::path& path, const DenseMatrix<T>& matrix);

/// Writes an n × 1 array, as write_dense() does.
void write_vector(const std::filesystem::path& path, HostView<const double> vector);
void write_vector(const std::filesystem::path& path, HostView<const float> vector);

/// Throws the FileError that opening `path` for a write would, and changes nothing. Call it before long work.
void require_writable(const std::filesystem::path& path);

}  // namespace checkmat
