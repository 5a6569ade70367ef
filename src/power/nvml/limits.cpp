#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include <unistd.h>

#include <checkmat/power/nvml_limits.hpp>

#include "library.hpp"
#include "limit_journal.hpp"
#include "power/ranges.hpp"

namespace checkmat {

class NvmlLimits::State {
 public:
  State(std::shared_ptr<const detail::NvmlLibrary> library, const std::filesystem::path& journal)
      : library_{std::move(library)}, journal_{journal} {
    restore();
    Living& all = living();
    const std::scoped_lock lock{all.mutex};
    all.states.insert(this);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    Living& all = living();
    const std::scoped_lock lock{all.mutex};
    all.states.erase(this);
    restore_quietly();
  }

  PowerDevice manage(const std::string& uuid, double throughput) {
    if (uuid.empty() || uuid == "end" || uuid.find_first_of(" \t\r\n#%") != std::string::npos)
      throw InvalidArgument{"uuid", "'" + uuid + "' is not a UUID"};
    require_owner();
    const std::scoped_lock lock{mutex_};
    const detail::LimitJournal::Limits before = journal_.limits();
    detail::LimitJournal::Limits kept = before;
    const unsigned present_mw = library_->limit_mw(uuid);
    Range range{.present_mw = present_mw, .most_mw = kept.try_emplace(uuid, present_mw).first->second};
    unsigned board_most_mw = 0;
    library_->call("nvmlDeviceGetPowerManagementLimitConstraints", uuid, library_->device(uuid),
                   &range.least_mw, &board_most_mw);
    range.least_mw = std::min(range.least_mw, range.most_mw);
    PowerDevice device = described(uuid, range, throughput);

    journal_.write(std::move(kept));
    try {
      set(uuid, present_mw);
    } catch (const NvmlError&) {
      journal_.write(before);  // nothing has changed
      throw;
    }
    managed_[uuid] = range;
    return device;
  }

  void apply(const Decision& decision) {
    require_owner();
    const std::scoped_lock lock{mutex_};
    for (const bool lowering : {true, false}) {
      std::exception_ptr refusal;
      for (const DeviceDecision& device : decision.devices) {
        try {
          adjust(device, lowering);
        } catch (const NvmlError& error) {
          if (!refusal && error.cause() != NvmlError::Cause::no_device) refusal = std::current_exception();
        }
      }
      if (refusal) std::rethrow_exception(refusal);
    }
  }

  std::optional<double> limit_w(const std::string& uuid) {
    const std::scoped_lock lock{mutex_};
    const auto found = managed_.find(uuid);
    if (found == managed_.end()) return {};
    try {
      found->second.present_mw = library_->limit_mw(uuid);
    } catch (const NvmlError&) {
      return {};
    }
    return found->second.present_mw / 1e3;
  }

  /// Every GPU, or only this one.
  void restore(const std::optional<std::string>& only = {}) {
    require_owner();
    const std::scoped_lock lock{mutex_};
    std::exception_ptr refusal;
    detail::LimitJournal::Limits left = journal_.limits();
    for (const auto& [uuid, limit_mw] : journal_.limits()) {
      if (only && uuid != *only) continue;
      managed_.erase(uuid);
      try {
        if (!has_limit(uuid, limit_mw)) set(uuid, limit_mw);
        left.erase(uuid);
      } catch (const NvmlError& error) {
        if (!refusal && error.cause() != NvmlError::Cause::no_device) refusal = std::current_exception();
      }
    }
    journal_.write(std::move(left));
    if (refusal) std::rethrow_exception(refusal);
  }

  std::vector<std::string> unrestored() {
    const std::scoped_lock lock{mutex_};
    std::vector<std::string> uuids;
    for (const auto& [uuid, limit_mw] : journal_.limits()) {
      if (!managed_.contains(uuid)) uuids.push_back(uuid);
    }
    return uuids;
  }

