#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <vector>

#include <checkmat/backend/transfer.hpp>

#include "cholesky/targets.hpp"

namespace checkmat::detail {

/// Carries the strikes of a context's injector through one factorisation or solve. Memory is struck from the
/// host, at its moment; fronts are struck by their kernels. With no injector it does nothing.
template <Backend B>
class CholeskyRehearsal {
 public:
  /// One that strikes nothing.
  explicit CholeskyRehearsal(const B& context) : context_{&context} {}

  CholeskyRehearsal(const B& context, const Structure& structure, std::invocable auto&& targets)
      : context_{&context}, injector_{Access::state(context)->settings.injector} {
    if (!injector_) return;
    for (const Strike& strike : StrikeDraw::draw(*injector_, targets(), false)) {
      if (strike.hook == Hook::memory) {
        in_memory_.push_back(strike);
      } else {
        in_fronts_.push_back(locate(structure, strike));
      }
    }
    buffer_ = allocate<FrontStrike>(context, std::ssize(in_fronts_));
  }

  CholeskyRehearsal(const CholeskyRehearsal&) = delete;
  CholeskyRehearsal(CholeskyRehearsal&&) = delete;
  CholeskyRehearsal& operator=(const CholeskyRehearsal&) = delete;
  CholeskyRehearsal& operator=(CholeskyRehearsal&&) = delete;

  ~CholeskyRehearsal() {
    if (!injector_) return;
    StrikeDraw::credit(*injector_, in_memory_);
    for (const FrontStrike& fault : in_fronts_) StrikeDraw::credit(*injector_, {&fault.strike, 1});
  }

  /// Strikes the memory whose moment has come, unless it was struck before and the fault is transient.
  void at(Size moment) {
    auto& runtime = *Access::state(*context_);
    for (Strike& strike : in_memory_) {
      if (strike.step != moment || (strike.armed && !strike.persistent)) continue;
      std::byte* const address = strike.address + strike.first * strike.element_bytes;
      std::vector<std::byte> bytes(static_cast<std::size_t>((strike.span + 1) * strike.element_bytes));
      runtime.download(bytes.data(), address, bytes.size());
      Strike local = strike;
      local.address = bytes.data();
      local.first = 0;
      local.corrupt_memory();
      runtime.upload(address, bytes.data(), bytes.size());
      strike.armed = true;
      strike.fired = local.fired;
      strike.stuck_high = local.stuck_high;
    }
  }

  /// Where a run of the stages [first, end) must pause, so that waiting updates can be struck.
  [[nodiscard]] Index pause(Index first, Index end) const {
    for (const Strike& strike : in_memory_) {
      if (strike.step >= first) end = std::min(end, static_cast<Index>(strike.step) + 1);
    }
    return end;
  }

  /// Calls work(strikes) with those that are still to strike a front.
  auto with_front_strikes(std::invocable<FrontStrikes> auto&& work) {
    bool any = false;
    for (FrontStrike& fault : in_fronts_) {
      fault.strike.armed = fault.strike.persistent || fault.strike.fired == 0;
      any = any || fault.strike.armed;
    }
    if (!any) return work(FrontStrikes{});
    checkmat::copy(*context_, in_fronts_, buffer_);
    const auto result = work(FrontStrikes{buffer_.data(), static_cast<int>(in_fronts_.size())});
    checkmat::copy(*context_, buffer_, in_fronts_);
    return result;
  }

 private:
  const B* context_;
  std::shared_ptr<Injector> injector_;
  std::vector<Strike> in_memory_;  ///< here `armed` says that one has had its moment
  std::vector<FrontStrike> in_fronts_;
  Buffer<FrontStrike, typename B::Space> buffer_;
};

}  // namespace checkmat::detail
