// Plans: their workspace, their company, and the asynchronous form.

#include <cstddef>
#include <future>
#include <memory_resource>
#include <utility>

#include "gemm/fixture/judge.hpp"
#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

/// Hands out the memory of another context, filled with NaN, since a pool's memory is not fresh.
template <Backend B>
class CountingMemory final : public std::pmr::memory_resource {
 public:
  std::size_t held = 0;
  std::size_t limit = SIZE_MAX;
  int allocations = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    if (bytes > limit - held) throw std::bad_alloc{};
    held += bytes;
    ++allocations;
    return blocks_.emplace_back(upload(source_, std::vector(bytes, std::byte{0xFF}))).data();
  }

  void do_deallocate(void* address, std::size_t bytes, std::size_t /*alignment*/) override {
    held -= bytes;
    std::erase_if(blocks_, [&](const auto& block) { return block.data() == address; });
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  B source_;
  std::vector<Buffer<std::byte, typename B::Space>> blocks_;
};

CHECKMAT_BACKEND_TEST(
    "gemm: a plan uses the caller's allocator, tells its size, and allocates nothing once warm", "[gemm]") {
  CountingMemory<TestType> memory;
  {
    const TestType context{{.memory = &memory}};
    for (const Method method : methods<TestType>()) {
      const Problem problem = make_problem({.method = method, .beta = 1});
      const Judge judge{problem};
      INFO(describe(problem.recipe));
      Resident resident{context, problem};
      std::size_t without_plan = 0;
      {
        Gemm plan{context, method.options()};
        judge.expect({resident.multiply(plan), resident.result()}, Status::clean);
        CHECK((plan.checksums() > 0) == (method.check == GemmCheck::checksums));
        const int warm = memory.allocations;
        resident.load(problem);
        judge.expect({resident.multiply_async(plan).get(), resident.result()}, Status::clean);
        CHECK(resident.multiply(plan).status == Status::clean);
        CHECK(memory.allocations == warm);
        without_plan = memory.held - plan.workspace_bytes();
      }
      CHECK(memory.held == without_plan);
    }
  }
  CHECK(memory.held == 0);
}

CHECKMAT_BACKEND_TEST("gemm: without memory for the workspace, C is untouched and the plan stays usable",
                      "[gemm]") {
  CountingMemory<TestType> memory;
  const TestType context{{.memory = &memory}};
  const Problem problem = make_problem({.beta = 1});
  Resident resident{context, problem};
  Gemm plan{context, {.check = GemmCheck::checksums}};
  memory.limit = memory.held;
  CHECK_THROWS_AS(resident.multiply(plan), OutOfMemory);
  CHECK((resident.result() == problem.c.cells));
  memory.limit = SIZE_MAX;
  Judge{problem}.expect({resident.multiply(plan), resident.result()}, Status::clean);
}

CHECKMAT_BACKEND_TEST("gemm: two plans alternate on one context", "[gemm]") {
  const TestType context;
  const Problem one = make_problem({.method = {Precision::f64, GemmCheck::checksums}, .beta = 1});
  const Problem other =
      make_problem({.method = {precisions<TestType>().back(), GemmCheck::checksums}, .m = 70, .n = 300});
  Gemm first_plan{context, one.recipe.method.options()};
  Gemm second_plan{context, other.recipe.method.options()};
  Resident first{context, one};
  Resident second{context, other};
  for (int round = 0; round < 3; ++round) {
    first.load(one);
    second.load(other);
    PendingReport first_report = first.multiply_async(first_plan);
    PendingReport second_report = second.multiply_async(second_plan);
    Judge{other}.expect({second_report.get(), second.result()}, Status::clean);
    Judge{one}.expect({first_report.get(), first.result()}, Status::clean);
  }
}

CHECKMAT_BACKEND_TEST("gemm: two contexts work on two threads", "[gemm]") {
  const auto work = [](const Problem& problem) {
    const TestType context;
    std::vector<Product> products;
    products.reserve(20);
    for (int round = 0; round < 20; ++round)
      products.push_back(run(context, problem,
                             FaultOptions{.kind = FaultKind::nan, .count = round % 2, .site = Site::output}));
    return products;
  };
  const Problem one = make_problem({.method = {Precision::f64, GemmCheck::checksums}, .beta = 1});
  const Problem other = make_problem({.method = {Precision::f32, GemmCheck::checksums}, .m = 70, .n = 300});
  auto beside = std::async(std::launch::async, work, std::cref(other));
  const auto judge_all = [](const Problem& problem, const std::vector<Product>& products) {
    const Judge judge{problem};
    for (const Product& product : products)
      judge.expect(product, product.faults->count == 0 ? Status::clean : Status::corrected);
  };
  judge_all(one, work(one));
  judge_all(other, beside.get());
}

CHECKMAT_BACKEND_TEST("gemm: work after an asynchronous product sees the repaired result", "[gemm]") {
  TestType context;
  for (const Method method : methods<TestType>()) {
    const Problem problem = make_problem({.method = method, .m = 60, .batches = 2, .beta = -1});
    const Judge judge{problem};
    const Product blocking = run(context, problem);
    const auto events = record_events(context);
    Gemm plan{context, method.options()};
    Resident resident{context, problem};
    const auto enqueue_and_download = [&] {
      resident.load(problem);
      PendingReport pending = resident.multiply_async(plan);
      Product product{.c = resident.result()};
      product.report = pending.get();
      product.events = std::exchange(*events, {});
      return product;
    };

    const Product healthy = enqueue_and_download();
    judge.expect(healthy, Status::clean);
    judge.expect_same(healthy, blocking);
    inject(context, sign_flip(problem, judge.largest({0, 0, 1}, 60, 140)));
    for (const bool again : {false, true}) {
      const Product product = enqueue_and_download();
      judge.expect(product, Status::corrected);
      INFO(describe(problem.recipe, product));
      CHECK((product.events.size() == 1 && product.events[0].persistent == again));
    }
    inject(context, {.kind = FaultKind::nan, .persistent = true, .site = Site::output});
    judge.expect(enqueue_and_download(), Status::failed);
    context.set_injector(nullptr);
    judge.expect(enqueue_and_download(), Status::clean);
  }
}

CHECKMAT_BACKEND_TEST("gemm: the last report of a chain tells of all of it, and outlives the plan",
                      "[gemm]") {
  TestType context;
  const Problem problem = make_problem({});
  Resident resident{context, problem};
  PendingReport last = [&] {
    Gemm plan{context};
    inject(context, {.kind = FaultKind::nan, .site = Site::output});
    static_cast<void>(resident.multiply_async(plan));
    context.set_injector(nullptr);
    return resident.multiply_async(plan);
  }();
  Judge{problem}.expect({last.get(), resident.result()}, Status::corrected);
}

CHECKMAT_BACKEND_TEST("gemm: with checking off, no checksum is compared and neither form has a verdict",
                      "[gemm]") {
  TestType context;
  const Problem problem = make_problem({});
  const Judge judge{problem};
  Resident resident{context, problem};
  Gemm plan{context, {.check = GemmCheck::checksums}};
  judge.expect({resident.multiply_async(plan).get(), resident.result()}, Status::clean);
  context.set_checking(false);
  resident.load(problem);
  judge.expect({resident.multiply_async(plan).get(), resident.result()}, Status::unchecked);
  CHECK(plan.checksums() == 0);
}

}  // namespace
}  // namespace checkmat::test
