// Factorisations whose LAPACK, BLAS or cuBLAS call really returns a wrong result.

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "cholesky/fixture/solver.hpp"
#include "interpose/vendor_hook.hpp"

namespace checkmat::test::cholesky {
namespace {

/// A rectangle that starts below the diagonal, since only that triangle counts. Size 0 is the whole output.
struct Patch {
  const char* name;
  Size height;
  Size width;
  Filling filling;

  void operator()(const VendorOutput& output) const {
    if (height == 0) output.fill(0, 0, output.rows, output.cols, filling);
    if (height > 0) output.fill(2 * output.rows / 3, output.cols / 3, height, width, filling);
  }
};

constexpr std::array patches{
    Patch{"one element", 1, 1, Filling::about_fifty}, Patch{"part of a row", 1, 20, Filling::about_fifty},
    Patch{"part of a column", 200, 1, Filling::zero}, Patch{"NaN", 1, 1, Filling::nan},
    Patch{"everything zeroed", 0, 0, Filling::zero}};

/// A matrix with fronts so large that the back end gives them to its vendor, and the routines that it calls.
template <Backend B>
struct Subject {
  static constexpr bool on_gpu = !std::same_as<B, Cpu>;

  static Matrix matrix() {
    Random random{1};
    return on_gpu ? bordered(3, 640, 1400, 2000, random) : bordered(3, 64, 540, 640, random);
  }

  explicit Subject(Precision precision)
      : system{matrix(), precision, 0.0}, solver{analyse(context, system, natural_order)} {
    const FactorReport healthy = solver->factor(system.a.values);
    system.logdet = healthy.logdet;
    expect_factor(system, healthy);
    expect_solution(system, solver->solve(system.b));
  }

  /// Calls check(damaged) for each routine and patch, where damaged(calls) factors under that damage. FP32
  /// gets the first patch alone: zeroing a few small elements stays under its floor.
  void for_each_damage(const std::function<void(const std::function<FactorReport(Calls)>&)>& check) {
    using enum Routine;
    for (const Routine routine : on_gpu ? std::vector{gemm} : std::vector{potrf, trsm, syrk, gemm}) {
      for (const Patch& patch :
           std::span{patches}.first(system.precision == Precision::f64 ? patches.size() : 1)) {
        CAPTURE(to_string(system.precision), routine, patch.name);
        check([&](Calls calls) {
          events->clear();
          const VendorHook hook{patch, calls, routine};
          FactorReport report = solver->factor(system.a.values);
          REQUIRE(hook.fired() > 0);
          return report;
        });
      }
    }
  }

  void expect_corrected(const FactorReport& report) {
    expect_factor(system, report, Status::corrected);
    const Solved<double> solved = solver->solve(system.b);
    expect_solution(system, solved);
    CHECK(solved.report.iterations <= 1);
  }

  void expect_one_event(bool persistent) const {
    REQUIRE(events->size() == 1);
    CHECK(events->front().persistent == persistent);
  }

  B context;
  std::shared_ptr<std::vector<Event>> events = record_events(context);
  System system;
  std::unique_ptr<Solver> solver;
};

CHECKMAT_BACKEND_TEST("interpose: a factor whose vendor is wrong once is corrected", "[cholesky]") {
  for (const Precision precision : precisions) {
    Subject<TestType> subject{precision};
    subject.for_each_damage([&](const auto& damaged) {
      const FactorReport report = damaged(Calls::first);
      subject.expect_corrected(report);
      subject.expect_one_event(false);
      CHECK(report.logdet == subject.system.logdet);
    });
  }
}

CHECKMAT_BACKEND_TEST("interpose: a factor whose vendor is wrong on every call is found to be so",
                      "[cholesky]") {
  for (const Precision precision : precisions) {
    Subject<TestType> subject{precision};
    subject.for_each_damage([&](const auto& damaged) {
      subject.context.set_max_retries(3);
      subject.expect_corrected(damaged(Calls::every));
      subject.expect_one_event(true);
      subject.context.set_max_retries(0);
      CHECK(damaged(Calls::every).status == Status::failed);
    });
  }
}

CHECKMAT_BACKEND_TEST("interpose: with checking off the same damage gives a wrong factor or none",
                      "[cholesky]") {
  Subject<TestType> subject{Precision::f64};
  subject.context.set_checking(false);
  subject.for_each_damage([&](const auto& damaged) {
    const FactorReport report = damaged(Calls::first);
    INFO(describe(report));
    CHECK(report.status == Status::unchecked);
    CHECK(!subject.system.has_logdet(report.logdet));
  });
}

CHECKMAT_BACKEND_TEST("interpose: equal and opposite errors in a front do not cancel", "[cholesky]") {
  Subject<TestType> subject{Precision::f64};
  const auto damage = [](const VendorOutput& output) {
    for (const Size down : {0, 1}) {
      for (const Size across : {0, 1})
        output.add(output.rows - 1 - down, across, down == across ? 1e-6F : -1e-6F);
    }
  };
  for (const Calls calls : {Calls::first, Calls::every}) {
    subject.events->clear();
    const VendorHook hook{damage, calls};
    subject.expect_corrected(subject.solver->factor(subject.system.a.values));
    subject.expect_one_event(calls == Calls::every);
  }
}

CHECKMAT_BACKEND_TEST("interpose: a factorisation that an exception cuts short can be run again",
                      "[cholesky]") {
  Subject<TestType> subject{Precision::f64};
  {
    const VendorHook hook{[](const VendorOutput&) { throw DeviceError{"the vendor failed"}; }, Calls::first};
    CHECK_THROWS_AS(subject.solver->factor(subject.system.a.values), DeviceError);
  }
  CHECK(!subject.solver->factored());
  expect_clean(*subject.solver, subject.system);
}

}  // namespace
}  // namespace checkmat::test::cholesky
