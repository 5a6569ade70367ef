#include "contest.hpp"

#include <algorithm>
#include <cstddef>
#include <stdexcept>

namespace checkmat::bench {
namespace {

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

}  // namespace

std::vector<Timing> race(benchmark::State& state, const std::vector<Entrant>& entrants) {
  std::vector<std::vector<double>> samples(entrants.size());
  for (std::size_t round = 0; state.KeepRunning(); ++round) {
    for (std::size_t turn = 0; turn < entrants.size(); ++turn) {
      const std::size_t k = (round + turn) % entrants.size();
      samples[k].push_back(entrants[k].run());
    }
    state.SetIterationTime(samples.front().back() / 1000);
  }

  std::vector<Timing> timings;
  for (std::size_t k = 0; k < entrants.size(); ++k) {
    Timing& timing = timings.emplace_back(entrants[k].timing);
    timing.ms = median(samples[k]);
    state.counters[timing.name + "_ms"] = timing.ms;
  }
  return timings;
}

void verify(bool right, const std::string& entrant, const std::string& complaint) {
  if (!right) throw std::runtime_error{entrant + ": " + complaint};
}

}  // namespace checkmat::bench
