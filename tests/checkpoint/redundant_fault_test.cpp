// Redundant under faults: in its replicas, and in its own copies and votes.

#include <array>
#include <functional>
#include <optional>
#include <utility>

#include "checkpoint/redundant/seat.hpp"
#include "checkpoint/redundant_fixture.hpp"

namespace checkmat::test::tmr {
namespace {

constexpr std::array all_kinds{FaultKind::bit, FaultKind::zero,  FaultKind::random,
                               FaultKind::nan, FaultKind::burst, FaultKind::tile};

/// The calls whose bit is set in `wrong` each spoil an element of their own.
auto spoil_calls(unsigned wrong) {
  return [wrong](int call, const auto& on, auto squares) {
    if ((wrong >> call & 1U) != 0) poke(on, squares, call, 0);
  };
}

CHECKMAT_BACKEND_TEST("redundant: one wrong replica is outvoted, and two cost a rollback", "[redundant]") {
  TestType context;
  const auto events = listen(context);
  Squares work{context, 40};
  for (const bool always_three : {false, true}) {
    Redundant tmr{context, {.always_three = always_three}};
    for (unsigned wrong = 1; wrong < (always_three ? 5U : 4U); ++wrong) {
      CAPTURE(always_three, wrong);
      work.reset();
      events->clear();
      const RedundantReport report = work.run(tmr, spoil_calls(wrong));
      CHECK(report.status == Status::corrected);
      CHECK(work.right());
      CHECK(report.faults_detected == 1);
      CHECK(report.rollbacks == (wrong == 3 ? 1 : 0));
      CHECK(report.replicas_run == (wrong != 3 ? 3 : always_three ? 6 : 5));
      REQUIRE(events->size() == 1);
      const Event& event = events->front();
      CHECK(event.operation == "redundant");
      CHECK(event.uuid == context.uuid());
      CHECK(to_string(event.action) == (wrong == 3 ? "rolled_back" : "outvoted"));
      if (wrong != 3)
        CHECK_THAT(event.message, ContainsSubstring("replica " + std::to_string(wrong / 2 + 1)));
      if (wrong != 3) CHECK(event.row == wrong / 2);
    }
  }
}

CHECKMAT_BACKEND_TEST("redundant: two faults that share an element do not outvote the truth", "[redundant]") {
  const TestType context;
  Redundant tmr{context};
  Squares work{context, 40};
  const RedundantReport report = work.run(tmr, [](int call, const auto& on, auto squares) {
    if (call < 2) poke(on, squares, 20, 0);
    if (call < 2) poke(on, squares, 21 + call, 0);
  });
  CHECK(report.rollbacks == 1);
  CHECK(work.right());
}

CHECKMAT_BACKEND_TEST("redundant: a replica that never ran is outvoted", "[redundant]") {
  const TestType context;
  Redundant tmr{context};
  Squares work{context, 40};
  for (int idle = 0; idle < 2; ++idle) {
    int calls = 0;
    const auto callable = [&](const TestType& on, auto x, auto squares, auto counts) {
      if (calls++ != idle) square_and_count(on, x, squares, counts);
    };
    work.reset();
    CHECK(tmr.run(callable, in(work.x), out(work.squares), inout(work.counts)).status == Status::corrected);
    CHECK(work.right());
  }
}

CHECKMAT_BACKEND_TEST("redundant: a callable that does not repeat fails, with advice", "[redundant]") {
  TestType context;
  const auto events = listen(context);
  Redundant tmr{context};
  Squares work{context, 40};
  for (const int retries : {0, 3}) {
    context.set_max_retries(retries);
    events->clear();
    const RedundantReport report = work.run(tmr, spoil_calls(~0U));
    CHECK(report.status == Status::failed);
    CHECK(!report.ok());
    CHECK(report.rollbacks == retries);
    CHECK(report.replicas_run == Size{3} * (retries + 1));
    CHECK(report.faults_detected == std::ssize(*events));
    CHECK(events->back().action == Action::gave_up);
    CHECK_THAT(report.message,
               ContainsSubstring("not deterministic") && ContainsSubstring("argument 2 (out)"));
    CHECK(work.untouched());
  }
}

CHECKMAT_BACKEND_TEST("redundant: a fault that hits every replica alike is outside the guarantee",
                      "[redundant]") {
  const TestType context;
  Redundant tmr{context, {.always_three = true}};
  Squares work{context, 40};
  CHECK(work.run(tmr, [](int, const auto& on, auto squares) { poke(on, squares, 9, 0); }).status ==
        Status::clean);
  CHECK(!work.right());
}

CHECKMAT_BACKEND_TEST("redundant: a device that repeats its error cannot outvote another", "[redundant]") {
  const std::array<TestType, 3> contexts;
  Squares work{contexts[0], 40};
  for (std::size_t count = 2; count <= 3; ++count) {
    Redundant tmr{std::vector<TestType>(contexts.data(), contexts.data() + count)};
    // A third context runs nothing while the first two agree.
    for (std::size_t bad = 0; bad < 3; ++bad) {
      CAPTURE(count, bad);
      work.reset();
      const RedundantReport report = work.run(tmr, [&](int call, const TestType& on, auto squares) {
        const std::size_t seat = static_cast<std::size_t>(call) % 3 % count;
        CHECK(&on.name() == &contexts[seat].name());
        if (seat == bad) poke(on, squares, 9, 0);
      });
      CHECK(report.status == (bad == 2 ? Status::clean : count == 3 ? Status::corrected : Status::failed));
      CHECK((report.ok() ? work.right() : work.untouched()));
    }
  }
}

CHECKMAT_BACKEND_TEST("redundant: an injector strikes the replicas of its own context", "[redundant]") {
  std::array<TestType, 3> contexts;
  const auto events = listen(contexts[0]);
  Redundant tmr{{contexts[0], contexts[1], contexts[2]}, {.always_three = true}};
  Squares work{contexts[0], 40};
  for (std::size_t k = 0; k < 3; ++k) {
    const auto injector = attach(contexts[k], {.persistent = true});
    work.reset();
    CHECK(work.run(tmr).status == Status::corrected);
    CHECK(work.right());
    CHECK(injector->faults_injected() == 1);
    CHECK_THAT(events->at(k).message, ContainsSubstring("replica " + std::to_string(k + 1)));
    contexts[k].set_injector(nullptr);
  }
}

struct CampaignCounts {
  int fired = 0;
  int corrected = 0;
  int silently_wrong = 0;
};

/// Every kind, at both sites, transient and persistent, under three placements, until `trials` have fired.
template <Backend B>
CampaignCounts redundant_campaign(bool checking, int trials) {
  B context;
  context.set_checking(checking);
  std::array plans{Redundant{context}, Redundant{context, {.always_three = true}},
                   Redundant{{context, B{}, B{}}}};
  Squares work{context, 203};
  CampaignCounts counts;
  for (std::size_t k = 0; counts.fired < trials; ++k) {
    const auto injector = attach(context, {.kind = all_kinds[k % 6],
                                           .persistent = k / 6 % 2 == 1,
                                           .site = k / 12 % 2 == 1 ? Site::output : Site::compute,
                                           .seed = k});
    work.reset();
    const RedundantReport report = work.run(plans[k / 24 % 3]);
    if (injector->faults_injected() == 0) continue;
    ++counts.fired;
    counts.corrected += report.status == Status::corrected ? 1 : 0;
    counts.silently_wrong += report.ok() && !work.right() ? 1 : 0;
  }
  return counts;
}

CHECKMAT_BACKEND_TEST("redundant: of 10,000 injections none is silently wrong", "[redundant]") {
  const CampaignCounts checked = redundant_campaign<TestType>(true, 10000);
  CHECK(checked.silently_wrong == 0);
  CHECK(checked.corrected == 10000);
  CHECK(redundant_campaign<TestType>(false, 144).silently_wrong == 144);
}

enum class Slip : std::uint8_t { none, dropped, corrupted };

/// A back end whose copies, fills and comparisons go wrong when `slip(destination)` says so. A comparison has
/// no destination, and a corrupted one finds no difference.
class SlippingSeat final : public detail::Seat {
 public:
  using Chooser = std::function<Slip(const std::byte*)>;

