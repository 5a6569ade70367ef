// Holds a GPU at each of several power set points, by pacing a stream of checked products. It reads the GPU's
// sensors, and changes none of its settings.
//
// Usage: govern [WATTS...]    without any, 50%, 65% and 80% of the GPU's limit

#include <chrono>
#include <exception>
#include <iomanip>
#include <iostream>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <checkmat/checkmat.hpp>

namespace cm = checkmat;

#ifdef CHECKMAT_WITH_CUDA
namespace {

constexpr cm::Size n = 4096;
constexpr double settle_s = 3;
constexpr double measure_s = 10;

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>{Clock::now() - start}.count();
}

std::vector<double> random_elements() {
  std::mt19937 generator{1};
  std::normal_distribution<double> normal;
  std::vector<double> elements(n * n);
  for (double& element : elements) element = normal(generator);
  return elements;
}

class Stream {
 public:
  Stream() { multiply(); }  // the first product sets up, and would be taken for work that draws no power

  /// Runs at one set point from a cold start, with a governor that has learned nothing yet.
  void hold(std::optional<double> cap_w) {
    cm::PowerRunner runner{{nvml_.describe(gpu_.uuid(), 400)},
                           std::make_shared<cm::NvmlSensor>(nvml_),
                           {.cap_w = cap_w, .period_s = 0.15}};
    gpu_.on_event([&](const cm::Event& event) { runner.report(event); });
    const auto run_until = [&](Clock::time_point start, double seconds) {
      double products = 0;
      while (seconds_since(start) < seconds) products += runner.run(gpu_.uuid(), [&] { multiply(); }) ? 1 : 0;
      return products;
    };

    const Clock::time_point started = Clock::now();
    runner.start();
    run_until(started, settle_s);
    const double before_j = nvml_.energy_j(gpu_.uuid());
    const Clock::time_point settled = Clock::now();
    const double products = run_until(settled, measure_s);
    const double energy_j = nvml_.energy_j(gpu_.uuid()) - before_j;
    const double seconds = seconds_since(settled);
    runner.stop();
    gpu_.on_event({});

    std::cout << std::fixed << std::setprecision(1);
    if (cap_w) std::cout << "set point " << *cap_w << " W: ";
    if (!cap_w) std::cout << "flat out: ";
    std::cout << energy_j / seconds << " W, " << products / seconds << " products/s, " << std::setprecision(3)
              << energy_j / products << " J each\n"
              << std::flush;
  }

  [[nodiscard]] double limit_w() const { return nvml_.describe(gpu_.uuid()).states[0].power_w; }
  [[nodiscard]] const cm::Cuda& gpu() const { return gpu_; }

 private:
  void multiply() {
    const cm::MatrixView<const double, cm::Cuda::Space> a{a_.data(), n, n};
    const cm::Report report =
        cm::gemm(gpu_, 1.0, a, a.transposed(), 0.0, cm::MatrixView<double, cm::Cuda::Space>{c_.data(), n, n});
    if (!report.ok()) throw cm::Error{"a product could not be repaired"};
  }

  cm::Nvml nvml_;
  cm::Cuda gpu_;
  cm::Buffer<double, cm::Cuda::Space> a_ = cm::upload(gpu_, random_elements());
  cm::Buffer<double, cm::Cuda::Space> c_ = cm::allocate<double>(gpu_, n* n);
};

void govern(const std::vector<std::string>& arguments) {
  std::vector<double> caps_w;
  caps_w.reserve(arguments.size());
  for (const std::string& argument : arguments) caps_w.push_back(std::stod(argument));
  Stream stream;
  std::cout << "device: " << stream.gpu().name() << " (" << stream.gpu().description() << ")\n";
  if (caps_w.empty()) caps_w = {0.5 * stream.limit_w(), 0.65 * stream.limit_w(), 0.8 * stream.limit_w()};
  for (const double cap_w : caps_w) stream.hold(cap_w);
  stream.hold({});
}

}  // namespace
#endif

int main([[maybe_unused]] int argc, [[maybe_unused]] char** argv) {
  try {
#ifdef CHECKMAT_WITH_CUDA
    if (cm::Cuda::device_count() > 0) {
      govern({argv + 1, argv + argc});
      return 0;
    }
#endif
    std::cout << "no GPU, so there is nothing to govern; `checkmat govern` simulates a cluster\n";
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
