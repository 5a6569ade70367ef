// Runs the benchmarks, prints their tables and writes summary.json. It takes Google Benchmark's options, such
// as --benchmark_filter=REGEX. It exits with 1 if a result was wrong, and with 2 if nothing could be
// measured.

#include <exception>
#include <functional>
#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cases.hpp"
#include "checkpoint.hpp"
#include "cholesky/match.hpp"
#include "group.hpp"
#include "peers/shared_library.hpp"
#include "sparse_benchmarks.hpp"
#include "summary.hpp"

namespace checkmat::bench {
namespace {

/// The tables come last, so this is what a run that is cut short leaves.
void print_times(const Result& result) {
  std::cerr << "  checkmat " << result.ours.ms << " ms";
  for (const Timing& peer : result.peers) std::cerr << ", " << peer.name << ' ' << peer.ms << " ms";
  for (const Figure& figure : result.figures) std::cerr << ", " << figure.name << ' ' << figure.value;
  std::cerr << '\n';
}

/// The registered benchmarks and their results. Nothing touches the GPU before one of them runs.
class Suite {
 public:
  /// Add one matrix's benchmarks together: only the latest matrix stays in memory.
  void add(const SparseBenchmark& sparse) {
    enrol(sparse.name + sparse.tag, sparse.rounds,
          [sparse, this](benchmark::State& state, const Vendor& vendor) {
            Result result = sparse.run(state, vendor, load(sparse.matrix));
            result.benchmark = sparse.name;
            result.set = sparse.set;
            print_times(result);
            results_.sparse.push_back(std::move(result));
          });
  }

  void add(const Product& product) {
    enrol(product.name(), product.rounds(), [product, this](benchmark::State& state, const Vendor& vendor) {
      results_.dense.push_back(gemm_case(state, vendor, product));
    });
  }

  void add(const ContextBenchmark& one, std::vector<Result> Results::* list) {
    enrol(one.name, one.rounds, [one, list, this](benchmark::State& state, const Vendor& vendor) {
      cudaGetLastError();  // Redundant would report one that an earlier benchmark left pending
      Result result = one.run(state, vendor.gpu());
      result.benchmark = one.name;
      result.set = one.set;
      print_times(result);
      (results_.*list).push_back(std::move(result));
    });
  }

  /// Add one fixture's phases together, in their order.
  void add(const Fixture& fixture, Phase phase) {
    const auto measure = [=, this](benchmark::State& state, const Vendor&) {
      const Problem& problem = load(fixture.matrix);
      std::unique_ptr<Match> match = std::move(match_);  // one that fails is not kept
      if (!match || !match->is_of(fixture)) {
        match.reset();
        match = std::make_unique<Match>(fixture, problem);
      }
      results_.sparse.push_back(match->play(state, phase));
      match_ = std::move(match);
    };
    enrol(fixture.name(phase) + fixture.tag, fixture.rounds(phase), measure);
  }

  [[nodiscard]] const Results& results() const { return results_; }
  [[nodiscard]] const std::vector<std::string>& failures() const { return failures_; }

 private:
  void enrol(const std::string& name, int rounds,
             const std::function<void(benchmark::State&, const Vendor&)>& measure) {
    const auto body = [=, this](benchmark::State& state) {
      std::cerr << name << '\n';
      try {
        // Handles of its own, so that a benchmark that fails leaves no state behind for the next.
        const auto stream = make_stream();
        measure(state, Vendor{Cuda{stream.get()}});
      } catch (const MissingPeer& error) {
        std::cerr << name << " is left out: " << error.what() << '\n';
        state.SkipWithError(error.what());
      } catch (const std::exception& error) {
        std::cerr << name << " FAILED: " << error.what() << '\n';
        state.SkipWithError(error.what());
        failures_.push_back(name + ": " + error.what());
      }
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): Google Benchmark owns what it registers
    benchmark::RegisterBenchmark(name.c_str(), body)
        ->Iterations(rounds)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }

  const Problem& load(const Source& source) {
    if (!problem_ || problem_->name() != source.name) {
      match_.reset();
      problem_.reset();
      problem_ = std::make_unique<Problem>(Cuda{}, source);
    }
    return *problem_;
  }

  std::unique_ptr<Problem> problem_;
  std::unique_ptr<Match> match_;
  Results results_;
  std::vector<std::string> failures_;
};

/// The tables take the place of Google Benchmark's console output.
class SilentReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>&) override {}
};

void add_benchmarks(Suite& suite) {
  for (const Product& product : dense_products()) suite.add(product);
  for (const SparseBenchmark& sparse : sparse_benchmarks()) suite.add(sparse);
  for (const Fixture& fixture : cholesky_fixtures()) {
    for (const Phase phase : {Phase::analyse, Phase::factor, Phase::solve}) suite.add(fixture, phase);
  }
  for (const ContextBenchmark& redundant : redundant_benchmarks()) suite.add(redundant, &Results::redundant);
  for (const ContextBenchmark& save : checkpoint_benchmarks()) suite.add(save, &Results::saves);
  for (const ContextBenchmark& group : group_benchmarks()) suite.add(group, &Results::groups);
}

int run_benchmarks() {
  Suite suite;
  add_benchmarks(suite);
  if (Cuda::device_count() == 0) {
    std::cerr << "There is no GPU, so nothing was measured: every benchmark compares GPU code.\n";
    return 2;
  }
  SilentReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  if (!suite.results().empty()) {
    const std::string device = Cuda{}.description();
    std::cout << device << '\n';
    print_tables(std::cout, suite.results());
    write_summary("summary.json", device, suite.results());
    std::cout << "\nWrote summary.json\n";
  }
  if (!suite.failures().empty()) {
    std::cerr << "Benchmarks that failed: " << suite.failures().size() << '\n';
    for (const std::string& failure : suite.failures()) std::cerr << failure << '\n';
    return 1;
  }
  return suite.results().empty() ? 2 : 0;
}

}  // namespace
}  // namespace checkmat::bench

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
    return checkmat::bench::run_benchmarks();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
