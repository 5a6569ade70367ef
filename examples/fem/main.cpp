// Solves −Δu = f on the unit square with linear triangles. The program assembles its own CSR arrays, and the
// plan borrows them: checkmat holds no copy of the matrix.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <map>
#include <numbers>
#include <vector>

#include <checkmat/checkmat.hpp>

namespace cm = checkmat;

namespace {

constexpr int cells = 64;  // along each side

struct Node {
  int i, j;

  /// u = 0 on the boundary, whose nodes have no unknown.
  [[nodiscard]] bool inner() const { return std::min(i, j) > 0 && std::max(i, j) < cells; }
  [[nodiscard]] int unknown() const { return (j - 1) * (cells - 1) + i - 1; }
  [[nodiscard]] double exact() const {
    return std::sin(std::numbers::pi * i / cells) * std::sin(std::numbers::pi * j / cells);
  }
};

struct System {
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;
  std::vector<double> load;
  std::vector<double> exact;
};

System assemble() {
  constexpr auto n = static_cast<std::size_t>(cells - 1) * (cells - 1);
  System system;
  system.load.resize(n);
  system.exact.resize(n);
  std::vector<std::map<std::int32_t, double>> rows(n);

  // In mesh units each triangle has the area ½, and ∇φₐ·∇φᵦ is the product of the edges opposite a and b.
  const auto add_triangle = [&](const std::array<Node, 3>& nodes) {
    const auto edge = [&](std::size_t a) {
      const Node from = nodes.at((a + 1) % 3);
      const Node to = nodes.at((a + 2) % 3);
      return Node{to.i - from.i, to.j - from.j};
    };
    for (std::size_t a = 0; a < 3; ++a) {
      if (!nodes.at(a).inner()) continue;
      const auto row = static_cast<std::size_t>(nodes.at(a).unknown());
      system.exact[row] = nodes.at(a).exact();
      system.load[row] += 2 * std::numbers::pi * std::numbers::pi * system.exact[row] / (6 * cells * cells);
      for (std::size_t b = 0; b < 3; ++b) {
        if (nodes.at(b).inner())
          rows[row][nodes.at(b).unknown()] += 0.5 * (edge(a).i * edge(b).i + edge(a).j * edge(b).j);
      }
    }
  };
  for (int j = 0; j < cells; ++j) {
    for (int i = 0; i < cells; ++i) {
      add_triangle({{{i, j}, {i + 1, j}, {i + 1, j + 1}}});
      add_triangle({{{i, j}, {i + 1, j + 1}, {i, j + 1}}});
    }
  }

  for (const auto& row : rows) {
    for (const auto& [column, value] : row) {
      system.columns.push_back(column);
      system.values.push_back(value);
    }
    system.offsets.push_back(static_cast<std::int32_t>(system.columns.size()));
  }
  return system;
}

/// The matrix's arrays are in the context's memory, and outlive the plan.
template <cm::Backend Context>
bool solve_on(const Context& context,
              const cm::CsrView<double, std::int32_t, typename Context::Space>& matrix,
              const System& system) {
  std::cout << "device: " << context.name() << " (" << context.description() << ")\n";
  const cm::SparseOperator op{context, matrix, {.borrow = true}};
  std::cout << "bytes of the matrix that were copied: " << op.matrix_bytes() << '\n';

  cm::Pcg pcg{op, cm::Chebyshev{op}};
  const auto b = cm::upload(context, system.load);
  auto x = cm::upload(context, std::vector<double>(system.load.size()));
  const cm::SolveReport report = pcg.solve(b, x);
  std::cout << to_string(report.outcome) << " in " << report.iterations << " iterations, "
            << to_string(report.status) << '\n';
  if (!report.ok()) return false;

  const std::vector<double> u = cm::download(context, x);
  double error = 0;
  for (std::size_t k = 0; k < u.size(); ++k) error = std::max(error, std::abs(u[k] - system.exact[k]));
  std::cout << "largest error at a node: " << error << '\n';
  return error < 1.0 / (cells * cells);  // the elements are of second order
}

bool solve() {
  const System system = assemble();
  const auto n = static_cast<cm::Index>(system.load.size());
#ifdef CHECKMAT_WITH_CUDA
  if (cm::Cuda::device_count() > 0) {
    // A program that assembles on the GPU would view its own pointers: cm::DeviceView<const double>{pointer,
    // size}.
    const cm::Cuda gpu;
    const auto offsets = cm::upload(gpu, system.offsets);
    const auto columns = cm::upload(gpu, system.columns);
    const auto values = cm::upload(gpu, system.values);
    return solve_on(gpu, {n, n, offsets, columns, values}, system);
  }
#endif
  return solve_on(cm::Cpu{}, {n, n, system.offsets, system.columns, system.values}, system);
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
