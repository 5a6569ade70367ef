// A call of a device group: who takes part, the rounds, and the report.

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <omp.h>

#include "distributed/group/conveyor.hpp"
#include "gemm/problem.hpp"

namespace checkmat::detail::group {
namespace {

/// Lets a CPU member's checks start threads from within the group's team, for one scope. Inside the caller's
/// own parallel region, the caller's limit stands.
class NestedTeams {
 public:
  NestedTeams() {
    if (omp_in_parallel() == 0 && levels_ == 1) omp_set_max_active_levels(2);
  }

  NestedTeams(const NestedTeams&) = delete;
  NestedTeams& operator=(const NestedTeams&) = delete;

  ~NestedTeams() {
    if (omp_get_max_active_levels() != levels_) omp_set_max_active_levels(levels_);
  }

 private:
  int levels_ = omp_get_max_active_levels();
};

/// A thread for each member and, for large blocks, others that only run their tasks.
int team_size(std::size_t members, const Demand& demand) {
  constexpr int most_threads = 16;  // copies are bound by memory
  const bool has_tasks = std::max({demand.a, demand.b, demand.c}) >= 2 * task_bytes;
  return std::max(static_cast<int>(members), has_tasks ? std::min(omp_get_max_threads(), most_threads) : 1);
}

/// Deals the panels out and drives the members. Returns those that retired members left.
std::vector<Size> run_round(const std::vector<Member*>& crew, const Tiling& tiling,
                            const std::vector<Size>& panels, GroupSchedule schedule) {
  std::vector<double> shares(crew.size());
  std::ranges::transform(crew, shares.begin(), &Member::share);
  Queues queues{panels, shares, schedule};
  const NestedTeams nested;
  // No member waits for another, so a smaller team than was asked for takes them in turn.
#pragma omp parallel for schedule(static, 1) \
    num_threads(team_size(crew.size(), tiling.demand())) default(none) shared(crew, tiling, queues)
  for (std::size_t k = 0; k < crew.size(); ++k) drive(*crew[k], tiling, queues, k);
  return queues.left_over();
}

/// Whether a member can take part in a product. Throws InvalidArgument for a stream that is being captured.
bool enlist(Member& member, const GemmCall& call) {
  if (member.retirement) return false;
  bool begun = false;
  try {
    member.port->begin();
    begun = true;
    // An empty product, which the plan refuses if the device lacks the precision.
    const GemmCall probe{call.storage, 1, {}, {}, 0, {}, call.options};
    static_cast<void>(member.room.plan(*member.port).multiply(probe));
    return true;
  } catch (const InvalidArgument& refusal) {
    if (!begun) throw;
    member.log.refusal = refusal.what();
  } catch (...) {
    member.retire_for(std::current_exception());
  }
  return false;
}

class Group final : public Core {
 public:
  explicit Group(const GroupOptions& options) : options_{options} {
    if (options.panel.value_or(1) < 1) throw InvalidArgument{"panel", "must be at least 1"};
  }

  std::size_t add(std::shared_ptr<Port> port, const GroupMemberOptions& options) override {
    const double share = options.share.value_or(port->is_gpu() ? 1 : 1.0 / 32);
    if (const bool fits = share > 0 && share <= 1e9; !fits)
      throw InvalidArgument{"share", "must be above 0 and at most 1e9"};
    const Size bytes =
        options.max_workspace_bytes ? *options.max_workspace_bytes : port->default_memory_bytes();
    if (bytes < least_memory_bytes) {
      throw InvalidArgument{"max_workspace_bytes",
                            std::to_string(bytes) + " is less than " + std::to_string(least_memory_bytes)};
    }
    for (std::size_t k = 0; k < members_.size(); ++k) {
      if (&members_[k].port->settings() != &port->settings()) continue;
      throw InvalidArgument{"context", "is member " + std::to_string(k) + " already; make another context"};
    }
    members_.push_back({.port = std::move(port), .share = share, .max_workspace_bytes = bytes});
    return members_.size() - 1;
  }

