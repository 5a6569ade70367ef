#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <sstream>
#include <string>
#include <utility>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/convert.hpp>

namespace checkmat {
namespace {

/// `place` names the k-th value for the error message.
template <Real T, std::invocable<Size> Place>
std::vector<T> round_all(std::vector<double> values, const char* argument, Place place) {
  if constexpr (std::same_as<T, double>) {
    return values;
  } else {
    std::vector<T> rounded(values.size());
    for (std::size_t k = 0; k < values.size(); ++k) {
      rounded[k] = static_cast<T>(values[k]);
      if (std::isinf(rounded[k]) && std::isfinite(values[k])) {
        std::ostringstream cause;
        cause << place(static_cast<Size>(k)) << ", counted from 0, is " << values[k]
              << ", which overflows FP32";
        throw InvalidArgument{argument, cause.str()};
      }
    }
    return rounded;
  }
}

}  // namespace

template <Real T>
CsrMatrix<T> convert(CsrMatrix<double> matrix) {
  std::vector<T> values = round_all<T>(std::move(matrix.values), "matrix", [&](Size k) {
    const auto row = std::ranges::upper_bound(matrix.offsets, k) - matrix.offsets.begin() - 1;
    const Index column = matrix.columns.at(static_cast<std::size_t>(k));
    return "entry (" + std::to_string(row) + ", " + std::to_string(column) + ")";
  });
  return {matrix.rows, matrix.cols, std::move(matrix.offsets), std::move(matrix.columns), std::move(values)};
}

template <Real T>
std::vector<T> convert(std::vector<double> vector) {
  return round_all<T>(std::move(vector), "vector", [](Size k) { return "element " + std::to_string(k); });
}

template CsrMatrix<float> convert<float>(CsrMatrix<double>);
template CsrMatrix<double> convert<double>(CsrMatrix<double>);
template std::vector<float> convert<float>(std::vector<double>);
template std::vector<double> convert<double>(std::vector<double>);

}  // namespace checkmat