 private:
  struct Range {
    unsigned present_mw = 0;
    unsigned least_mw = 0;
    unsigned most_mw = 0;  ///< the limit that the GPU had: an operator's is never exceeded
  };

  struct Living {
    std::mutex mutex;
    std::set<State*> states;
  };

  /// std::exit destroys no local object, so a handler restores for them. The list outlives every static one.
  static Living& living() {
    static Living* const all = [] {
      auto* list = new Living;
      std::atexit([] {
        const std::scoped_lock lock{living().mutex};
        for (State* state : living().states) state->restore_quietly();
      });
      return list;
    }();
    return *all;
  }

  /// Power is guessed to follow the limit, and speed the cube root of the power above idle.
  static PowerDevice described(const std::string& uuid, const Range& range, double throughput) {
    const double least_w = range.least_mw / 1e3;
    const double most_w = range.most_mw / 1e3;
    PowerDevice device{.id = uuid, .idle_w = std::min(detail::idle_share_of_limit * most_w, 0.75 * least_w)};
    const int steps = range.least_mw < range.most_mw ? 7 : 0;
    for (int k = steps; k >= 0; --k) {
      const double limit_w = std::round(1e3 * std::lerp(most_w, least_w, k / 7.0)) / 1e3;
      const double speed = std::cbrt((limit_w - device.idle_w) / (most_w - device.idle_w));
      device.states.push_back({limit_w, throughput * speed, limit_w});
    }
    detail::require_valid(device);
    return device;
  }

  /// The parent would not know of the change, and might have restored its limits already.
  void require_owner() const {
    if (getpid() != owner_) throw InvalidArgument{"NvmlLimits", "belongs to the process that made it"};
  }

  void set(const std::string& uuid, unsigned limit_mw) const {
    library_->call("nvmlDeviceSetPowerManagementLimit", uuid, library_->device(uuid), limit_mw);
  }

  /// After a reboot the limit is back by itself, and then no privilege is needed.
  [[nodiscard]] bool has_limit(const std::string& uuid, unsigned limit_mw) const {
    try {
      return library_->limit_mw(uuid) == limit_mw;
    } catch (const NvmlError&) {
      return false;
    }
  }

  void adjust(const DeviceDecision& device, bool lowering) {
    const auto found = managed_.find(device.id);
    if (found == managed_.end() || !(device.limit_w > 0)) return;
    Range& range = found->second;
    const auto wanted_mw = static_cast<unsigned>(
        std::clamp<double>(std::round(device.limit_w * 1e3), range.least_mw, range.most_mw));
    if (wanted_mw == range.present_mw || (wanted_mw < range.present_mw) != lowering) return;
    set(device.id, wanted_mw);
    range.present_mw = wanted_mw;
  }

  void restore_quietly() noexcept {
    if (getpid() != owner_) return;  // a forked child's exit is not the governor's
    try {
      restore();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the journal keeps what is left, for the next start
    }
  }

  std::shared_ptr<const detail::NvmlLibrary> library_;
  pid_t owner_ = getpid();
  std::mutex mutex_;
  detail::LimitJournal journal_;
  std::map<std::string, Range> managed_;
};

NvmlLimits::NvmlLimits(const Nvml& nvml, const std::filesystem::path& journal)
    : state_{std::make_unique<State>(nvml.library_, journal)} {}

NvmlLimits::~NvmlLimits() = default;

PowerDevice NvmlLimits::manage(const std::string& uuid, double throughput) {
  return state_->manage(uuid, throughput);
}

void NvmlLimits::apply(const Decision& decision) { state_->apply(decision); }

std::optional<double> NvmlLimits::limit_w(const std::string& id) { return state_->limit_w(id); }

void NvmlLimits::release(const std::string& id) { state_->restore(id); }

void NvmlLimits::restore() { state_->restore(); }

std::vector<std::string> NvmlLimits::unrestored() const { return state_->unrestored(); }

}  // namespace checkmat
