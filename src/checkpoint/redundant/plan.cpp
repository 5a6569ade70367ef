// The control flow of RB-TMR: run, vote, commit, and on a fault roll back. docs/redundancy.md has the method.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include <checkmat/core/error.hpp>

#include "checkpoint/redundant/committer.hpp"
#include "checkpoint/redundant/rehearsal.hpp"

namespace checkmat::detail {
namespace {

constexpr std::size_t replica_count = 3;

/// Two replicas that agree in every output. The first is committed.
struct Majority {
  std::size_t winner;
  std::size_t witness;
};

/// What went wrong in a round.
struct Setback {
  Site site;
  Dispute dispute;
  std::string what;
  std::string advice{};  ///< for the report, if it keeps happening
  bool final = false;    ///< there is no state left to start again from
};

class SeatedPlan final : public RedundantPlan {
 public:
  SeatedPlan(Seats seats, const RedundantOptions& options)
      : seats_{std::move(seats)},
        always_three_{options.always_three},
        replicas_{Replica{0, seats_}, Replica{1, seats_}, Replica{2, seats_}},
        spread_{std::ranges::any_of(replicas_, &Replica::away)},
        voter_{home(), options},
        committer_{home(), voter_} {}

  RedundantReport run(const ReplicaCall& call, ErasedArguments arguments) override {
    if (call_ != nullptr) throw InvalidArgument{"callable", "this Redundant is already running one"};
    validate_arguments(arguments, home());
    call_ = &call;
    arguments_ = arguments;
    report_ = {};
    try {
      home().settings().checking ? run_rounds() : run_unchecked();
    } catch (...) {
      call_ = nullptr;
      drain();
      throw;
    }
    call_ = nullptr;
    return report_;
  }

  [[nodiscard]] std::size_t workspace_bytes() const override {
    std::size_t bytes = voter_.workspace_bytes() + committer_.workspace_bytes();
    for (const Replica& replica : replicas_) bytes += replica.workspace_bytes();
    return bytes;
  }

 private:
  [[nodiscard]] Seat& home() const { return *seats_.front(); }

  /// The caller's arguments are the checkpoint: a round that fails leaves them as they were.
  void run_rounds() {
    committer_.begin(arguments_);
    rehearsal_.begin(arguments_, replicas_, always_three_ ? 3 : 2);
    if (spread_) home().synchronize();  // other streams are about to read what this one wrote
    while (const std::optional<Setback> setback = run_round()) {
      const bool last = setback->final || report_.rollbacks >= home().settings().max_retries;
      const std::string message = setback->what + place_of(setback->dispute);
      announce(setback->site, last ? Action::gave_up : Action::rolled_back, setback->dispute, home(),
               message);
      if (last) {
        report_.status = Status::failed;
        report_.message = message + setback->advice;
        return;
      }
      ++report_.rollbacks;
    }
    report_.status = report_.faults_detected == 0 ? Status::clean : Status::corrected;
  }

  std::optional<Setback> run_round() {
    voter_.begin(arguments_);
    run_replicas(0, always_three_ ? 3 : 2);
    const std::optional<Dispute> first_two = dispute_between(0, 1);
    if (!first_two && independent(0, 1)) {
      if (always_three_) outvote(2, dispute_between(0, 2));
      return commit({0, 1});
    }
    if (!always_three_) run_replicas(2, 3);
    const std::optional<Dispute> outer_two = dispute_between(0, 2);
    if (!outer_two && independent(0, 2)) {
      outvote(1, first_two);
      return commit({0, 2});
    }
    const std::optional<Dispute> last_two = dispute_between(1, 2);
    if (!last_two && independent(1, 2)) {
      outvote(0, first_two ? first_two : outer_two);
      return commit({1, 2});
    }
    if (first_two && outer_two && last_two) return no_majority(*first_two);
    return Setback{
        Site::compute, first_two.value_or(outer_two.value_or(last_two.value_or(Dispute{}))),
        "the replicas of two contexts disagree",
        ". One of the devices is faulty, or they do not compute the same bits: a third context can "
        "outvote it, and rtol and atol allow for rounding"};
  }

  /// All are enqueued before any is waited for, so those on different contexts overlap.
  void run_replicas(std::size_t begin, std::size_t end) {
    for (std::size_t r = begin; r < end; ++r) {
      replicas_[r].start(*call_, arguments_);
      ++report_.replicas_run;
    }
    for (std::size_t r = begin; r < end; ++r) {
      rehearsal_.strike(r, replicas_[r].seat(), replicas_[r].addresses());
      replicas_[r].gather(arguments_);
    }
  }

  std::optional<Dispute> dispute_between(std::size_t a, std::size_t b) {
    return voter_.compare(replicas_[a].results(), replicas_[b].results(), Voter::By::rule);
  }

  /// A bad device repeats its error, so where there is another it may not outvote that one alone.
  [[nodiscard]] bool independent(std::size_t a, std::size_t b) const {
    return !spread_ || !replicas_[a].sits_with(replicas_[b]);
  }

