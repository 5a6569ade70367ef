#include "problem.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <random>
#include <ranges>
#include <sstream>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/formats/matrix_file.hpp>
#include <checkmat/formats/model_problems.hpp>

namespace checkmat::bench {
namespace {

std::vector<std::string> split_at_tabs(const std::string& line) {
  std::vector<std::string> fields;
  std::istringstream text{line};
  for (std::string field; std::getline(text, field, '\t');) fields.push_back(field);
  return fields;
}

std::vector<std::int32_t> narrow_offsets(const CsrMatrix<double>& matrix) {
  if (matrix.offsets.back() > std::numeric_limits<std::int32_t>::max()) {
    throw std::runtime_error{"the matrix has too many entries for 32-bit offsets"};
  }
  return {matrix.offsets.begin(), matrix.offsets.end()};
}

struct RowSum {
  long double value = 0;  ///< Σ aᵢⱼxⱼ
  long double error = 0;  ///< twice the bound on an FP64 sum's error, in any order: 2nu·Σ|aᵢⱼxⱼ|
};

RowSum row_sum(const CsrMatrix<double>& a, std::size_t row, const std::vector<double>& x) {
  const auto begin = static_cast<std::size_t>(a.offsets[row]);
  const auto end = static_cast<std::size_t>(a.offsets[row + 1]);
  RowSum sum;
  for (std::size_t k = begin; k < end; ++k) {
    const long double term =
        static_cast<long double>(a.values[k]) * x[static_cast<std::size_t>(a.columns[k])];
    sum.value += term;
    sum.error += std::abs(term);
  }
  sum.error *= static_cast<long double>(end - begin) * std::numeric_limits<double>::epsilon();
  return sum;
}

}  // namespace

std::vector<Source> large_set() {
  return {{"poisson2d:2048", ""}, {"poisson3d:256", ""}, {"box27:128", ""}, {"box27x3:80", ""}};
}

std::vector<Source> factor_set() {
  return {{"poisson2d:1024", ""}, {"poisson3d:64", ""}, {"poisson3d:100", ""}, {"box27x3:40", ""}};
}

std::string data_folder() {
  const char* chosen = std::getenv("CHECKMAT_TEST_DATA");
  return chosen != nullptr && *chosen != '\0' ? chosen : CHECKMAT_TEST_DATA;
}

std::vector<Source> spd_set(int least_iterations) {
  const std::string folder = data_folder() + "/spd/";
  std::ifstream table{folder + "expected.tsv"};
  std::string line;
  if (!std::getline(table, line)) return {};
  const auto heads = split_at_tabs(line);
  const auto column = static_cast<std::size_t>(std::ranges::find(heads, "jacobi_pcg_iters") - heads.begin());

  std::vector<Source> sources;
  while (std::getline(table, line)) {
    const auto fields = split_at_tabs(line);
    if (column < fields.size() && std::stoi(fields[column]) >= least_iterations) {
      sources.push_back({.name = fields[0], .path = folder + fields[0] + ".mtx.gz"});
    }
  }
  return sources;
}

std::vector<double> random_vector(Size size) {
  std::mt19937_64 generator{1};
  std::uniform_real_distribution<double> uniform{-1.0, 1.0};
  std::vector<double> elements(static_cast<std::size_t>(size));
  for (double& element : elements) element = uniform(generator);
  return elements;
}

Problem::Problem(const Cuda& gpu, const Source& source)
    : name_{source.name},
      host_{source.path.empty() ? model_problem(source.name) : read_matrix(source.path)},
      offsets_{upload(gpu, narrow_offsets(host_))},
      columns_{upload(gpu, host_.columns)},
      values_{upload(gpu, host_.values)} {
  gpu.synchronize();
}

std::vector<double> Problem::product(const std::vector<double>& x) const {
  std::vector<double> y(x.size());
#pragma omp parallel for
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = static_cast<double>(row_sum(host_, i, x).value);
  return y;
}

Size Problem::wrong_rows(const std::vector<double>& x, const std::vector<double>& y) const {
  Size right = 0;
#pragma omp parallel for reduction(+ : right)
  for (std::size_t i = 0; i < y.size(); ++i) {
    const RowSum sum = row_sum(host_, i, x);
    if (std::abs(y[i] - sum.value) <= sum.error) ++right;
  }
  return rows() - right;
}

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
