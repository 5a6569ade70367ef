// The lid-driven cavity at Re = 100 by the lattice-Boltzmann method (D2Q9, BGK), with checkpoints.
// Usage: cavity FOLDER [STEP]
//
// A run that starts afresh kills itself at STEP, and the next goes on from its checkpoint:
//   checkmat supervise -- cavity FOLDER 3500

#include <algorithm>
#include <csignal>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/backend/cuda.hpp>
#include <checkmat/checkpoint/flow.hpp>
#include <checkmat/checkpoint/store.hpp>

namespace cm = checkmat;

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

namespace {

constexpr int side = 50;  // with the walls
constexpr int cells = side * side;
constexpr cm::Size steps = 6000;
constexpr double lid_speed = 0.1;
constexpr double relaxation = 1 / (3 * lid_speed * (side - 2) / 100 + 0.5);

enum class Cell : unsigned char { fluid, wall, lid };

/// Direction k moves by (k % 3 − 1, k / 3 − 1), so its opposite is 8 − k.
struct Direction {
  int x, y;
  HOST_DEVICE explicit Direction(int k) : x{k % 3 - 1}, y{k / 3 - 1} {}
  [[nodiscard]] HOST_DEVICE double weight() const { return (x == 0 ? 4 : 1) * (y == 0 ? 4 : 1) / 36.0; }
};

enum class Stage : unsigned char { moments, collide, stream };

struct Fields {
  const Cell* walls;
  double *lattice, *collided, *density, *velocity;

  HOST_DEVICE void run(Stage stage, int i) const {
    if (stage == Stage::moments) density[i] = velocity[i] = velocity[cells + i] = 0;
    for (int k = 0; k < 9; ++k) {
      const Direction c{k};
      const int at = k * cells + i;
      if (stage == Stage::moments) {
        density[i] += lattice[at];
        velocity[i] += c.x * lattice[at];  // incompressible: over a density of 1
        velocity[cells + i] += c.y * lattice[at];
      } else if (stage == Stage::collide) {
        const double u = velocity[i];
        const double v = velocity[cells + i];
        const double along = c.x * u + c.y * v;
        const double rest =
            c.weight() * (density[i] + 3 * along + 4.5 * along * along - 1.5 * (u * u + v * v));
        collided[at] = lattice[at] + relaxation * (rest - lattice[at]);
      } else if (const int from = i - c.x - side * c.y; walls[i] != Cell::fluid) {
        lattice[at] = c.weight();
      } else if (walls[from] == Cell::fluid) {
        lattice[at] = collided[k * cells + from];
      } else {
        lattice[at] =
            collided[(8 - k) * cells + i] + (walls[from] == Cell::lid ? 6 * c.weight() * c.x * lid_speed : 0);
      }
    }
  }
};

void run(const cm::Cpu& /*cpu*/, const Fields& fields, Stage stage) {
  for (int i = 0; i < cells; ++i) fields.run(stage, i);
}

#ifdef __CUDACC__
__global__ void run_cells(Fields fields, Stage stage) {
  fields.run(stage, static_cast<int>(blockIdx.x * side + threadIdx.x));
}

void run(const cm::Cuda& gpu, const Fields& fields, Stage stage) {
  run_cells<<<side, side, 0, gpu.stream()>>>(fields, stage);
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess)
    throw cm::DeviceError{cudaGetErrorString(error)};
}
#endif

/// Only the lattice outlives a step, and the walls never change.
cm::Flow declare_flow() {
  const cm::Processor gpu = cm::Processor::gpu;
  return cm::Flow{{.setup = {{"start", cm::Processor::cpu, {}, {"walls", "lattice"}}},
                   .loop = {{"moments", gpu, {"lattice"}, {"density", "velocity"}},
                            {"collide", gpu, {"lattice", "density", "velocity"}, {"collided"}},
                            {"stream", gpu, {"collided", "walls"}, {"lattice"}}},
                   .finish = {{"last moments", gpu, {"lattice"}, {"density", "velocity"}}},
                   .results = {"velocity"}}};
}

template <cm::Backend B>
void simulate(const B& context, const std::string& folder, cm::Size fatal_step) {
  std::vector<Cell> box(cells, Cell::wall);
  for (int y = 1; y < side; ++y)
    std::fill_n(box.begin() + (y * side + 1), side - 2, y + 1 < side ? Cell::fluid : Cell::lid);
  std::vector<double> at_rest;
  for (int k = 0; k < 9; ++k) at_rest.insert(at_rest.end(), cells, Direction{k}.weight());

  auto walls = cm::upload(context, box);
  auto lattice = cm::upload(context, at_rest);
  auto collided = cm::allocate<double>(context, lattice.size());
  auto density = cm::allocate<double>(context, cells);
  auto velocity = cm::allocate<double>(context, 2 * density.size());
  const Fields fields{walls.data(), lattice.data(), collided.data(), density.data(), velocity.data()};

  cm::CheckpointStore store{context, folder, {.identity = "cavity, Re 100"}};
  std::size_t all_bytes = 0;
  const auto add = [&](const char* name, auto& region) {
    store.add(name, region);
    all_bytes += region.size_bytes();
  };
  add("walls", walls);
  add("lattice", lattice);
  add("collided", collided);
  add("density", density);
  add("velocity", velocity);
  const cm::CheckpointContents contents = declare_flow().contents_after("stream");

  const cm::RestoreReport found = store.restore();
  for (const std::string& damage : found.skipped) std::cerr << "passed over " << damage << '\n';
  std::cout << "device: " << context.name() << "\nstarting at step " << found.step << '\n' << std::flush;
  for (cm::Size step = found.step + 1; step <= steps; ++step) {
    for (const Stage stage : {Stage::moments, Stage::collide, Stage::stream}) run(context, fields, stage);
    if (step % 1000 == 0) store.save_async(step, contents);
    if (step == fatal_step && !found.restored) std::raise(SIGKILL);
  }
  if (const cm::SaveReport last = store.wait(); last.saved)
    std::cout << "a checkpoint takes " << last.bytes << " bytes, of " << all_bytes << " in all regions\n";

  run(context, fields, Stage::moments);
  const std::vector<double> u = cm::download(context, velocity);
  double least = 0;
  for (std::size_t i = side / 2; i < cells; i += side) least = std::min(least, (u[i - 1] + u[i]) / 2);
  std::cout.precision(17);
  std::cout << "least velocity on the centre line, over the lid's: " << least / lid_speed << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 2 || argc > 3) throw cm::InvalidArgument{"usage", "cavity FOLDER [STEP]"};
    const cm::Size fatal_step = argc == 3 ? std::stoll(argv[2]) : 0;
#ifdef __CUDACC__
    if (cm::Cuda::device_count() > 0) {
      simulate(cm::Cuda{}, argv[1], fatal_step);
      return 0;
    }
#endif
    simulate(cm::Cpu{}, argv[1], fatal_step);
    return 0;
  } catch (const cm::DeviceError& error) {
    std::cerr << error.what() << '\n';
    return 3;  // which `checkmat supervise` starts again
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
