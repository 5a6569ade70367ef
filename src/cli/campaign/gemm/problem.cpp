#include "problem.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <checkmat/formats/matrix_file.hpp>
#include <checkmat/formats/model_problems.hpp>

#include "cli/dense_buffer.hpp"
#include "formats/assembly.hpp"

namespace checkmat::cli {
namespace {

void set_shape(GemmProblem& problem, const std::string& name, std::string_view text) {
  std::vector<Size> sizes;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find('x', start), text.size());
    Index size = 0;
    const auto [stop, error] = std::from_chars(text.data() + start, text.data() + end, size);
    sizes.push_back(error == std::errc{} && stop == text.data() + end ? size : 0);
    start = end + 1;
  }
  if ((sizes.size() != 1 && sizes.size() != 3) || std::ranges::min(sizes) < 1)
    throw InvalidArgument{name, "the size must be N or MxNxK, in whole numbers from 1 to 2147483647"};
  problem.rows = sizes.front();
  problem.cols = sizes[sizes.size() / 2];
  problem.depth = sizes.back();
}

void set_family(GemmProblem& problem, const std::string& name, std::size_t colon) {
  const auto& names = detail::family_names;
  const auto* const found = std::ranges::find(names, name.substr(0, colon));
  if (found == names.end()) {
    std::string known;
    for (const std::string_view family : names) known.append(known.empty() ? "" : "|").append(family);
    throw InvalidArgument{name, "no such file, model problem or family: choose " + known};
  }
  set_shape(problem, name, std::string_view{name}.substr(colon + 1));
  problem.family = {.family = static_cast<detail::Family>(found - names.begin()), .depth = problem.depth};
  if (problem.storage == Storage::f16) {  // whose largest number is 65504
    problem.family->spread = 1.0 / 6;
    while (problem.alpha * static_cast<double>(problem.depth) > 1024) problem.alpha /= 2;
  }
  problem.block_alone =
      problem.family->family == detail::Family::normal && std::min(problem.rows, problem.cols) >= block_side;
}

DenseMatrix<double> load_dense(const std::string& name) {
  if (!is_model_problem(name)) return read_dense(name);
  const CsrMatrix<double> sparse = model_problem(name);
  require_host_memory(name + " as a dense matrix", 8.0 * sparse.rows * sparse.cols);
  return detail::to_dense(sparse);
}

void set_matrix(GemmProblem& problem, const std::string& name) {
  const DenseMatrix<double>& a = problem.a = load_dense(name);
  if (a.values.empty()) throw FileError{name, 0, "the matrix is empty"};
  problem.rows = problem.cols = a.rows;
  problem.depth = a.cols;
  require_host_memory(name + " with its transpose", 24.0 * a.rows * a.cols);
  problem.b = {a.cols, a.rows, {}};
  for (Size row = 0; row < a.rows; ++row) {
    for (Size l = 0; l < a.cols; ++l)
      problem.b.values.push_back(a.values[static_cast<std::size_t>(row + l * a.rows)]);
  }
}

void set_floor(GemmProblem& problem, const GemmOptions& options) {
  struct Format {
    double tau;
    double smallest;
    int digits;
  };
  constexpr std::array formats{Format{1e-11, 0x1p-1074, 53}, Format{1e-3, 0x1p-149, 24},
                               Format{0.1, 0x1p-24, 11},
                               Format{0.5, 0x1p-133, 8}};  // in the order of Storage
  const Format format = formats.at(static_cast<std::size_t>(problem.storage));
  const auto depth = static_cast<double>(problem.depth);
  problem.tau = (options.strict ? 0.02 : options.tf32 ? 0.1 : format.tau) * std::max(1.0, depth / 4096);
  problem.slack = {.underflow = format.smallest + depth * std::min(format.smallest, 0x1p-149),
                   .digits = options.strict ? format.digits : 0};
}

}  // namespace

GemmProblem gemm_problem(const Options& options) {
  GemmProblem problem;
  problem.storage = storage_of(options.precision);
  problem.checked = options.gemm.strict ? Storage::f32 : problem.storage;
  problem.beta = rounded(problem.storage == Storage::f64 ? Storage::f64 : Storage::f32, options.beta);

  const std::string& name = options.matrix;
  const std::size_t colon = name.find(':');
  if (std::error_code unknown; colon == std::string::npos || name.find('/') != std::string::npos ||
                               is_model_problem(name) || std::filesystem::exists(name, unknown)) {
    if (options.fault_free)
      throw InvalidArgument{"--inject", "'none' draws new operands for each trial, so it needs FAMILY:N"};
    set_matrix(problem, name);
  } else {
    set_family(problem, name, colon);
  }
  set_floor(problem, options.gemm);
  return problem;
}

}  // namespace checkmat::cli
