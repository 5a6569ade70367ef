// Multiplies two dense matrices, on the GPU if there is one. Then it does so again while a tile of the result
// is corrupted, and shows what the library found and repaired.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <exception>
#include <iostream>
#include <memory>
#include <random>
#include <vector>

#include <checkmat/checkmat.hpp>

namespace cm = checkmat;

namespace {

constexpr cm::Size n = 512;

std::vector<double> random_matrix(unsigned seed) {
  std::mt19937 generator{seed};
  std::normal_distribution<double> normal;
  std::vector<double> elements(n * n);
  for (double& element : elements) element = normal(generator);
  return elements;
}

void print_event(const cm::Event& event) {
  std::cout << "fault: " << event.elements << " wrong elements from (" << event.row << ", " << event.col
            << ") on were " << to_string(event.action) << '\n';
}

template <cm::Backend Context>
bool multiply_on(Context context) {
  std::cout << "device: " << context.name() << " (" << context.description() << ")\n";
  context.on_event(print_event);

  const auto a = cm::upload(context, random_matrix(1));
  const auto b = cm::upload(context, random_matrix(2));
  auto c = cm::allocate<double>(context, n * n);

  // C = A·Bᵀ. Views are column-major unless told otherwise, and transposing one moves nothing.
  using Input = cm::MatrixView<const double, typename Context::Space>;
  using Output = cm::MatrixView<double, typename Context::Space>;
  const auto multiply = [&] {
    return cm::gemm(context, 1.0, Input{a.data(), n, n}, Input{b.data(), n, n}.transposed(), 0.0,
                    Output{c.data(), n, n});
  };

  const cm::Report first = multiply();
  std::cout << "without a fault: " << to_string(first.status) << '\n';
  if (!first.ok()) return false;
  const std::vector<double> expected = cm::download(context, c);

  context.set_injector(std::make_shared<cm::Injector>(
      cm::FaultOptions{.kind = cm::FaultKind::tile, .site = cm::Site::output}));
  const cm::Report second = multiply();
  std::cout << "with a bad tile: " << to_string(second.status) << '\n';
  if (!second.ok()) return false;

  // Repaired elements were summed in another order, so they may differ by rounding.
  const std::vector<double> repaired = cm::download(context, c);
  double difference = 0;
  for (std::size_t k = 0; k < expected.size(); ++k)
    difference = std::max(difference, std::abs(repaired[k] - expected[k]));
  std::cout << "largest difference between the two results: " << difference << '\n';
  return difference < 1e-9;
}

bool multiply() {
#ifdef CHECKMAT_WITH_CUDA
  if (cm::Cuda::device_count() > 0) return multiply_on(cm::Cuda{});
#endif
  return multiply_on(cm::Cpu{});
}

}  // namespace

int main() {
  try {
    return multiply() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
