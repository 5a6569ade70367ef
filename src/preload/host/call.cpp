#include "preload/host/call.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <exception>
#include <limits>
#include <memory>
#include <string>

#include <checkmat/backend/detail/cpu_runtime.hpp>
#include <checkmat/core/error.hpp>

#include "preload/session.hpp"

namespace checkmat::detail::preload {
namespace {

thread_local const HostCall* checked_call = nullptr;

/// A plan for one thread at a time.
struct HostChecker {
  std::shared_ptr<CpuRuntime> runtime = std::make_shared<CpuRuntime>(0, nullptr);
  std::shared_ptr<ForeignPlan> plan = ForeignPlan::of(make_gemm_plan(runtime));
};

/// Lends a checker for one scope. Idle ones wait on shelves without a lock, which a fork could leave locked.
class Loan {
 public:
  Loan() {
    for (std::size_t k = 0; k < shelves.size() && !checker_; ++k) {
      if (shelf(k).load(std::memory_order_relaxed) != nullptr) checker_.reset(shelf(k).exchange(nullptr));
    }
    if (!checker_) checker_ = std::make_unique<HostChecker>();
  }

  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  ~Loan() {
    HostChecker* checker = checker_.release();
    for (std::size_t k = 0; k < shelves.size() && checker != nullptr; ++k)
      checker = shelf(k).exchange(checker);
    delete checker;
  }

  HostChecker* operator->() const { return checker_.get(); }

 private:
  /// Each thread starts at a shelf of its own, where its latest checker usually is.
  static std::atomic<HostChecker*>& shelf(std::size_t k) {
    static std::atomic<std::size_t> threads;
    static thread_local const std::size_t home = 9 * threads++;
    return shelves.at((home + k) % shelves.size());
  }

  static inline std::array<std::atomic<HostChecker*>, 512> shelves{};
  std::unique_ptr<HostChecker> checker_;
};

/// The check runs with default rounding and no traps, and the caller's own call as the caller had it. Only
/// the flags that this raises survive.
class CallersArithmetic {
 public:
  CallersArithmetic() {
    std::feholdexcept(&callers_);
    // On x86 fegetround() asks the x87 unit alone, and a program may have set only the vector unit.
    const volatile double tiny = 0x1p-60;
    const volatile double above = 1 + tiny;
    const volatile double below = 1 - tiny;
    rounds_to_nearest_ = std::fegetround() == FE_TONEAREST && above == below;
    const volatile float normal = std::numeric_limits<float>::min();
    const volatile float subnormal = normal / 2;
    if (subnormal == 0) ever_flushed = true;
    std::fesetenv(FE_DFL_ENV);
  }

  CallersArithmetic(const CallersArithmetic&) = delete;
  CallersArithmetic& operator=(const CallersArithmetic&) = delete;
  ~CallersArithmetic() { std::fesetenv(&callers_); }

  void run(Callback forward) {
    std::fesetenv(&callers_);
    forward();
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }

  [[nodiscard]] bool rounds_to_nearest() const { return rounds_to_nearest_; }

  /// The library's threads keep the mode that they started with.
  [[nodiscard]] static bool may_flush() { return ever_flushed; }

 private:
  static inline std::atomic<bool> ever_flushed;
  std::fenv_t callers_{};
  bool rounds_to_nearest_ = true;
};

ProductLabel label_of(const HostCall& call) {
  return {call.routine, call.m, call.n,
          call.k,       1,      call.storage == Storage::f64 ? Precision::f64 : Precision::f32};
}

double flops_of(const HostCall& call) { return label_of(call).flops() * (call.storage ? 1 : 4); }

ForeignProduct product_of(const HostCall& call) {
  const auto scalar = [&](const void* x) {
    return call.storage == Storage::f64 ? *static_cast<const double*>(x) : *static_cast<const float*>(x);
  };
  return {.call = {.storage = *call.storage,
                   .alpha = scalar(call.alpha),
                   .a = {call.a, call.m, call.k, *call.a_layout, call.lda},
                   .b = {call.b, call.k, call.n, *call.b_layout, call.ldb},
                   .beta = scalar(call.beta),
                   .c = {call.c, call.m, call.n, *call.c_layout, call.ldc},
                   .options = {}},
          .result = *call.storage,
          .leeway = {.flushes = CallersArithmetic::may_flush(),
                     .reads_terms = scalar(call.alpha) == 0 && call.k > 0}};
}

GemmVerdict verdict_on(Session& session, const HostCall& call, Callback form) {
  if (call.m == 0 || call.n == 0) return {};
  const Loan checker;
  std::shared_ptr<Injector>& injector = checker->runtime->settings.injector;
  injector = session.draw_faults();
  checked_call = &call;
  const GemmVerdict verdict = checker->plan->check(product_of(call), form);
  session.count_faults(injector);
  return verdict;
}

}  // namespace

bool HostCall::is_valid() const {
  const auto fits = [](std::optional<Layout> layout, Size rows, Size cols, Size leading) {
    return layout && leading >= std::max<Size>(1, layout == Layout::row_major ? cols : rows);
  };
  return std::min({m, n, k}) >= 0 && fits(a_layout, m, k, lda) && fits(b_layout, k, n, ldb) &&
         fits(c_layout, m, n, ldc);
}

void run_on_host(const HostCall& call, Callback forward) {
  const Inside inside;
  Session& session = Session::get();
  const ProductLabel label = label_of(call);
  std::optional<Fate> fate = call.storage ? session.exempts(label) : Fate::unsupported;
  if (fate) {
    forward();
    session.count(*fate, flops_of(call));
    return;
  }

  CallersArithmetic arithmetic;
  bool begun = false;
  bool formed = false;
  const auto form = [&] {
    begun = true;
    arithmetic.run(forward);
    formed = true;
  };
  if (!arithmetic.rounds_to_nearest()) fate = Fate::unsupported;
  GemmVerdict verdict;
  try {
    if (!fate) verdict = verdict_on(session, call, Callback{form});
  } catch (const InvalidArgument&) {
    fate = Fate::invalid;
  } catch (const std::exception& error) {
    if (begun && !formed) throw;  // the vendor's own
    fate = Fate::no_resources;
    session.warn(std::string{call.routine} + " was not checked: " + error.what());
  }
  if (!formed) form();
  session.count(fate.value_or(fate_of(verdict.status())), flops_of(call));
  if (verdict.faulty()) session.report({label, verdict}, "cpu");
}

void count_invalid(const HostCall& call) { Session::get().count(Fate::invalid, flops_of(call)); }

const HostCall& call_in_hand() { return *checked_call; }

}  // namespace checkmat::detail::preload
