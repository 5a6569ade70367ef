#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cholesky/solver.hpp"
#include "contest.hpp"

namespace checkmat::bench {

enum class Phase : std::uint8_t { analyse, factor, solve };

[[nodiscard]] std::string name_of(Phase phase);

/// Who factors which matrix.
struct Fixture {
  Source matrix;
  std::string variant{};  ///< the end of the benchmarks' names
  std::string tag;        ///< what a filter sees after that
  std::string set;
  bool against_cholmod = false;  ///< otherwise against cuDSS, and checkmat with checking off
  bool on_cpu = false;           ///< checkmat's back end
  int cores = 0;                 ///< for the BLAS and the CPU back end; 0 is all
  int analyses = 1;
  int factorisations = 5;
  int solves = 15;

  [[nodiscard]] std::string name(Phase phase) const;
  [[nodiscard]] int rounds(Phase phase) const;
};

[[nodiscard]] std::vector<Fixture> cholesky_fixtures();

/// The solvers of one fixture. They keep their analyses and factors from one phase to the next, and any phase
/// may be the first. A match goes on without cuDSS, and throws MissingPeer without CHOLMOD.
class Match {
 public:
  Match(Fixture fixture, const Problem& problem);

  [[nodiscard]] bool is_of(const Fixture& other) const {
    return fixture_.matrix.name == other.matrix.name && fixture_.variant == other.variant;
  }

  /// Times a phase, and verifies every solver's solution.
  [[nodiscard]] Result play(benchmark::State& state, Phase phase);

 private:
  struct Player {
    std::unique_ptr<DirectSolver> solver;
    bool analyses = true;  ///< otherwise it shares the first player's analysis
    double first_factor_ms = 0;
    double backward_error = 0;
  };

  void prepare_factors();
  void verify_solution(Player& player);
  [[nodiscard]] std::vector<Figure> figures(Phase phase, double ms) const;

  Fixture fixture_;
  const Problem& problem_;
  Problem warm_up_{Cuda{}, {"poisson3d:16", ""}};
  std::vector<double> b_;
  std::vector<Player> players_;  ///< checkmat, any other library, and any unchecked checkmat
  bool has_peer_ = false;        ///< another library
  bool analysed_ = false;
  bool factored_ = false;
};

}  // namespace checkmat::bench