  void outvote(std::size_t loser, const std::optional<Dispute>& dispute) {
    if (!dispute) return;
    announce(Site::compute, Action::outvoted, *dispute, replicas_[loser].seat(),
             "replica " + std::to_string(loser + 1) + " of 3 was outvoted" + place_of(*dispute));
  }

  Setback no_majority(const Dispute& dispute) {
    if (never_written(dispute)) {
      throw InvalidArgument{argument_name(arguments_, dispute.argument),
                            "no replica wrote all of element " + std::to_string(dispute.element) +
                                ": the callable must write every element of an out(), on its context's "
                                "stream, and inout() keeps the old contents"};
    }
    return {
        Site::compute, dispute, "no two replicas agree",
        ". The hardware is faulty, or the callable is not deterministic: floating-point atomics need rtol or "
        "atol, an out() must not be read, and all state that it changes must be an inout()"};
  }

  /// Whether, in each byte of the element where the replicas differ, each still holds its own fill.
  bool never_written(const Dispute& dispute) {
    const ErasedArgument& argument = arguments_[dispute.argument];
    if (argument.role != ArgumentRole::out || dispute.element < 0) return false;
    std::array<std::vector<std::byte>, replica_count> held;
    for (std::size_t r = 0; r < replica_count; ++r) held[r] = voter_.fetch(replicas_[r].results(), dispute);
    std::byte unwritten{0};
    for (std::size_t k = 0; k < held[0].size(); ++k) {
      const std::byte counted = argument.value_bits != nullptr ? argument.value_bits[k] : std::byte{0xFF};
      if (((held[0][k] ^ held[1][k]) & counted) == std::byte{0}) continue;
      for (std::size_t r = 0; r < replica_count; ++r) {
        if (((held[r][k] ^ std::byte{replica_fill(static_cast<int>(r))}) & counted) != std::byte{0})
          return false;
      }
      unwritten |= counted;
    }
    return unwritten != std::byte{0};
  }

  std::optional<Setback> commit(Majority majority) {
    if (const auto dispute = committer_.save())
      return Setback{Site::snapshot, *dispute, "the copy of the old outputs differs from them"};
    const ArgumentAddresses& result = replicas_[majority.winner].results();
    committer_.write(result);
    rehearsal_.strike(ReplicaRehearsal::committed, home(), committer_.callers());
    const auto dispute = committer_.verify(result, replicas_[majority.witness].results());
    if (!dispute) return std::nullopt;
    Setback setback{Site::output, *dispute, "the committed result differs from the majority"};
    setback.final = !committer_.restore(home().settings().max_retries);
    if (setback.final)
      setback.advice = ". The old contents could not be put back either, so the outputs are lost";
    return setback;
  }

  void run_unchecked() {
    Replica& only = replicas_[0];
    rehearsal_.begin(arguments_, {&only, 1}, 1);
    only.start(*call_, arguments_, true);
    report_.replicas_run = 1;
    rehearsal_.strike(0, home(), only.addresses());
    rehearsal_.strike(ReplicaRehearsal::committed, home(), only.addresses());
    for (std::size_t k = 0; k < arguments_.size(); ++k) {
      const ErasedArgument& argument = arguments_[k];
      if (argument.foreign && argument.is_output())
        home().copy(argument.data, only.addresses()[k], argument.bytes());
    }
    home().synchronize();
  }

  [[nodiscard]] std::string place_of(const Dispute& dispute) const {
    const std::string name = argument_name(arguments_, dispute.argument);
    if (dispute.element < 0) return ", by a comparison of " + name + " that itself went wrong";
    return ", first at element " + std::to_string(dispute.element) + " of " + name;
  }

  /// Only while the caller's outputs hold their old contents, since a handler may throw.
  void announce(Site site, Action action, const Dispute& dispute, const Seat& seat,
                const std::string& message) {
    ++report_.faults_detected;
    const EventHandler handler = home().settings().on_event;
    if (!handler) return;
    handler({.operation = "redundant",
             .site = site,
             .action = action,
             .persistent = report_.rollbacks > 0,
             .row = dispute.element,
             .gap = dispute.gap,
             .threshold = dispute.threshold,
             .uuid = seat.settings().uuid,
             .message = message});
  }

  /// After an exception no work may be left that reads the caller's memory.
  void drain() {
    for (const std::unique_ptr<Seat>& seat : seats_) {
      try {
        seat->synchronize();
      } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the first exception is the cause
      }
    }
  }

  Seats seats_;
  bool always_three_;
  std::array<Replica, replica_count> replicas_;
  bool spread_;  ///< over more than one context
  Voter voter_;
  Committer committer_;
  ReplicaRehearsal rehearsal_;

  const ReplicaCall* call_ = nullptr;  ///< while one runs
  ErasedArguments arguments_;
  RedundantReport report_;
};

}  // namespace

std::unique_ptr<RedundantPlan> make_seated_plan(Seats seats, const RedundantOptions& options) {
  if (seats.empty() || seats.size() > replica_count)
    throw InvalidArgument{"contexts",
                          "there are " + std::to_string(seats.size()) + ", and 1 to 3 are needed"};
  validate_options(options);
  return std::make_unique<SeatedPlan>(std::move(seats), options);
}

}  // namespace checkmat::detail
