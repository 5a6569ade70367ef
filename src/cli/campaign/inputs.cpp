#include "inputs.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <random>
#include <utility>

namespace checkmat::cli {
namespace {

using Vector = std::vector<double>;

/// Early directions are rough and local; late ones are smooth, and their products cancel.
constexpr int last_step = 64;
bool is_sampled(int step) { return step == 1 || step == 4 || step == 16 || step == last_step; }

template <Real T>
void for_each_entry(const CsrMatrix<T>& a, std::invocable<std::size_t, std::size_t, double> auto visit) {
  std::size_t k = 0;
  for (std::size_t i = 0; i + 1 < a.offsets.size(); ++i) {
    for (; std::cmp_less(k, a.offsets[i + 1]); ++k)
      visit(i, static_cast<std::size_t>(a.columns[k]), a.values[k]);
  }
}

template <Real T>
Vector times(const CsrMatrix<T>& a, const Vector& x) {
  Vector y(static_cast<std::size_t>(a.rows));
  for_each_entry(a, [&](std::size_t i, std::size_t j, double value) { y[i] += value * x[j]; });
  return y;
}

double dot(const Vector& x, const Vector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

void normalise(Vector& x) {
  double largest = 0;
  for (const double value : x) largest = std::max(largest, std::abs(value));
  for (double& value : x) value /= largest > 0 ? largest : 1;
}

/// None if A turns out not to suit PCG.
template <Real T>
std::vector<Vector> pcg_directions(const CsrMatrix<T>& a) {
  if (a.rows != a.cols) return {};
  const auto n = static_cast<std::size_t>(a.rows);
  Vector diagonal(n);
  for_each_entry(a, [&](std::size_t i, std::size_t j, double value) { diagonal[i] += i == j ? value : 0; });
  if (!std::ranges::all_of(diagonal, [](double value) { return value > 0; })) return {};

  std::vector<Vector> directions;
  Vector r = times(a, Vector(n, 1));
  Vector z(n);
  Vector p(n);
  const double converged = 1e-20 * dot(r, r);
  double previous_rho = 1;
  for (int step = 1; step <= last_step && dot(r, r) > converged; ++step) {
    for (std::size_t i = 0; i < n; ++i) z[i] = r[i] / diagonal[i];
    const double rho = dot(r, z);
    for (std::size_t i = 0; i < n; ++i) p[i] = z[i] + rho / previous_rho * p[i];
    const Vector q = times(a, p);
    const double curvature = dot(p, q);
    if (!std::isfinite(curvature) || curvature <= 0) return {};
    if (is_sampled(step)) directions.push_back(p);
    for (std::size_t i = 0; i < n; ++i) r[i] -= rho / curvature * q[i];
    previous_rho = rho;
  }
  return directions;
}

template <Real T>
std::vector<Vector> krylov_vectors(const CsrMatrix<T>& a, Vector x) {
  std::vector<Vector> vectors;
  for (int step = 1; step <= 4; ++step) {
    Vector y = times(a, x);
    normalise(y);
    std::ranges::fill(x, 0);
    for_each_entry(a, [&](std::size_t i, std::size_t j, double value) { x[j] += value * y[i]; });
    normalise(x);
    if (is_sampled(step)) vectors.push_back(x);
  }
  return vectors;
}

}  // namespace

template <Real T>
std::vector<NamedVector> campaign_inputs(const CsrMatrix<T>& a, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  const auto draw = [&](auto distribution) {
    Vector x(static_cast<std::size_t>(a.cols));
    for (double& value : x) value = distribution(random);
    return x;
  };
  std::vector<NamedVector> inputs;
  for (int copy = 0; copy < 2; ++copy) {
    inputs.push_back({"normal", draw(std::normal_distribution{0.0, 1.0})});
    inputs.push_back({"lognormal", draw(std::lognormal_distribution{0.0, 2.0})});
  }
  std::vector<Vector> directions = pcg_directions(a);
  if (directions.empty()) directions = krylov_vectors(a, inputs.front().values);
  for (Vector& direction : directions) inputs.push_back({"direction", std::move(direction)});
  return inputs;
}

template std::vector<NamedVector> campaign_inputs(const CsrMatrix<float>&, std::uint64_t);
template std::vector<NamedVector> campaign_inputs(const CsrMatrix<double>&, std::uint64_t);

}  // namespace checkmat::cli
