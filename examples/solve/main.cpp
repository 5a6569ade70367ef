// Solves a Poisson problem whose solution is known, on the GPU if there is one.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <exception>
#include <iostream>
#include <vector>

#include <checkmat/checkmat.hpp>

namespace cm = checkmat;

namespace {

template <cm::Backend Context>
bool solve_on(Context context) {
  std::cout << "device: " << context.name() << " (" << context.description() << ")\n";
  context.on_event([](const cm::Event& event) { std::cerr << "fault: " << event.message << '\n'; });

  const cm::CsrMatrix<double> a = cm::model_problem("poisson3d:32");
  cm::SparseOperator op{context, a.view()};

  // b = A·1, so the solution is all ones.
  const auto n = static_cast<std::size_t>(a.rows);
  const auto ones = cm::upload(context, std::vector<double>(n, 1.0));
  auto b = cm::allocate<double>(context, a.rows);
  if (!op.multiply(1.0, ones, 0.0, b).ok()) return false;

  auto x = cm::upload(context, std::vector<double>(n, 0.0));
  cm::Pcg pcg{op, cm::Jacobi{op}, cm::PcgOptions{.rtol = 1e-10}};
  const cm::SolveReport report = pcg.solve(b, x);
  std::cout << to_string(report.outcome) << " in " << report.iterations << " iterations, "
            << to_string(report.status) << '\n';
  if (!report.ok()) return false;

  double error = 0;
  for (const double element : cm::download(context, x)) error = std::max(error, std::abs(element - 1));
  std::cout << "largest error in x: " << error << '\n';
  return error < 1e-6;
}

bool solve() {
#ifdef CHECKMAT_WITH_CUDA
  if (cm::Cuda::device_count() > 0) return solve_on(cm::Cuda{});
#endif
  return solve_on(cm::Cpu{});
}

}  // namespace

int main() {
  try {
    return solve() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
