#pragma once

#include <concepts>
#include <memory>
#include <vector>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/check/detail/strike_draw.hpp>

namespace checkmat::detail {

/// Carries the strikes of a context's injector to one operation, and back. With no injector it does nothing.
template <Backend B>
class Rehearsal {
 public:
  /// `targets()` lists what the operation offers; it is called only if an injector is attached.
  Strikes begin(const B& context, bool stepped, std::invocable auto&& targets) {
    injector_ = Access::state(context)->settings.injector;
    if (!injector_) return {};
    drawn_ = StrikeDraw::draw(*injector_, targets(), stepped);
    if (buffer_.size() != std::ssize(drawn_)) buffer_ = allocate<Strike>(context, std::ssize(drawn_));
    checkmat::copy(context, drawn_, buffer_);
    return {.list = buffer_.data(), .count = static_cast<int>(drawn_.size())};
  }

  /// Waits for the operation, if it was struck, and tells the injector what fired.
  void end(const B& context) {
    if (!injector_) return;
    checkmat::copy(context, buffer_, drawn_);
    StrikeDraw::credit(*injector_, drawn_);
    injector_.reset();
  }

  /// Runs the operation, and then end(), also if it throws.
  void around(const B& context, std::invocable auto&& operation) {
    try {
      operation();
    } catch (const DeviceError&) {
      throw;  // the strikes are out of reach
    } catch (...) {
      end(context);
      throw;
    }
    end(context);
  }

 private:
  std::shared_ptr<Injector> injector_;
  std::vector<Strike> drawn_;
  Buffer<Strike, typename B::Space> buffer_;
};

}  // namespace checkmat::detail