  void reinstate(std::size_t member) override {
    if (member >= members_.size()) {
      throw InvalidArgument{
          "member", "is " + std::to_string(member) + ", in a group of " + std::to_string(members_.size())};
    }
    members_[member].retirement.reset();
  }

  GroupReport multiply(const GemmCall& call) override {
    const Problem problem = validated(call);
    std::vector<Member*> crew = muster(call);
    if (crew.empty()) return conclude(Status::failed);
    if (problem.m == 0 || problem.n == 0 || problem.batches == 0) {
      const auto checks = [](Member* member) { return member->port->settings().checking; };
      return conclude(std::ranges::all_of(crew, checks) ? Status::clean : Status::unchecked);
    }

    const Size max_workspace_bytes =
        std::ranges::min(crew, {}, &Member::max_workspace_bytes)->max_workspace_bytes;
    const Tiling tiling{call, options_.panel, std::ssize(crew), max_workspace_bytes};
    std::vector<Size> panels(static_cast<std::size_t>(tiling.panels()));
    std::iota(panels.begin(), panels.end(), Size{0});
    while (!panels.empty() && !crew.empty()) {
      panels = run_round(crew, tiling, panels, options_.schedule);
      std::erase_if(crew, [](const Member* member) { return member->retirement.has_value(); });
    }
    // A panel that an exception dropped on its way to or from a queue must not pass for done.
    Size done = 0;
    for (const Member& member : members_) done += member.log.panels;
    return conclude(done == tiling.panels() ? Status::clean : Status::failed);
  }

 private:
  /// The members that take part. There are none only if some are retired.
  std::vector<Member*> muster(const GemmCall& call) {
    if (members_.empty()) throw InvalidArgument{"group", "has no members"};
    require_own_injectors();
    std::vector<Member*> crew;
    for (Member& member : members_) {
      member.log = {};
      if (enlist(member, call)) crew.push_back(&member);
    }
    const auto refuses = [](const Member& member) { return !member.log.refusal.empty(); };
    if (std::ranges::all_of(members_, refuses)) {
      throw InvalidArgument{"precision", std::string{to_string(validated(call).precision)} +
                                             " is not available on any member of the group"};
    }
    return crew;
  }

  void require_own_injectors() const {
    std::vector<const Injector*> seen;
    for (const Member& member : members_) {
      const Injector* const injector = member.port->settings().injector.get();
      if (injector == nullptr || member.retirement) continue;
      if (std::ranges::count(seen, injector) > 0)
        throw InvalidArgument{"injector", "is attached to two members, and serves one thread at a time"};
      seen.push_back(injector);
    }
  }

  /// Merges the logs with the status of the call as a whole, and then announces their events.
  GroupReport conclude(Status status) {
    GroupReport report{.status = status};
    std::vector<std::pair<const Settings*, Event>> events;
    for (Member& member : members_) {
      Log& log = member.log;
      const Settings& settings = member.port->settings();
      report.faults_detected += std::ssize(log.events);
      report.suspicions_cleared += log.suspicions_cleared;
      if (log.unchecked && report.ok()) report.status = Status::unchecked;
      report.members.push_back({settings.name, log.panels, std::ssize(log.events),
                                member.retirement.has_value(), member.retirement.value_or(log.refusal)});
      if (log.retired_by_last_event) {
        log.events.back().action = report.ok() ? Action::replayed : Action::gave_up;
        log.events.back().message += "; the member is retired";
      }
      for (Event& event : log.events) events.emplace_back(&settings, std::move(event));
      if (member.retirement) member.room = {};
    }
    if (report.status == Status::clean && report.faults_detected > 0) report.status = Status::corrected;
    for (const auto& [settings, event] : events) {
      if (settings->on_event) settings->on_event(event);
    }
    return report;
  }

  GroupOptions options_;
  std::vector<Member> members_;
};

}  // namespace

std::unique_ptr<Core> make_core(const GroupOptions& options) { return std::make_unique<Group>(options); }

}  // namespace checkmat::detail::group
