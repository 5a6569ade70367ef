// One member's work. In each tick five consecutive stages run side by side, each on another step:
//
//   pack      tasks        the caller's blocks → staging, with their digests
//   send      the port     staging → slots
//   compute   this thread  the checked product, and the digests of its slots
//   fetch     the port     a finished panel → staging
//   commit    tasks        staging → the caller's C, if the digest agrees
//
// A tick ends when all five have, and no two of them touch the same memory, so nothing else orders them.

#include "distributed/group/conveyor.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <exception>
#include <optional>
#include <string>
#include <utility>

namespace checkmat::detail::group {
namespace {

/// A step on its way through the stages.
struct Parcel {
  Step step;
  std::array<std::byte*, subjects> resident{};  ///< in the member's memory
  std::array<std::byte*, subjects> staged{};    ///< null for what does not travel
  std::array<Shelf::Slot*, 2> slots{};          ///< of A and B
  Digests digests{};                            ///< that the member's memory should have
  bool unchecked = false;
  std::optional<Subject> damaged{};

  [[nodiscard]] const Block& block(Subject subject) const {
    return subject == of_a ? step.a : subject == of_b ? step.b : step.c;
  }
};

constexpr std::array step_inputs{of_a, of_b, of_old};

/// Collects a context's events for one scope, so that its handler need not run on a member's thread.
class EventTap {
 public:
  EventTap(Settings& settings, std::vector<Event>& events)
      : settings_{settings},
        handler_{
            std::exchange(settings.on_event, [&events](const Event& event) { events.push_back(event); })} {}

  EventTap(const EventTap&) = delete;
  EventTap& operator=(const EventTap&) = delete;
  ~EventTap() { settings_.on_event = std::move(handler_); }

 private:
  Settings& settings_;
  EventHandler handler_;
};

/// Moves an event from a panel to its place in the caller's C.
void relocate(Event& event, Place corner) {
  if (event.row < 0) return;
  const auto place = [&] { return "(" + std::to_string(event.row) + ", " + std::to_string(event.col) + ")"; };
  const std::string local = place();
  event.row += corner.row;
  event.col += corner.col;
  event.batch += corner.batch;
  if (const std::size_t at = event.message.find(local); at != std::string::npos)
    event.message.replace(at, local.size(), place());
}

/// The stages, from empty slots on.
class Conveyor {
 public:
  /// `open` holds the panels that were taken from the queue and are not in C yet, oldest first.
  Conveyor(Member& member, const Tiling& tiling, Queues& queues, std::size_t number, std::deque<Size>& open)
      : member_{member},
        port_{*member.port},
        tiling_{tiling},
        queues_{queues},
        number_{number},
        open_{open},
        checking_{port_.settings().checking},
        shelves_{member.room.shelf_for_a(), member.room.shelf_for_b()} {}

  /// Starts with the one open panel. Returns whether it ran out of work; if not, a fault is in the log.
  bool run() {
    for (advance(); packing_ || sending_ || computing_ || fetching_ || committing_; advance()) {
      tick();
      if (member_.retirement || found_damage(committing_) || found_damage(computing_)) return false;
    }
    return true;
  }

 private:
  void advance() {
    ++tick_;
    committing_ = fetching_;
    fetching_ = computing_ && computing_->step.last ? computing_ : std::nullopt;
    computing_ = sending_;
    sending_ = packing_;
    packing_ = next_parcel();
    if (fetching_) fetching_->staged[of_result] = member_.room.staging(tick_, of_result);
  }

  std::optional<Parcel> next_parcel() {
    if (index_ == tiling_.steps()) {
      // A CPU gains little by looking ahead, and would keep panels from faster members.
      if (queues_.stealing() && !port_.is_gpu() && (sending_ || computing_)) return {};
      const std::optional<Size> panel = queues_.take(number_);
      if (!panel) return {};
      open_.push_back(*panel);
      index_ = 0;
      ++turn_;
    }
    Parcel parcel{tiling_.step(open_.back(), index_++)};
    for (const Subject subject : {of_a, of_b}) {
      const Block& block = parcel.block(subject);
      Shelf::Slot& slot =
          shelves_.at(subject).slot_for(block, subject == of_a ? parcel.step.a_order : parcel.step.b_order);
      parcel.slots.at(subject) = &slot;
      parcel.resident.at(subject) = slot.address;
      if (std::exchange(slot.block, block) != block && block.packed_bytes() > 0)
        parcel.staged.at(subject) = member_.room.staging(tick_, subject);
    }
    parcel.resident[of_old] = parcel.resident[of_result] = member_.room.c_slot(turn_);
    if (parcel.step.first && tiling_.call().beta != 0)
      parcel.staged[of_old] = member_.room.staging(tick_, of_old);
    return parcel;
  }

  void tick() {
    std::exception_ptr error;  // none may leave an OpenMP construct
#pragma omp taskgroup
    {
      if (packing_) {
#pragma omp task default(none)
        pack_inputs(*packing_);
      }
      if (committing_) {
#pragma omp task default(none)
        commit(*committing_);
      }
      try {
        start_transfers();
        if (computing_) compute(*computing_);
      } catch (...) {
        error = std::current_exception();
      }
    }
    if (committing_ && !committing_->damaged) {
      open_.pop_front();
      ++member_.log.panels;
      member_.log.unchecked = member_.log.unchecked || committing_->unchecked;
    }
    try {
      port_.wait();
    } catch (...) {
      if (!error) throw;
    }
    if (error) std::rethrow_exception(error);
  }

