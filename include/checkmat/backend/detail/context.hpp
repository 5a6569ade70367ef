#pragma once

#include <memory>
#include <string>
#include <utility>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/core/error.hpp>

namespace checkmat::detail {

/// What Cpu and Cuda have in common. A context is a handle: its copies, and the plans made from it, share one
/// set of settings and keep it alive. Use a context and its plans from one thread at a time.
template <detail::Runtime R>
class Context {
 public:
  using Runtime = R;
  using Space = typename R::Space;

  /// "cpu" or "cuda:N".
  [[nodiscard]] const std::string& name() const { return state_->settings.name; }

  /// The GPU's model, or the number of CPU threads.
  [[nodiscard]] const std::string& description() const { return state_->settings.description; }

  /// The GPU's UUID, or "cpu".
  [[nodiscard]] const std::string& uuid() const { return state_->settings.uuid; }

  /// Waits for all work enqueued on this context.
  void synchronize() const { state_->synchronize(); }

  /// Checking is on by default. With it off, every status is `unchecked`.
  void set_checking(bool on) { state_->settings.checking = on; }

  /// How often a product, or one check interval of a solve, is done again before it is `failed`: 0 to 100,
  /// and 3 by default.
  void set_max_retries(int retries) {
    if (retries < 0 || retries > 100)
      throw InvalidArgument{"retries", std::to_string(retries) + " is not in 0 to 100"};
    state_->settings.max_retries = retries;
  }

  /// Sets the handler that hears of each fault. An empty one removes it.
  void on_event(EventHandler handler) { state_->settings.on_event = std::move(handler); }

  /// Lets an injector strike every operation; nullptr detaches it. While one is attached, the asynchronous
  /// forms block and cannot be captured in a graph.
  void set_injector(std::shared_ptr<Injector> injector) { state_->settings.injector = std::move(injector); }

 protected:
  explicit Context(std::shared_ptr<R> runtime) : state_{std::move(runtime)} {}
  [[nodiscard]] const R& runtime() const { return *state_; }

 private:
  friend struct Access;

  std::shared_ptr<R> state_;
};

}  // namespace checkmat::detail
