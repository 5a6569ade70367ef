#include "problem.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <ranges>
#include <sstream>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/formats/matrix_file.hpp>
#include <checkmat/formats/model_problems.hpp>

#include "formats/memory.hpp"
#include "formats/model_hash.hpp"

namespace checkmat::bench {
namespace {

std::vector<std::string> split_at_tabs(const std::string& line) {
  std::vector<std::string> fields;
  std::istringstream text{line};
  for (std::string field; std::getline(text, field, '\t');) fields.push_back(field);
  return fields;
}

/// The matrices that a folder's expected.tsv lists with at least this value in the column.
std::vector<Source> listed_matrices(const std::string& subfolder, const std::string& head, int least) {
  const std::string folder = data_folder() + "/" + subfolder + "/";
  std::ifstream table{folder + "expected.tsv"};
  std::string line;
  if (!std::getline(table, line)) return {};
  const auto heads = split_at_tabs(line);
  const auto column = static_cast<std::size_t>(std::ranges::find(heads, head) - heads.begin());

  std::vector<Source> sources;
  while (std::getline(table, line)) {
    const auto fields = split_at_tabs(line);
    if (column < fields.size() && std::stoi(fields[column]) >= least) {
      sources.push_back({.name = fields[0], .path = folder + fields[0] + ".mtx.gz"});
    }
  }
  return sources;
}

CsrMatrix<double> host_matrix(const Source& source) {
  if (source.make != nullptr) return source.make();
  return source.path.empty() ? model_problem(source.name) : read_matrix(source.path);
}

std::vector<std::int32_t> narrow_offsets(const CsrMatrix<double>& matrix) {
  if (matrix.offsets.back() > std::numeric_limits<std::int32_t>::max()) {
    throw std::runtime_error{"the matrix has too many entries for 32-bit offsets"};
  }
  return {matrix.offsets.begin(), matrix.offsets.end()};
}

struct RowSum {
  long double value = 0;  ///< Σ aᵢⱼxⱼ
  long double error =
      0;  ///< twice the bound on the error of a sum in x's precision, in any order: 2nu·Σ|aᵢⱼxⱼ|
};

template <Real T>
RowSum row_sum(const CsrMatrix<double>& a, std::size_t row, const std::vector<T>& x) {
  const auto begin = static_cast<std::size_t>(a.offsets[row]);
  const auto end = static_cast<std::size_t>(a.offsets[row + 1]);
  RowSum sum;
  for (std::size_t k = begin; k < end; ++k) {
    const long double term =
        static_cast<long double>(a.values[k]) * x[static_cast<std::size_t>(a.columns[k])];
    sum.value += term;
    sum.error += std::abs(term);
  }
  sum.error *= static_cast<long double>(end - begin) * std::numeric_limits<T>::epsilon();
  return sum;
}

}  // namespace

std::vector<Source> large_set() {
  return {{"poisson2d:2048", ""}, {"poisson3d:256", ""}, {"box27:128", ""}, {"box27x3:80", ""}};
}

std::vector<Source> irregular_set() { return {{"rmat:22"}, {"circuit:6000000"}, {"shuffled3d:200"}}; }

std::vector<Source> factor_set() {
  return {{"poisson2d:1024", ""}, {"poisson3d:64", ""}, {"poisson3d:100", ""}, {"box27x3:40", ""}};
}

std::string data_folder() {
  const char* chosen = std::getenv("CHECKMAT_TEST_DATA");
  return chosen != nullptr && *chosen != '\0' ? chosen : CHECKMAT_TEST_DATA;
}

std::vector<Source> spd_set(int least_iterations) {
  return listed_matrices("spd", "jacobi_pcg_iters", least_iterations);
}

std::vector<Source> general_set() { return listed_matrices("general", "rows", 0); }

Source miniature(const std::string& model) {
  return {model.substr(0, model.find(':')) + (model.starts_with("poisson2d") ? ":128" : ":24")};
}

template <Real T>
std::vector<T> random_vector(Size size) {
  std::vector<T> elements;
  detail::resize_large(elements, size);
#pragma omp parallel for
  for (Size i = 0; i < size; ++i) {
    elements[static_cast<std::size_t>(i)] = static_cast<T>(detail::uniform_from(detail::model_hash(1, i)));
  }
  return elements;
}

template std::vector<float> random_vector(Size);
template std::vector<double> random_vector(Size);

Problem::Problem(const Cuda& gpu, const Source& source)
    : name_{source.name},
      host_{host_matrix(source)},
      offsets_{upload(gpu, narrow_offsets(host_))},
      columns_{upload(gpu, host_.columns)},
      values_{upload(gpu, host_.values)} {
  gpu.synchronize();
}

Buffer<float, Device> Problem::rounded_values(const Cuda& gpu) const {
  std::vector<float> rounded;
  detail::resize_large(rounded, std::ssize(host_.values));
#pragma omp parallel for
  for (std::size_t k = 0; k < rounded.size(); ++k) rounded[k] = static_cast<float>(host_.values[k]);
  return upload(gpu, rounded);
}

std::vector<double> Problem::product(const std::vector<double>& x) const {
  std::vector<double> y(static_cast<std::size_t>(rows()));
#pragma omp parallel for
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = static_cast<double>(row_sum(host_, i, x).value);
  return y;
}

std::vector<double> Problem::row_sums() const {
  return product(std::vector<double>(static_cast<std::size_t>(cols()), 1.0));
}

template <Real T>
Size Problem::wrong_rows(const std::vector<T>& x, const std::vector<T>& y) const {
  Size right = 0;
#pragma omp parallel for schedule(dynamic, 1024) reduction(+ : right)
  for (std::size_t i = 0; i < y.size(); ++i) {
    const RowSum sum = row_sum(host_, i, x);
    if (std::abs(y[i] - sum.value) <= sum.error) ++right;
  }
  return rows() - right;
}

template Size Problem::wrong_rows(const std::vector<float>&, const std::vector<float>&) const;
template Size Problem::wrong_rows(const std::vector<double>&, const std::vector<double>&) const;

double Problem::relative_residual(const std::vector<double>& b, const std::vector<double>& x) const {
  long double rr = 0;
  long double bb = 0;
#pragma omp parallel for reduction(+ : rr, bb)
  for (std::size_t i = 0; i < b.size(); ++i) {
    const long double r = b[i] - row_sum(host_, i, x).value;
    rr += r * r;
    bb += static_cast<long double>(b[i]) * b[i];
  }
  return static_cast<double>(std::sqrt(rr / bb));
}

double Problem::backward_error(const std::vector<double>& b, const std::vector<double>& x) const {
  if (!std::ranges::all_of(x, [](double element) { return std::isfinite(element); })) {
    return std::numeric_limits<double>::infinity();
  }
  double r_norm = 0;
  double a_norm = 0;
  double x_norm = 0;
  double b_norm = 0;
#pragma omp parallel for reduction(max : r_norm, a_norm, x_norm, b_norm)
  for (std::size_t i = 0; i < b.size(); ++i) {
    double row_norm = 0;
    for (Size k = host_.offsets[i]; k < host_.offsets[i + 1]; ++k) row_norm += std::abs(host_.values[k]);
    r_norm = std::max(r_norm, static_cast<double>(std::abs(b[i] - row_sum(host_, i, x).value)));
    a_norm = std::max(a_norm, row_norm);
    x_norm = std::max(x_norm, std::abs(x[i]));
    b_norm = std::max(b_norm, std::abs(b[i]));
  }
  return r_norm / (a_norm * x_norm + b_norm);
}

}  // namespace checkmat::bench