  static void pack_inputs(Parcel& parcel) {
    for (const Subject subject : step_inputs) {
      std::byte* const staged = parcel.staged.at(subject);
      if (staged != nullptr) parcel.digests.at(subject) = pack(parcel.block(subject), staged);
      if (subject == of_old) continue;
      Digest& shelved = parcel.slots.at(subject)->digest;
      if (staged != nullptr) shelved = parcel.digests.at(subject);
      parcel.digests.at(subject) = shelved;
    }
  }

  void start_transfers() {
    for (const Subject subject : step_inputs) {
      if (!sending_ || sending_->staged.at(subject) == nullptr) continue;
      port_.upload(sending_->resident.at(subject),
                   sending_->block(subject).bytes_at(sending_->staged.at(subject)));
    }
    if (fetching_)
      port_.download(fetching_->staged[of_result],
                     fetching_->step.c.bytes_at(fetching_->resident[of_result]));
  }

  /// A and B are digested after the product, and C before and after it. That covers their transfers, and the
  /// time that they lie in their slots.
  void compute(Parcel& parcel) {
    const Step& step = parcel.step;
    const bool multiplies = step.a.packed_bytes() > 0;
    const bool reads_c = !step.first || tiling_.call().beta != 0;
    const std::array<bool, subjects> wanted{multiplies, multiplies, reads_c, true};
    if (!step.first) parcel.digests[of_old] = latest_result_;
    const auto take_digest = [&](Subject subject) {
      if (checking_ && wanted.at(subject))
        port_.take_digest(subject, parcel.block(subject).bytes_at(parcel.resident.at(subject)));
    };
    take_digest(of_old);
    const Status status = multiply(parcel);
    unchecked_ = (unchecked_ && !step.first) || status == Status::unchecked;
    parcel.unchecked = unchecked_;
    if (!checking_ || member_.retirement) return;

    for (const Subject subject : {of_result, of_a, of_b}) take_digest(subject);
    const Digests found = port_.digests();
    parcel.digests[of_result] = latest_result_ = found[of_result];
    for (const Subject subject : step_inputs) {
      if (wanted.at(subject) && found.at(subject) != parcel.digests.at(subject)) parcel.damaged = subject;
    }
  }

  Status multiply(const Parcel& parcel) {
    const Step& step = parcel.step;
    GemmCall call = tiling_.call();
    call.a = step.a.operand_at(parcel.resident[of_a]);
    call.b = step.b.operand_at(parcel.resident[of_b]);
    call.c = step.c.operand_at(parcel.resident[of_result]);
    if (!step.first) call.beta = 1;
    const Report report = member_.room.plan(port_).multiply(call);
    member_.log.suspicions_cleared += report.suspicions_cleared;
    if (report.faults_detected > 0) {
      Event& event = member_.log.events.back();
      relocate(event, step.corner);
      if (event.persistent) {
        member_.retire_for_last_event("a persistent fault");
      } else if (!report.ok()) {
        member_.retire_for_last_event("a fault that was not repaired");
      }
    } else if (!report.ok()) {
      throw DeviceError{"a product failed, and named no fault"};
    }
    return report.status;
  }

  void commit(Parcel& parcel) const {
    const Block& c = parcel.step.c;
    if (checking_ && digest_in_tasks(c.bytes_at(parcel.staged[of_result])) != parcel.digests[of_result]) {
      parcel.damaged = of_result;
    } else {
      unpack(parcel.staged[of_result], c);
    }
  }

  bool found_damage(const std::optional<Parcel>& parcel) {
    if (!parcel || !parcel->damaged) return false;
    constexpr std::array names{"a block of A", "a block of B", "the stored C", "the result"};
    const Place corner = parcel->step.corner;
    member_.note(parcel->damaged == of_result ? Site::output : Site::matrix_value,
                 std::string{names.at(*parcel->damaged)} + " for the panel at (" +
                     std::to_string(corner.row) + ", " + std::to_string(corner.col) +
                     ") does not match its digest",
                 corner);
    return true;
  }

  Member& member_;
  Port& port_;
  const Tiling& tiling_;
  Queues& queues_;
  std::size_t number_;
  std::deque<Size>& open_;
  bool checking_;
  std::array<Shelf, 2> shelves_;

  std::optional<Parcel> packing_;
  std::optional<Parcel> sending_;
  std::optional<Parcel> computing_;
  std::optional<Parcel> fetching_;
  std::optional<Parcel> committing_;
  Size tick_ = 0;
  Size turn_ = 0;   ///< counts the panels
  Size index_ = 0;  ///< the newest panel's next step
  Digest latest_result_ = 0;
  bool unchecked_ = false;  ///< a step of the panel that is being computed had no verdict
};

}  // namespace

void drive(Member& member, const Tiling& tiling, Queues& queues, std::size_t number) {
  std::deque<Size> open;
  try {
    const EventTap tap{member.port->settings(), member.log.events};
    int failures = 0;  // since a panel last reached C
    for (std::optional<Size> panel = queues.take(number); panel; panel = queues.take(number)) {
      open = {*panel};
      member.room.fit(*member.port, tiling.demand(), member.max_workspace_bytes);
      const Size done = member.log.panels;
      if (Conveyor{member, tiling, queues, number, open}.run() || member.retirement) break;

      // Data was damaged on its way or in its slot. All that is under way or kept is dropped, and sent again.
      failures = member.log.panels > done ? 1 : failures + 1;
      member.log.events.back().persistent = failures > 1;
      if (failures > member.port->settings().max_retries) {
        member.retire_for_last_event("data that keeps being damaged");
        break;
      }
      queues.give_back(number, std::exchange(open, {}));
    }
  } catch (...) {
    member.retire_for(std::current_exception());
  }
  queues.give_back(number, open);
}

}  // namespace checkmat::detail::group
