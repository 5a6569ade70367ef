#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/matrix_file.hpp>
#include <checkmat/formats/model_problems.hpp>

#include "console.hpp"

namespace checkmat::cli {

/// Runs `work`, and puts the file's name in front of the library's refusal of its content.
auto blaming(const std::string& path, std::invocable auto work) {
  try {
    return work();
  } catch (const InvalidArgument& refusal) {
    throw FileError{path, 0, refusal.what()};
  }
}

/// Whether to build `name` rather than read it. A bare word that is no file was probably meant as a model
/// problem.
[[nodiscard]] inline bool names_model_problem(const std::string& name) {
  if (is_model_problem(name)) return true;
  std::error_code unknown;
  if (name.find_first_of("./") != std::string::npos || std::filesystem::exists(name, unknown)) return false;
  throw FileError{name, 0, "is neither a file nor a model problem, such as poisson3d:64; --help lists those"};
}

/// A file or a model problem.
template <Real T>
[[nodiscard]] CsrMatrix<T> load_matrix(const std::string& name, Console& console) {
  console.status("loading the matrix");
  CsrMatrix<double> matrix = names_model_problem(name) ? model_problem(name) : read_matrix(name);
  return blaming(name, [&] { return convert<T>(std::move(matrix)); });
}

template <Real T>
[[nodiscard]] std::vector<T> load_vector(const std::string& path, Index length) {
  std::vector<double> vector = read_vector(path);
  if (std::ssize(vector) != length) {
    throw FileError{path, 0,
                    "the vector has " + std::to_string(vector.size()) + " elements, but the matrix needs " +
                        std::to_string(length)};
  }
  return blaming(path, [&] { return convert<T>(std::move(vector)); });
}

/// A single row of the right length is taken for a vector.
template <Real T>
[[nodiscard]] DenseMatrix<T> load_columns(const std::string& path, Index rows) {
  DenseMatrix<double> b = read_dense(path);
  if (b.rows == 1 && b.cols == rows) std::swap(b.rows, b.cols);
  if (b.rows != rows) {
    throw FileError{
        path, 0, "B has " + std::to_string(b.rows) + " rows, but A has " + std::to_string(rows) + " columns"};
  }
  return {b.rows, b.cols, blaming(path, [&] { return convert<T>(std::move(b.values)); })};
}

/// A·1, the default right-hand side.
template <class Rows, Real T = typename decltype(Rows::values)::value_type>
  requires requires(Rows a) { a.offsets; }
[[nodiscard]] std::vector<T> row_sums(const Rows& a) {
  std::vector<T> sums(a.offsets.size() - 1);
  const T* const values = a.values.data();
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i] = static_cast<T>(std::accumulate(values + a.offsets[i], values + a.offsets[i + 1], 0.0));
  }
  return sums;
}

}  // namespace checkmat::cli
