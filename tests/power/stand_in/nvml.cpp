// A stand-in for NVIDIA's management library, with the same ABI and no hardware.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>

#include "board.hpp"

namespace {

using checkmat::test::Board;
using Gpu = Board::Gpu;

constexpr unsigned least_mw = 200'000;
constexpr unsigned most_mw = 700'000;

Board* board = nullptr;

std::string uuid_of(const Gpu* gpu) { return "GPU-stand-in-" + std::to_string(gpu - board->gpus.data()); }

unsigned enforced_mw(const Gpu* gpu) { return std::min<unsigned>(gpu->limit_mw, gpu->ceiling_mw); }

unsigned drawn_mw(const Gpu* gpu) { return std::min<unsigned>(gpu->demand_mw, enforced_mw(gpu)); }

template <class T>
int answer(int code, T* out, T value) {
  if (code == 0) *out = value;
  return code;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
extern "C" {

void stand_in_attach(Board* shared) { board = shared; }

int nvmlInit_v2() { return board->init_code; }

int nvmlShutdown() { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  return answer(0, count, static_cast<unsigned>(board->gpus.size()));
}

/// In reverse, as NVML's order is its own.
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device) {
  Gpu& gpu = board->gpus.at(board->gpus.size() - 1 - index);
  return answer<void*>(gpu.code, device, &gpu);
}

int nvmlDeviceGetHandleByUUID(const char* uuid, void** device) {
  for (Gpu& gpu : board->gpus) {
    if (uuid_of(&gpu) == uuid) return answer<void*>(gpu.code, device, &gpu);
  }
  return 6;
}

int nvmlDeviceGetUUID(const Gpu* gpu, char* text, unsigned size) {
  std::snprintf(text, size, "%s", uuid_of(gpu).c_str());
  return 0;
}

/// Like the real counter it advances in ticks, here of 20 ms.
int nvmlDeviceGetTotalEnergyConsumption(Gpu* gpu, unsigned long long* energy_mj) {
  const long long now = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds{20};
  const long long before = gpu->ticks.exchange(now);
  if (before > 0 && !gpu->frozen)
    gpu->energy_mj += static_cast<unsigned long long>(now - before) * drawn_mw(gpu) / 50;
  return answer<unsigned long long>(gpu->energy_code, energy_mj, gpu->energy_mj);
}

int nvmlDeviceGetPowerUsage(const Gpu* gpu, unsigned* power_mw) { return answer(0, power_mw, drawn_mw(gpu)); }

int nvmlDeviceGetTemperature(const Gpu* gpu, int sensor, unsigned* celsius) {
  return answer(sensor == 0 ? 0 : 2, celsius, 30 + drawn_mw(gpu) / 15'000);
}

int nvmlDeviceGetTotalEccErrors(const Gpu* gpu, int uncorrected, int /*aggregate*/,
                                unsigned long long* count) {
  return answer<unsigned long long>(gpu->ecc_code, count,
                                    uncorrected != 0 ? gpu->uncorrected : gpu->corrected);
}

int nvmlDeviceGetPowerManagementLimit(const Gpu* gpu, unsigned* limit_mw) {
  return answer<unsigned>(0, limit_mw, gpu->limit_mw);
}

int nvmlDeviceGetEnforcedPowerLimit(const Gpu* gpu, unsigned* limit_mw) {
  return answer(0, limit_mw, enforced_mw(gpu));
}

int nvmlDeviceGetPowerManagementLimitConstraints(const Gpu* /*gpu*/, unsigned* least, unsigned* most) {
  *least = least_mw;
  return answer(0, most, most_mw);
}

int nvmlDeviceSetPowerManagementLimit(Gpu* gpu, unsigned limit_mw) {
  ++board->sets;
  std::ostringstream journal;
  journal << std::ifstream{board->journal.data()}.rdbuf();
  if (journal.str().find(uuid_of(gpu)) == std::string::npos) ++board->unjournalled_sets;
  if (gpu->set_code != 0) return gpu->set_code;
  if (limit_mw < least_mw || limit_mw > most_mw) return 2;
  gpu->limit_mw = limit_mw;
  unsigned total_mw = 0;
  for (const Gpu& each : board->gpus) total_mw += each.limit_mw;
  board->highest_total_mw = std::max<unsigned>(board->highest_total_mw, total_mw);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
