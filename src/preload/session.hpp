#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <pthread.h>

#include "gemm/ledger.hpp"
#include "preload/fate.hpp"
#include "preload/options.hpp"

namespace checkmat::detail::preload {

/// Marks the thread as being inside an interposed call. Those that the vendor then makes are part of it.
/// A request to cancel the thread waits meanwhile, since a check cannot be left half-way.
class Inside {
 public:
  Inside() {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
    inside() = true;
  }

  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;

  ~Inside() {
    inside() = false;
    pthread_setcancelstate(cancel_state_, nullptr);
  }

  [[nodiscard]] static bool already() { return inside(); }

 private:
  static bool& inside() {
    static thread_local bool flag = false;
    return flag;
  }

  int cancel_state_ = PTHREAD_CANCEL_ENABLE;
};

/// The options and the counts of one process, for all its threads. It is made by the first product, so a
/// process without one pays for nothing, and is never destroyed, so a product may come at any time.
class Session {
 public:
  /// Ends the process with status 2 if the environment is wrong.
  [[nodiscard]] static Session& get();

  [[nodiscard]] const Options& options() const { return options_; }

  /// Why the options leave this product unchecked, if they do.
  [[nodiscard]] std::optional<Fate> exempts(const ProductLabel& product);

  /// The faults for one product, if it is to be struck.
  [[nodiscard]] std::shared_ptr<Injector> draw_faults();
  void count_faults(const std::shared_ptr<Injector>& injector);

  void count(Fate fate, double flops);

  /// Tells of a fault. That of a failed product ends the process, if the options say so.
  void report(const GemmLedger::Finding& finding, const std::string& device);

  /// Tells of the first few troubles.
  void warn(const std::string& message);

  /// Names a function that adds the calls that were counted elsewhere.
  void also_count(void (*add)(Totals&)) { elsewhere_ = add; }

  /// Writes the summary, unless there was no call or it has been written.
  void summarise();

 private:
  struct SharedWorkload {
    std::atomic<Size> calls;
    std::atomic<double> flops;
  };

  explicit Session(Options options) : options_{std::move(options)} {}
  [[nodiscard]] bool happens(double chance, std::uint64_t stream, std::uint64_t turn) const;

  Options options_;
  std::array<SharedWorkload, fate_names.size()> by_fate_{};
  std::atomic<Size> injected_;
  std::atomic<std::uint64_t> samples_;
  std::atomic<std::uint64_t> rehearsals_;
  std::atomic<Size> faults_told_;
  std::atomic<Size> warnings_;
  std::atomic<void (*)(Totals&)> elsewhere_;
  std::atomic_flag summarised_;
};

}  // namespace checkmat::detail::preload
