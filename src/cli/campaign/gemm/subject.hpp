#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "cli/console.hpp"
#include "cli/dense_buffer.hpp"
#include "loops.hpp"
#include "problem.hpp"
#include "steps.hpp"

namespace checkmat::cli {

/// What the library said of one product.
struct Product {
  Report report;
  Size checksums = 0;
  double milliseconds = 0;
  bool fired = false;
  bool called_persistent = false;
};

/// The plan that a campaign strikes, and its operands.
template <Backend B>
class GemmSubject {
 public:
  GemmSubject(const B& context, const GemmProblem& problem, const Options& options)
      : context_{context},
        problem_{&problem},
        async_{options.async},
        plan_{context, options.gemm},
        a_{operand(problem.a, problem.rows, problem.depth, options)},
        b_{operand(problem.b, problem.depth, problem.cols, options)},
        old_c_{context, problem.storage, problem.rows, problem.cols},
        c_{context, problem.storage, problem.rows, problem.cols} {
    draw(options.faults.seed);
    // As large as a product of normal operands, so that neither part of the sum hides the other.
    const double size = problem.alpha * std::sqrt(static_cast<double>(problem.depth));
    for_each(context, old_c().size(),
             Draw{.out = old_c(), .operands = {.seed = ~options.faults.seed}, .factor = size});
  }

  [[nodiscard]] const B& context() const { return context_; }
  [[nodiscard]] const GemmProblem& problem() const { return *problem_; }
  [[nodiscard]] const Grid& a() const { return a_.grid; }
  [[nodiscard]] const Grid& b() const { return b_.grid; }
  [[nodiscard]] const Grid& old_c() const { return old_c_.grid; }
  [[nodiscard]] const DenseBuffer<B>& c() const { return c_; }

  /// New operands, if they come from a family.
  void draw(std::uint64_t seed) {
    if (!problem_->family) return;
    detail::FamilyOperands operands = *problem_->family;
    operands.seed = seed;
    for_each(context_, a().size(), Draw{.out = a(), .operands = operands, .left = true});
    for_each(context_, b().size(), Draw{.out = b(), .operands = operands, .left = false});
  }

  Product multiply(const std::optional<FaultOptions>& faults = std::nullopt) {
    // Also with β = 0, or an earlier right answer could stand in for elements that were never written.
    checkmat::copy(context_, old_c_.words, c_.words);
    context_.synchronize();

    Product product;
    const auto injector = faults ? std::make_shared<Injector>(*faults) : nullptr;
    context_.set_injector(injector);
    context_.on_event([&product](const Event& event) { product.called_persistent = event.persistent; });
    const Stopwatch watch;
    product.report = multiply_grids(plan_, problem_->alpha, a(), b(), problem_->beta, c_.grid, async_);
    product.milliseconds = 1e3 * watch.seconds();
    context_.on_event({});
    context_.set_injector(nullptr);
    product.checksums = plan_.checksums();
    product.fired = injector && injector->faults_injected() > 0;
    return product;
  }

  /// A plan calls a fault persistent if its previous product went wrong in the same place. A product of one
  /// element, which overwrites part of C, keeps a trial from the next.
  void forget() {
    const auto corner = [](const Grid& grid) { return Grid{grid.data, grid.storage, 1, 1}; };
    static_cast<void>(multiply_grids(plan_, 1, corner(a()), corner(b()), 0, corner(c_.grid), async_));
  }

  /// The elements of one of the grids at these places.
  [[nodiscard]] std::vector<double> read(const Grid& grid, const std::vector<Size>& places) const {
    const auto where = upload(context_, places);
    auto values = allocate<double>(context_, where.size());
    for_each(context_, where.size(), Gather{grid, where.data(), values.data()});
    return download(context_, values);
  }

 private:
  [[nodiscard]] DenseBuffer<B> operand(const DenseMatrix<double>& given, Size rows, Size cols,
                                       const Options& options) const {
    if (problem_->family) return {context_, problem_->storage, rows, cols};
    return upload_rounded(context_, given, problem_->storage, options.matrix);
  }

  B context_;
  const GemmProblem* problem_;
  bool async_;
  Gemm<B> plan_;
  DenseBuffer<B> a_, b_, old_c_, c_;
};

}  // namespace checkmat::cli
