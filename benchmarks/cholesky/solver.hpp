#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/solvers/cholesky_options.hpp>

#include "problem.hpp"

namespace checkmat::bench {

/// A direct solver of one system at a time. Each step blocks, returns its milliseconds, and throws if it
/// fails. The matrix and the vectors are in the solver's own memory space before the clock starts.
class DirectSolver {
 public:
  explicit DirectSolver(std::string name) : name_{std::move(name)} {}
  DirectSolver(const DirectSolver&) = delete;
  DirectSolver& operator=(const DirectSolver&) = delete;
  virtual ~DirectSolver() = default;

  /// Drops the last system. The problem must last until the next call.
  virtual double analyse(const Problem& problem, const std::vector<double>& b) = 0;
  virtual double factor() = 0;
  virtual double solve() = 0;

  [[nodiscard]] virtual std::vector<double> solution() const = 0;

  /// A peer gives only factor_nonzeros, and workspace_bytes by its own account. checkmat's workspace_bytes is
  /// the peak that its memory resource counted.
  [[nodiscard]] virtual CholeskyAnalysis analysis() const = 0;

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// checkmat, and the same object with checking off, so that one analysis serves both.
struct OwnSolvers {
  std::unique_ptr<DirectSolver> checked;
  std::unique_ptr<DirectSolver> unchecked;
};

[[nodiscard]] OwnSolvers make_gpu_solvers();
[[nodiscard]] OwnSolvers make_cpu_solvers(int threads);

/// The optional peers. Both throw MissingPeer if the build or the machine lacks them.
[[nodiscard]] std::unique_ptr<DirectSolver> make_cudss();
[[nodiscard]] std::unique_ptr<DirectSolver> make_cholmod();

}  // namespace checkmat::bench
