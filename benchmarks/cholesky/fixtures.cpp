#include "cholesky/match.hpp"

namespace checkmat::bench {

std::string name_of(Phase phase) {
  return phase == Phase::analyse ? "analyse" : phase == Phase::factor ? "factor" : "solve";
}

std::string Fixture::name(Phase phase) const {
  return "cholesky-" + name_of(phase) + "/" + matrix.name + "/f64" + variant;
}

int Fixture::rounds(Phase phase) const {
  return phase == Phase::analyse ? analyses : phase == Phase::factor ? factorisations : solves;
}

std::vector<Fixture> cholesky_fixtures() {
  std::vector<Fixture> fixtures;
  for (const Source& matrix : factor_set()) {
    fixtures.push_back({.matrix = matrix, .tag = "/factor-set", .set = "factor set"});
  }
  for (const Source& matrix : spd_set()) {
    fixtures.push_back(
        {.matrix = matrix, .tag = "/real", .set = "real matrices", .analyses = 3, .factorisations = 9});
  }
  const auto against_cholmod = [&](const std::string& matrix, bool on_cpu, int cores, int factorisations) {
    const std::string count = cores == 0 ? "all" : std::to_string(cores);
    fixtures.push_back(
        {.matrix = {matrix, ""},
         .variant = (on_cpu ? "/cpu-" : "/gpu-") + count + "-cores",
         .tag = "/cholmod",
         .set = (on_cpu ? "the CPU back end and CHOLMOD on " : "the GPU, and CHOLMOD on ") + count + " cores",
         .against_cholmod = true,
         .on_cpu = on_cpu,
         .cores = cores,
         .factorisations = factorisations,
         .solves = 3});
  };
  against_cholmod("poisson3d:40", true, 0, 5);
  against_cholmod("poisson3d:40", true, 4, 5);
  against_cholmod("poisson3d:40", false, 4, 5);
  against_cholmod("poisson3d:64", false, 4, 2);
  against_cholmod("box27x3:40", false, 4, 1);
  return fixtures;
}

}  // namespace checkmat::bench
