// A program that is linked with -ffast-math flushes subnormal numbers to zero in all of its threads.

#ifdef __SSE__

#include <string>
#include <utility>
#include <vector>

#include <xmmintrin.h>

#include "solvers/preconditioned.hpp"

namespace checkmat::test {
namespace {

template <class Work>
auto flushing_to_zero(const Work& work) {
  struct Mode {
    unsigned before = _mm_getcsr();
    Mode() { _mm_setcsr(before | 0x8040U); }
    Mode(const Mode&) = delete;
    Mode& operator=(const Mode&) = delete;
    ~Mode() { _mm_setcsr(before); }
  };
  const Mode mode;
  auto result = work();
  CHECK((_mm_getcsr() & 0x8040U) == 0x8040U);
  return result;
}

CHECKMAT_BACKEND_TEST("pcg: a caller that flushes subnormals to zero gets the same result", "[pcg]") {
  const auto a = model_problem("poisson2d:12");
  const auto same = [](const auto& work) {
    const auto plain = work();
    const auto flushed = flushing_to_zero(work);
    CHECK(flushed.report.faults_detected == 0);
    CHECK(flushed.report.status == plain.report.status);
    CHECK(flushed.report.outcome == plain.report.outcome);
    CHECK(flushed.x == plain.x);
  };
  for (const double size : {1.0, 1e-300, 1e-307, 1e-308, 1e-315}) {
    CAPTURE(size);
    const std::vector b(144, size);
    same([&] { return solve(TestType{}, a, b); });
    for (const std::string name : staged_preconditioners) {
      CAPTURE(name);
      same([&] {
        const SparseOperator op{TestType{}, a.view()};
        return named_solver(name, op, a)(b);
      });
    }
  }
}

CHECKMAT_BACKEND_TEST("pcg: the product of a caller that flushes subnormals to zero is clean", "[pcg]") {
  for (const auto& [entries, elements] : {std::pair{1e-312, 1.0}, {1.0, 1e-312}, {1e-160, 1e-155}}) {
    CAPTURE(entries, elements);
    auto a = model_problem("poisson2d:12");
    for (double& value : a.values) value *= entries;
    Random random{1};
    const auto x = normal_vector(a.rows, random, elements);
    const auto work = [&] {
      SparseOperator op{TestType{}, a.view()};
      return multiply(op, x);
    };
    const auto [report, y] = flushing_to_zero(work);
    CHECK(report.status == Status::clean);
    CHECK(y == work().y);
  }
}

}  // namespace
}  // namespace checkmat::test

#endif