  SlippingSeat(std::unique_ptr<Seat> seat, Chooser slip) : seat_{std::move(seat)}, slip_{std::move(slip)} {}

  [[nodiscard]] const detail::Settings& settings() const override { return seat_->settings(); }
  [[nodiscard]] std::pmr::memory_resource* memory() const override { return seat_->memory(); }
  void require_reachable(const char* /*argument*/, const void* /*address*/) const override {}
  [[nodiscard]] Size scratch_bytes() const override { return seat_->scratch_bytes(); }
  void invoke(const std::function<void()>& work) override { seat_->invoke(work); }
  void synchronize() override { seat_->synchronize(); }

  void copy(std::byte* to, const std::byte* from, Size bytes) override {
    const Slip slip = slip_(to);
    if (slip != Slip::dropped) seat_->copy(to, from, bytes);
    if (slip == Slip::corrupted) flip(to + bytes / 2);
  }

  void fill(std::byte* to, std::uint8_t value, Size bytes) override {
    if (slip_(to) == Slip::none) seat_->fill(to, value, bytes);
  }

  void compare(const detail::CompareCopies& program, std::byte* scratch) override {
    const Slip slip = slip_(nullptr);
    detail::CompareCopies sent = program;
    if (slip == Slip::corrupted) sent.b = sent.a;
    if (slip != Slip::dropped) seat_->compare(sent, scratch);
  }

