#include "cholesky/match.hpp"

#include <iostream>
#include <sstream>
#include <utility>

#include "peers/shared_library.hpp"

namespace checkmat::bench {
namespace {

/// checkmat's own tolerance, and as much for the rounding of the residual by which it judged. The peers do
/// not refine.
constexpr double own_tolerance = 2e-14;
constexpr double peer_tolerance = 1e-12;

/// Sets the BLAS's threads for a while. Only OpenBLAS is known to offer that.
class BlasThreads {
 public:
  explicit BlasThreads(int count) {
    if (count == 0) return;
    auto* const get = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "openblas_get_num_threads"));
    set_ = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "openblas_set_num_threads"));
    if (get == nullptr || set_ == nullptr)
      throw MissingPeer{"the BLAS is not OpenBLAS, so its threads cannot be set"};
    before_ = get();
    set_(count);
  }
  BlasThreads(const BlasThreads&) = delete;
  BlasThreads& operator=(const BlasThreads&) = delete;
  ~BlasThreads() {
    if (set_ != nullptr) set_(before_);
  }

 private:
  void (*set_)(int) = nullptr;
  int before_ = 0;
};

double real(std::integral auto count) { return static_cast<double>(count); }

}  // namespace

Match::Match(Fixture fixture, const Problem& problem)
    : fixture_{std::move(fixture)}, problem_{problem}, b_{problem.product(random_vector(problem.rows()))} {
  OwnSolvers own = fixture_.on_cpu ? make_cpu_solvers(fixture_.cores) : make_gpu_solvers();
  players_.push_back({std::move(own.checked)});
  if (fixture_.against_cholmod) {
    players_.push_back({make_cholmod()});
  } else {
    try {
      players_.push_back({make_cudss()});
    } catch (const MissingPeer& error) {
      std::cerr << "cudss is left out: " << error.what() << '\n';
    }
  }
  has_peer_ = players_.size() > 1;

  // A small system loads the kernels and starts the threads.
  for (const Player& player : players_) {
    player.solver->analyse(warm_up_, random_vector(warm_up_.rows()));
    player.solver->factor();
    player.solver->solve();
  }
  if (!fixture_.against_cholmod) players_.push_back({.solver = std::move(own.unchecked), .analyses = false});
}

Result Match::play(benchmark::State& state, Phase phase) {
  const BlasThreads threads{fixture_.cores};
  if (phase != Phase::analyse) prepare_factors();
  std::vector<Entrant> entrants;
  for (const Player& player : players_) {
    if (phase == Phase::analyse && !player.analyses && has_peer_) continue;  // a summary needs some peer
    DirectSolver* solver = player.solver.get();
    Entrant& entrant = entrants.emplace_back();
    entrant.timing.name = solver->name();
    entrant.run = [=, this] {
      if (phase == Phase::analyse) return solver->analyse(problem_, b_);
      return phase == Phase::factor ? solver->factor() : solver->solve();
    };
  }
  const std::vector<Timing> timings = race(state, entrants);
  if (phase == Phase::analyse) {
    analysed_ = true;
    factored_ = false;
    prepare_factors();
  }
  for (Player& player : players_) verify_solution(player);
  return {.benchmark = fixture_.name(phase),
          .set = "Cholesky " + name_of(phase) + ", " + fixture_.set,
          .ours = timings.front(),
          .peers = {timings.begin() + 1, timings.end()},
          .figures = figures(phase, timings.front().ms)};
}

void Match::prepare_factors() {
  if (factored_) return;
  for (Player& player : players_) {
    if (!analysed_ && player.analyses) player.solver->analyse(problem_, b_);
    player.first_factor_ms = player.solver->factor();
    verify_solution(player);
  }
  analysed_ = factored_ = true;
}

void Match::verify_solution(Player& player) {
  player.solver->solve();
  player.backward_error = problem_.backward_error(b_, player.solver->solution());
  const bool is_peer = has_peer_ && &player == &players_[1];
  std::ostringstream complaint;
  complaint << "the backward error is " << player.backward_error;
  verify(player.backward_error <= (is_peer ? peer_tolerance : own_tolerance), player.solver->name(),
         complaint.str());
}

std::vector<Figure> Match::figures(Phase phase, double ms) const {
  const Player& own = players_[0];
  const CholeskyAnalysis ours = own.solver->analysis();
  const double nonzeros = real(ours.factor_nonzeros);
  std::vector<Figure> all;
  if (phase == Phase::solve) {
    all.push_back({"backward_error", own.backward_error});
  } else {
    all.insert(all.end(), {{"factor_nonzeros", nonzeros}, {"stored_nonzeros", real(ours.stored_nonzeros)}});
  }
  if (phase == Phase::analyse) {
    all.insert(all.end(), {{"supernodes", real(ours.supernodes)}, {"levels", real(ours.levels)}});
  } else if (phase == Phase::factor) {
    all.insert(all.end(), {{"tflops", ours.flops / ms / 1e9},
                           {"first_ms", own.first_factor_ms},
                           {"peak_bytes", real(ours.workspace_bytes)},
                           {"peak_over_factor", real(ours.workspace_bytes) / (8 * nonzeros), true}});
  }
  if (!has_peer_) return all;

  const Player& peer = players_[1];
  const CholeskyAnalysis theirs = peer.solver->analysis();
  const std::string prefix = peer.solver->name() + "_";
  if (phase == Phase::solve) {
    all.push_back({prefix + "backward_error", peer.backward_error});
  } else {
    all.push_back({prefix + "nonzeros", real(theirs.factor_nonzeros)});
    all.push_back({"nonzeros_ratio", nonzeros / real(theirs.factor_nonzeros), true});
  }
  if (phase == Phase::factor) {
    all.push_back({prefix + "first_ms", peer.first_factor_ms});
    all.push_back({prefix + "peak_bytes", real(theirs.workspace_bytes)});
  }
  return all;
}

}  // namespace checkmat::bench
