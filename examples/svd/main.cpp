// Usage: svd [SIDE]
// Rebuilds a 1024 × 1024 colour picture from its nine SVD factors, and times that on one core, on all cores
// and on the GPU. Then a member of a device group goes bad, and the picture is written without and with
// checking.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <iomanip>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

#include <checkmat/checkmat.hpp>

#include "picture.hpp"

// BLAS picks its own number of threads. These are null unless it is OpenBLAS.
extern "C" [[gnu::weak]] int openblas_get_num_threads();
extern "C" [[gnu::weak]] void openblas_set_num_threads(int);

namespace cm = checkmat;

namespace {

using Input = cm::HostMatrixView<const double>;
using Output = cm::HostMatrixView<double>;

/// C = A·B for each channel. It returns whether C may be used.
using Multiply = std::function<bool(Input, Input, Output)>;

Output batch_of(Channels& channels) {
  const auto n = static_cast<cm::Size>(channels.n);
  return Output{channels.elements.data(), n, n}.batched(3, n * n);
}

struct Scene {
  explicit Scene(std::size_t n) : original{draw(n)}, factors{decompose(original)}, scaled{n}, picture{n} {}

  /// Σ is held as a matrix, so that the scaling is a checked product too.
  void rebuild(const Multiply& multiply) {
    if (!multiply(batch_of(factors.u), batch_of(factors.sigma), batch_of(scaled)) ||
        !multiply(batch_of(scaled), batch_of(factors.vt), batch_of(picture)))
      throw std::runtime_error{"a product failed"};
  }

  Channels original;
  Factors factors;
  Channels scaled;
  Channels picture;
};

/// The median of three, after one that warms up.
void print_time(const std::string& label, Scene& scene, const Multiply& multiply) {
  std::ranges::fill(scene.picture.elements, 0);
  scene.rebuild(multiply);
  std::array<double, 3> times{};
  for (double& ms : times) {
    const auto start = std::chrono::steady_clock::now();
    scene.rebuild(multiply);
    ms = std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start}.count();
  }
  if (wrong_pixels(scene.picture, scene.original) > 0)
    throw std::runtime_error{label + ": the picture is wrong"};
  std::ranges::sort(times);
  std::cout << label << ": " << std::fixed << std::setprecision(1) << times[1] << " ms\n";
}

void time_the_cpu(Scene& scene) {
  const auto on = [](const cm::Cpu& cpu) {
    return [cpu](Input a, Input b, Output c) { return cm::gemm(cpu, 1, a, b, 0, c).ok(); };
  };
  if (openblas_get_num_threads != nullptr && openblas_set_num_threads != nullptr) {
    const int threads = openblas_get_num_threads();
    openblas_set_num_threads(1);
    print_time("one core", scene, on(cm::Cpu{{.threads = 1}}));
    openblas_set_num_threads(threads);
  } else {
    std::cout << "one core: not measured, since only OpenBLAS can be limited from here\n";
  }
  const cm::Cpu all;
  print_time("all cores (" + all.description() + ")", scene, on(all));
}

Multiply through(cm::DeviceGroup& group, cm::GroupReport& latest) {
  return [&](Input a, Input b, Output c) {
    latest = group.multiply(1, a, b, 0, c);
    return latest.ok();
  };
}

/// `device` spoils a tile of every product that it forms, and of every repair.
template <cm::Backend Context>
bool survive_a_bad(Context device, Scene& scene) {
  std::cout << "device: " << device.name() << " (" << device.description() << ")\n";
  device.set_injector(std::make_shared<cm::Injector>(
      cm::FaultOptions{.kind = cm::FaultKind::tile, .persistent = true, .site = cm::Site::output}));
  device.on_event([](const cm::Event& event) { std::cout << "fault: " << event.message << '\n'; });
  cm::DeviceGroup group;
  group.add(device, {.share = 1});
  group.add(cm::Cpu{});

  cm::GroupReport report;
  const auto write = [&](const std::string& name) {
    scene.rebuild(through(group, report));
    write_ppm(name + ".ppm", scene.picture);
    const std::size_t wrong = wrong_pixels(scene.picture, scene.original);
    std::cout << name << ".ppm: " << wrong << " wrong pixels\n";
    return wrong;
  };
  device.set_checking(false);
  const bool was_spoilt = write("unprotected") > 0;
  device.set_checking(true);
  const bool is_right = write("protected") == 0;
  for (const cm::GroupMemberReport& member : report.members) {
    std::cout << "member " << member.name << ": " << (member.retired ? "retired" : "working") << ", "
              << member.panels << " panels of the last product\n";
  }
  return was_spoilt && is_right;
}

bool show(std::size_t n) {
  Scene scene{n};
  write_ppm("original.ppm", scene.original);
  time_the_cpu(scene);
#ifdef CHECKMAT_WITH_CUDA
  if (cm::Cuda::device_count() > 0) {
    const cm::Cuda gpu;
    cm::DeviceGroup alone;
    alone.add(gpu);
    cm::GroupReport report;
    print_time("GPU, with its transfers", scene, through(alone, report));
    return survive_a_bad(gpu, scene);
  }
#endif
  std::cout << "GPU: there is none\n";
  return survive_a_bad(cm::Cpu{}, scene);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::string side = argc > 1 ? argv[1] : "1024";
    const bool is_number =
        !side.empty() && side.size() < 6 && side.find_first_not_of("0123456789") == std::string::npos;
    const std::size_t n = is_number ? std::stoul(side) : 0;
    if (argc > 2 || n < 16 || n > 8192) throw std::invalid_argument{"usage: svd [SIDE], from 16 to 8192"};
    return show(n) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
