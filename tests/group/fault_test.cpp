// Faults in a group, and the retirement of members. On Cuda it has two contexts of one GPU, and the CPU.

#include <algorithm>
#include <thread>

#include "cholesky/fixture/watched_memory.hpp"
#include "group/fixture.hpp"

namespace checkmat::test::group {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Nine panels of 32, of two steps each.
Problem nine_panels(double beta) { return make_problem({.m = 96, .n = 96, .k = 40, .beta = beta}); }

/// At `output` it strikes the repair too; at `compute` it is repaired, and comes back in the replay.
FaultOptions stuck(Site site) { return {.kind = FaultKind::nan, .persistent = true, .site = site}; }

void flip_lowest_bit(std::span<std::byte> bytes) { bytes[bytes.size() / 16 * 8] ^= std::byte{1}; }

CHECKMAT_BACKEND_TEST("group: a member with a persistent fault is retired, and the others redo its panels",
                      "[group]") {
  Trio<TestType> trio;
  const auto events = record_events(trio.second);
  for (const GroupSchedule schedule : schedules) {
    for (const Site site : {Site::output, Site::compute}) {
      events->clear();
      inject(trio.second, stuck(site));
      DeviceGroup group = trio.group({.schedule = schedule, .panel = 32});
      const Multiplied product =
          expect(group, nine_panels(site == Site::output ? -1.5 : 0), Status::corrected);
      const std::vector<GroupMemberReport>& members = product.report.members;
      CHECK((members[1].retired && !members[0].retired && !members[2].retired));
      CHECK_THAT(members[1].reason, ContainsSubstring("a persistent fault"));
      CHECK(members[1].panels == 0);
      CHECK(product.all_panels() == 9);
      REQUIRE(events->size() == 1);
      CHECK((events->front().persistent && events->front().action == Action::replayed));
      CHECK(events->front().uuid == trio.second.uuid());
    }
  }
}

CHECKMAT_BACKEND_TEST("group: a member stays retired until it is reinstated", "[group]") {
  Trio<TestType> trio;
  DeviceGroup group = trio.group({.panel = 32});
  const Problem problem = nine_panels(1);
  const Multiplied healthy = expect(group, problem, Status::clean);
  inject(trio.cpu, stuck(Site::output));
  CHECK(expect(group, problem, Status::corrected).panels() == std::vector<Size>{5, 4, 0});

  trio.cpu.set_injector(nullptr);
  const Multiplied without = expect(group, problem, Status::clean);
  CHECK(without.report.members[2].retired);
  CHECK_THAT(without.report.members[2].reason, ContainsSubstring("a persistent fault"));
  CHECK(without.panels() == std::vector<Size>{5, 4, 0});

  group.reinstate(2);
  const Multiplied again = expect(group, problem, Status::clean);
  CHECK((!again.report.members[2].retired && again.report.members[2].reason.empty()));
  CHECK(same_bits(again.c, healthy.c));
}

CHECKMAT_BACKEND_TEST("group: with every member retired the status is failed, and C is as it was",
                      "[group]") {
  Trio<TestType> trio;
  inject(trio.first, stuck(Site::output));
  inject(trio.second, stuck(Site::compute));
  inject(trio.cpu, stuck(Site::output));
  const auto events = record_events(trio.first);
  DeviceGroup group = trio.group({.panel = 32});
  const Problem problem = nine_panels(2);
  for (const Size faults : {3, 0}) {
    const Multiplied product = expect(group, problem, Status::failed);
    CHECK(product.report.faults_detected == faults);
    CHECK(std::ranges::all_of(product.report.members, &GroupMemberReport::retired));
    CHECK(same_bits(product.c, problem.c.cells));
  }
  REQUIRE(events->size() == 1);
  CHECK(events->front().action == Action::gave_up);
}

CHECKMAT_BACKEND_TEST("group: a fault that may not be retried retires its member", "[group]") {
  Trio<TestType> trio;
  trio.first.set_max_retries(0);
  inject(trio.first, {.kind = FaultKind::nan, .site = Site::output});
  DeviceGroup group = trio.group({.panel = 32});
  const Multiplied product = expect(group, nine_panels(1), Status::corrected);
  CHECK_THAT(product.report.members[0].reason, ContainsSubstring("not repaired"));
}

CHECKMAT_BACKEND_TEST("group: transient faults are repaired, and announced at their place in C", "[group]") {
  Trio<TestType> trio;
  const Problem problem = nine_panels(1);
  DeviceGroup group = trio.group({.panel = 32});
  const auto injector = inject(trio.second, {.kind = FaultKind::nan, .site = Site::output});
  std::vector<Event> events;
  trio.second.on_event([&, caller = std::this_thread::get_id()](const Event& event) {
    if (std::this_thread::get_id() == caller) events.push_back(event);
  });
  const Multiplied product = expect(group, problem, Status::corrected);
  CHECK(product.panels() == std::vector<Size>{3, 3, 3});
  CHECK(!product.report.members[1].retired);
  CHECK(injector->faults_injected() == 6);
  REQUIRE(events.size() == 6);
  for (Size k = 0; const Event& event : events) {
    CHECK((event.row / 32 == k++ / 2 && event.col / 32 == 1 && event.action == Action::recomputed));
    CHECK_THAT(event.message,
               ContainsSubstring("(" + std::to_string(event.row) + ", " + std::to_string(event.col) + ")"));
  }
}

CHECKMAT_BACKEND_TEST("group: no fault of any kind in two members gives a wrong result", "[group]") {
  Trio<TestType> trio;
  std::mt19937_64 random{4};
  Size retirements = 0;
  for (std::uint64_t trial = 0; trial < 48; ++trial) {
    const auto plan = [&] {
      return FaultOptions{
          .kind = fault_kinds.at(random() % 6), .persistent = random() % 2 == 0, .seed = random()};
    };
    inject(trio.first, plan());
    if (trial % 2 == 0) inject(trio.second, plan());
    if (trial % 2 == 1) inject(trio.cpu, plan());
    Recipe recipe = draw_recipe(random, {Precision::f64, Precision::f32});
    recipe.k += 16;
    const Problem problem = make_problem(recipe);
    DeviceGroup group = trio.group({.schedule = schedules.at(random() % 2), .panel = 24});
    const Multiplied product = multiply(group, problem);
    const std::string flaw = Judge{problem}.flaw(product.c, Within::floor);
    INFO("trial " << trial << ": " << flaw << describe(recipe));
    CHECK(product.report.status == (product.report.faults_detected > 0 ? Status::corrected : Status::clean));
    CHECK(flaw.empty());
    CHECK(!product.report.members[trial % 2 == 0 ? 2 : 1].retired);
    retirements += std::ranges::count_if(product.report.members, &GroupMemberReport::retired);
    trio.second.set_injector(nullptr);
    trio.cpu.set_injector(nullptr);
  }
  CHECK(retirements >= 8);
}

CHECKMAT_BACKEND_TEST("group: the lowest bit flipped in any one transfer is found, and leaves no trace",
                      "[group]") {
  auto context = new_context<TestType>();
  const auto events = record_events(context);
  DeviceGroup group{{.panel = 16}};
  const auto port = Meddler::add(group, context);
  const Problem problem = make_problem({.m = 32, .n = 27, .k = 21, .beta = -1});
  const Multiplied healthy = expect(group, problem, Status::clean);
  const Size uploads = port->uploads;
  const Size transfers = uploads + port->downloads;
  for (Size struck = 0; struck < transfers; ++struck) {
    const auto strike = [](Size wanted) {
      return [wanted](Size number, std::span<std::byte> bytes) {
        if (number == wanted) flip_lowest_bit(bytes);
      };
    };
    port->uploads = port->downloads = 0;
    port->before_upload = strike(struck);
    port->after_download = strike(struck - uploads);
    if (struck >= uploads) port->before_upload = {};
    events->clear();
    const Multiplied product = expect(group, problem, Status::corrected);
    CHECK(same_bits(product.c, healthy.c));
    CHECK(!product.report.members[0].retired);
    REQUIRE(events->size() == 1);
    CHECK(events->front().site == (struck < uploads ? Site::matrix_value : Site::output));
  }
}

CHECKMAT_BACKEND_TEST("group: damage to a kept block, or to a panel between its steps, is found", "[group]") {
  using namespace detail::group;
  DeviceGroup group{{.panel = 16}};
  const auto port = Meddler::add(group, new_context<TestType>());
  const Problem problem = make_problem({.m = 32, .n = 32, .k = 32});
  const Multiplied healthy = expect(group, problem, Status::clean);
  for (const Subject subject : {of_a, of_b, of_result}) {
    for (const Size step : {0, 1}) {
      port->steps = 0;
      port->rot = {step, subject};
      CHECK(same_bits(expect(group, problem, Status::corrected).c, healthy.c));
    }
  }
}

CHECKMAT_BACKEND_TEST("group: transfers that keep failing retire their member", "[group]") {
  const Trio<TestType> trio;
  for (const bool up : {true, false}) {
    DeviceGroup group{{.panel = 32}};
    const auto port = Meddler::add(group, trio.first);
    (up ? port->before_upload : port->after_download) = [](Size, std::span<std::byte> bytes) {
      flip_lowest_bit(bytes);
    };
    group.add(trio.cpu);
    const Multiplied product = expect(group, nine_panels(1), Status::corrected);
    CHECK(product.panels() == std::vector<Size>{0, 9});
    CHECK(product.report.faults_detected == 4);
    CHECK_THAT(product.report.members[0].reason, ContainsSubstring("keeps being damaged"));
  }
}

CHECKMAT_BACKEND_TEST("group: an error of the device at any point retires its member", "[group]") {
  const Trio<TestType> trio;
  const Problem problem = make_problem({.m = 48, .n = 48, .k = 20, .beta = 3});
  Size kept = 0;
  for (Size point = 0; point < 16; ++point) {
    DeviceGroup group{{.panel = 16}};
    const auto port = Meddler::add(group, trio.first);
    (point < 5 ? port->after_download : port->before_upload) = [point](Size number, std::span<std::byte>) {
      if (number == (point < 5 ? point : point - 1)) throw DeviceError{"it fell off the bus"};
    };
    group.add(trio.second, {.share = 1});
    const Multiplied product = expect(group, problem, Status::corrected);
    CHECK(product.all_panels() == 9);
    CHECK_THAT(product.report.members[0].reason, ContainsSubstring("it fell off the bus"));
    kept = std::max(kept, product.panels()[0]);
  }
  CHECK(kept == 4);  // what it had finished is not added to C a second time
}

CHECKMAT_BACKEND_TEST("group: a member that runs out of memory is retired, with no fault", "[group]") {
  const Problem problem = nine_panels(1);
  cholesky::WatchedMemory<TestType> memory;
  const TestType context = memory.context();
  const Gemm opens_the_vendor{context};
  bool retired = true;
  for (Size allowed = 0; retired; ++allowed) {
    REQUIRE(allowed < 20);
    memory.most_allocations = memory.allocations + allowed;
    DeviceGroup group{{.panel = 32}};
    group.add(context);
    group.add(Cpu{});
    const GroupMemberReport member = expect(group, problem, Status::clean).report.members[0];
    retired = member.retired;
    CHECK((retired ? member.reason.starts_with("out of memory") : allowed > 1 && member.panels > 0));
  }
}

}  // namespace
}  // namespace checkmat::test::group
