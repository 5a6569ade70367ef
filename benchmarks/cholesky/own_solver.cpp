#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <new>
#include <optional>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/backend/transfer.hpp>
#include <checkmat/solvers/cholesky.hpp>

#include "cholesky/solver.hpp"
#include "contest.hpp"

namespace checkmat::bench {
namespace {

template <MemorySpace Space>
class CountingResource : public std::pmr::memory_resource {
 public:
  [[nodiscard]] std::size_t peak() const { return peak_; }
  void reset_peak() { peak_ = held_; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    void* memory = nullptr;
    if constexpr (std::same_as<Space, Host>) {
      memory = std::pmr::new_delete_resource()->allocate(bytes, alignment);
    } else if (cudaMalloc(&memory, bytes) != cudaSuccess) {
      cudaGetLastError();  // or the next launch would report it
      throw std::bad_alloc{};
    }
    held_ += bytes;
    peak_ = std::max(peak_, held_);
    return memory;
  }

  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    if constexpr (std::same_as<Space, Host>) {
      std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
    } else {
      cudaFree(memory);
    }
    held_ -= bytes;
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::size_t held_ = 0;
  std::size_t peak_ = 0;
};

struct OnGpu {
  using Context = Cuda;

  Owned<cudaStream_t, cudaStreamDestroy> stream = make_stream();
  CountingResource<Device> memory;
  Cuda context{CudaOptions{.stream = stream.get(), .memory = &memory}};
  Cuda uncounted{stream.get()};
  int threads = 0;

  static auto matrix(const Problem& problem) { return problem.on_device(); }
  [[nodiscard]] double ms(const std::invocable auto& work) const { return device_ms(stream.get(), work); }
};

struct OnCpu {
  using Context = Cpu;

  explicit OnCpu(int count) : context{CpuOptions{.threads = count, .memory = &memory}}, threads{count} {}

  CountingResource<Host> memory;
  Cpu context;
  Cpu uncounted;
  int threads;

  static auto matrix(const Problem& problem) { return problem.on_host().view(); }
  [[nodiscard]] static double ms(const std::invocable auto& work) { return rested_ms(work); }
};

template <class P>
concept Place = Backend<typename P::Context>;

/// What the checked and the unchecked solver share.
template <Place P>
struct Shared : P {
  using P::P;
  using Space = typename P::Context::Space;

  std::optional<Cholesky<typename P::Context, double>> cholesky;
  VectorView<const double, Space> values;
  Buffer<double, Space> b;
  Buffer<double, Space> x;
  bool factor_was_checked = false;
};

template <Place P>
class OwnSolver : public DirectSolver {
 public:
  OwnSolver(std::shared_ptr<Shared<P>> shared, bool checked)
      : DirectSolver{checked ? "checkmat" : "unchecked"}, shared_{std::move(shared)}, checked_{checked} {}

  double analyse(const Problem& problem, const std::vector<double>& b) override {
    Shared<P>& s = *shared_;
    s.cholesky.reset();
    s.memory.reset_peak();
    s.values = P::matrix(problem).values;
    s.b = upload(s.uncounted, b);
    s.x = upload(s.uncounted, std::vector<double>(b.size()));
    s.context.set_checking(checked_);
    return s.ms(
        [&] { s.cholesky.emplace(s.context, P::matrix(problem), CholeskyOptions{.threads = s.threads}); });
  }

  double factor() override {
    shared_->factor_was_checked = checked_;
    return sample([](Shared<P>& s) { return s.cholesky->factor(s.values); });
  }

  double solve() override {
    if (checked_ && !shared_->factor_was_checked) factor();
    return sample([](Shared<P>& s) { return s.cholesky->solve(s.b, s.x); });
  }

  [[nodiscard]] std::vector<double> solution() const override {
    return download(shared_->uncounted, shared_->x);
  }

  [[nodiscard]] CholeskyAnalysis analysis() const override {
    CholeskyAnalysis analysis = shared_->cholesky->analysis();
    analysis.workspace_bytes = shared_->memory.peak();
    return analysis;
  }

 private:
  template <std::invocable<Shared<P>&> Step>
  double sample(const Step& step) {
    shared_->context.set_checking(checked_);
    std::invoke_result_t<Step, Shared<P>&> report;
    const double ms = shared_->ms([&] { report = step(*shared_); });
    verify(report.ok(), name(), report.message);
    verify(report.status == (checked_ ? Status::clean : Status::unchecked), name(),
           "the status is " + std::string{to_string(report.status)});
    return ms;
  }

  std::shared_ptr<Shared<P>> shared_;
  bool checked_;
};

template <Place P>
OwnSolvers make_solvers(const std::shared_ptr<Shared<P>>& shared) {
  return {std::make_unique<OwnSolver<P>>(shared, true), std::make_unique<OwnSolver<P>>(shared, false)};
}

}  // namespace

OwnSolvers make_gpu_solvers() { return make_solvers(std::make_shared<Shared<OnGpu>>()); }

OwnSolvers make_cpu_solvers(int threads) { return make_solvers(std::make_shared<Shared<OnCpu>>(threads)); }

}  // namespace checkmat::bench