 private:
  void flip(std::byte* place) {
    std::byte value{};
    seat_->synchronize();
    seat_->copy(&value, place, 1);
    seat_->synchronize();
    value ^= std::byte{1};
    seat_->copy(place, &value, 1);
    seat_->synchronize();
  }

  std::unique_ptr<Seat> seat_;
  Chooser slip_;
};

struct SlipCase {
  std::size_t contexts = 1;
  bool foreign = false;  ///< the arguments are handled as a GPU handles the host's
  double rtol = 0;
  unsigned wrong_calls = 0;
};

template <Backend B>
RedundantReport run_slipping(Squares<B>& work, const std::array<B, 3>& contexts, const SlipCase& how,
                             const SlippingSeat::Chooser& slip) {
  using Space = typename B::Space;
  detail::Seats seats;
  for (std::size_t k = 0; k < how.contexts; ++k)
    seats.push_back(std::make_unique<SlippingSeat>(detail::make_seat(contexts[k]), slip));
  std::array arguments{detail::erase_argument<Space>(in(work.x)),
                       detail::erase_argument<Space>(out(work.squares)),
                       detail::erase_argument<Space>(inout(work.counts))};
  for (detail::ErasedArgument& argument : arguments) argument.foreign = how.foreign;
  int calls = 0;
  const auto call = [&](std::size_t context, std::span<std::byte* const> at) {
    const Size n = work.x.size();
    const VectorView<double, Space> squares{reinterpret_cast<double*>(at[1]), n};
    square_and_count(contexts[context], {reinterpret_cast<const std::int32_t*>(at[0]), n}, squares,
                     {reinterpret_cast<std::int16_t*>(at[2]), n});
    spoil_calls(how.wrong_calls)(calls++, contexts[context], squares);
  };
  work.reset();
  return detail::make_seated_plan(std::move(seats), {.rtol = how.rtol})->run(call, arguments);
}

CHECKMAT_BACKEND_TEST("redundant: a fault in any one copy, fill or vote is survived", "[redundant]") {
  const std::array<TestType, 3> contexts;
  Squares work{contexts[0], 40};
  for (const SlipCase& how :
       {SlipCase{}, SlipCase{.contexts = 3}, SlipCase{.foreign = true}, SlipCase{.rtol = 1e-18},
        SlipCase{.wrong_calls = 1}, SlipCase{.wrong_calls = 2}}) {
    for (const Slip kind : {Slip::dropped, Slip::corrupted}) {
      int corrected = 0;
      for (int victim = 0, steps = 1; victim < steps; ++victim) {
        CAPTURE(how.contexts, how.foreign, how.rtol, how.wrong_calls, kind, victim);
        steps = 0;
        const RedundantReport report = run_slipping(
            work, contexts, how, [&](const std::byte*) { return steps++ == victim ? kind : Slip::none; });
        REQUIRE(report.ok());
        REQUIRE(work.right());
        corrected += report.status == Status::corrected ? 1 : 0;
      }
      CHECK(corrected >= 5);
    }
  }
}

CHECKMAT_BACKEND_TEST("redundant: a commit that keeps going wrong is taken back", "[redundant]") {
  const std::array<TestType, 3> contexts;
  Squares work{contexts[0], 40};
  const auto* const target = reinterpret_cast<const std::byte*>(work.squares.data());
  int writes = 0;
  const RedundantReport restored = run_slipping(work, contexts, {}, [&](const std::byte* to) {
    return to == target && writes++ % 2 == 0 ? Slip::corrupted : Slip::none;
  });
  CHECK(restored.status == Status::failed);
  CHECK(restored.rollbacks == 3);
  CHECK(work.untouched());

  const RedundantReport lost = run_slipping(
      work, contexts, {}, [&](const std::byte* to) { return to == target ? Slip::corrupted : Slip::none; });
  CHECK(lost.status == Status::failed);
  CHECK_THAT(lost.message, ContainsSubstring("the outputs are lost"));
}

}  // namespace
}  // namespace checkmat::test::tmr
