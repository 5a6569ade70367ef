// A hot spot spreads through an insulated plate whose conductivity rises with its temperature. Each implicit
// step has a new matrix in the same pattern, so it is analysed once and factored in every step.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <exception>
#include <iostream>
#include <numeric>
#include <vector>

#include <checkmat/checkmat.hpp>

namespace cm = checkmat;

namespace {

/// A = I + Δt·K(u). The flux between two cells is their difference times k = 1 + u² at their mean.
void assemble(cm::CsrMatrix<double>& a, const std::vector<double>& u) {
  constexpr double time_step = 4;
  for (std::size_t i = 0; i < u.size(); ++i) {
    std::size_t diagonal = 0;
    double outflow = 0;
    for (auto k = static_cast<std::size_t>(a.offsets[i]); k < static_cast<std::size_t>(a.offsets[i + 1]);
         ++k) {
      const auto j = static_cast<std::size_t>(a.columns[k]);
      if (j == i) {
        diagonal = k;
      } else {
        const double mean = (u[i] + u[j]) / 2;
        a.values[k] = -time_step * (1 + mean * mean);
        outflow -= a.values[k];
      }
    }
    a.values[diagonal] = 1 + outflow;
  }
}

template <cm::Backend Context>
bool conduct_on(Context context) {
  std::cout << "device: " << context.name() << " (" << context.description() << ")\n";
  context.on_event([](const cm::Event& event) { std::cerr << "fault: " << event.message << '\n'; });

  cm::CsrMatrix<double> a = cm::model_problem("poisson2d:100");  // for its pattern
  cm::Cholesky cholesky{context, a.view()};
  std::cout << "the factor has " << cholesky.analysis().factor_nonzeros << " nonzeros\n";

  constexpr double heat = 100;
  std::vector<double> u(static_cast<std::size_t>(a.rows));
  u[5050] = heat;
  auto before = cm::allocate<double>(context, a.rows);
  auto after = cm::allocate<double>(context, a.rows);
  for (int step = 1; step <= 10; ++step) {
    assemble(a, u);
    const cm::FactorReport factored = cholesky.factor(a.values);
    if (!factored.ok()) throw cm::Error{factored.message};

    cm::copy(context, u, before);
    const cm::SolveReport solved = cholesky.solve(before, after);
    if (!solved.ok()) throw cm::Error{solved.message};
    cm::copy(context, after, u);
    std::cout << "step " << step << ": peak " << std::ranges::max(u) << ", factor "
              << to_string(factored.status) << ", solve " << to_string(solved.status) << '\n';
  }

  const double lost = std::abs(std::reduce(u.begin(), u.end()) / heat - 1);
  std::cout << "share of the heat lost to rounding: " << lost << '\n';
  return lost < 1e-8;
}

bool conduct() {
#ifdef CHECKMAT_WITH_CUDA
  if (cm::Cuda::device_count() > 0) return conduct_on(cm::Cuda{});
#endif
  return conduct_on(cm::Cpu{});
}

}  // namespace

int main() {
  try {
    return conduct() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
