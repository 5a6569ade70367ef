#include "preload/session.hpp"

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/core/detail/default_rounding.hpp>

#include "preload/output.hpp"

namespace checkmat::detail::preload {
namespace {

constexpr Size faults_told_aloud = 10;
constexpr Size warnings_told = 3;

std::atomic<Session*> living_session;

Options options_or_exit() {
  try {
    Options options = Options::of(environ);
    require_writable_log(options);
    return options;
  } catch (const std::exception& error) {
    say(error.what());
    std::fflush(nullptr);
    std::_Exit(2);  // other threads may still use what exit() would destroy
  }
}

/// The library has an unwinder of its own, which sets itself up only when it starts a walk. Until then it
/// aborts on an exception that the vendor throws, with the program's unwinder, through our frames.
void prepare_unwinder() {
  _Unwind_Backtrace([](_Unwind_Context* /*frame*/, void* /*data*/) { return _URC_END_OF_STACK; }, nullptr);
}

/// This runs after the program's own handlers and destructors, which may multiply too.
[[gnu::destructor]] void summarise_at_exit() {
  if (Session* const session = living_session) session->summarise();
}

}  // namespace

Session& Session::get() {
  if (Session* const session = living_session.load(std::memory_order_acquire)) return *session;
  // The child of a fork starts afresh in the same place, and does not count its parent's calls again.
  static Session* const first = [] {
    const DefaultRounding rounding;
    prepare_unwinder();
    living_session = new Session{options_or_exit()};
    pthread_atfork(nullptr, nullptr, [] {
      Session* const session = living_session;
      Options options = std::move(session->options_);
      new (session) Session{std::move(options)};
    });
    return living_session.load();
  }();
  return *first;
}

/// Pseudo-random, since every nth product would be the same layer of a model each time.
bool Session::happens(double chance, std::uint64_t stream, std::uint64_t turn) const {
  const std::uint64_t bits = scramble(scramble(options_.seed + stream) + scramble(turn + 1));
  return static_cast<double>(bits >> 11) * 0x1p-53 < chance;
}

std::optional<Fate> Session::exempts(const ProductLabel& product) {
  const auto side = static_cast<double>(options_.min_size);
  if (product.flops() < 2 * side * side * side) return Fate::too_small;
  if (options_.sample < 1 && !happens(options_.sample, 0, samples_++)) return Fate::not_sampled;
  return std::nullopt;
}

std::shared_ptr<Injector> Session::draw_faults() {
  if (!options_.inject) return nullptr;
  const std::uint64_t turn = rehearsals_++;
  if (!happens(options_.inject_rate, 0x9E3779B97F4A7C15ULL, turn)) return nullptr;
  FaultOptions plan = *options_.inject;
  plan.seed = scramble(options_.seed) + turn;
  return std::make_shared<Injector>(plan);
}

void Session::count_faults(const std::shared_ptr<Injector>& injector) {
  if (injector) injected_ += injector->faults_injected();
}

void Session::count(Fate fate, double flops) {
  SharedWorkload& work = by_fate_.at(static_cast<std::size_t>(fate));
  work.calls.fetch_add(1, std::memory_order_relaxed);
  work.flops.fetch_add(flops, std::memory_order_relaxed);
}

void Session::report(const GemmLedger::Finding& finding, const std::string& device) {
  const bool fatal = finding.verdict.failed && options_.aborts;
  const Size told = faults_told_++;
  write_fault(options_, finding, device, fatal || told < faults_told_aloud);
  if (!fatal) {
    if (told == faults_told_aloud) say("further faults are only counted, and logged if there is a log");
    return;
  }
  summarise();
  say("aborting, since that result must not be used; CHECKMAT_PRELOAD_ON_FAILED=continue would go on");
  std::abort();
}

void Session::warn(const std::string& message) {
  if (warnings_++ < warnings_told) write_warning(options_, message);
}

void Session::summarise() {
  if (summarised_.test_and_set()) return;
  const DefaultRounding rounding;
  Totals totals{.faults_injected = injected_};
  for (std::size_t k = 0; k < by_fate_.size(); ++k)
    totals.by_fate.at(k) = {by_fate_.at(k).calls, by_fate_.at(k).flops};
  if (const auto add = elsewhere_.load()) add(totals);
  if (totals.sum().calls > 0) write_summary(options_, totals);
}

}  // namespace checkmat::detail::preload
