#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <numeric>
#include <vector>

#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

class CountingMemory final : public std::pmr::memory_resource {
 public:
  std::size_t held = 0;
  int allocations = 0;
  std::size_t limit = SIZE_MAX;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (bytes > limit - held) throw std::bad_alloc{};
    held += bytes;
    ++allocations;
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }

  void do_deallocate(void* address, std::size_t bytes, std::size_t alignment) override {
    held -= bytes;
    std::pmr::new_delete_resource()->deallocate(address, bytes, alignment);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

CHECKMAT_BACKEND_TEST("context: vectors of any length make the round trip", "[backend]") {
  const TestType context;
  for (const std::size_t size : {0U, 1U, 1000U, 3500001U}) {  // the last takes several staging buffers
    std::vector<int> elements(size);
    std::iota(elements.begin(), elements.end(), 5);
    const auto there = upload(context, elements);
    auto again = allocate<int>(context, there.size());
    copy(context, there, again);
    CHECK((download(context, again) == elements));
  }
  auto three = allocate<int>(context, 3);
  CHECK_THROWS_AS(copy(context, std::vector<int>(4), three), InvalidArgument);
  CHECK_THROWS_AS(allocate<int>(context, -1), InvalidArgument);
}

CHECKMAT_BACKEND_TEST("context: copies share their settings", "[backend]") {
  const auto a = from_dense({{2}});
  TestType context;
  SparseOperator op{TestType{context}, a.view()};
  context.set_checking(false);
  CHECK(multiply(op, {1}).report.status == Status::unchecked);
  CHECK_THROWS_WITH(context.set_max_retries(-1), ContainsSubstring("retries"));
}

TEST_CASE("context: plans use the caller's allocator, tell their size, and do not allocate once warm",
          "[backend]") {
  CountingMemory memory;
  {
    const Cpu cpu{{.memory = &memory}};
    const auto a = model_problem("poisson2d:30");
    const auto b = row_sums(a);
    auto x = filled(a.rows, 0.0);
    SparseOperator op{cpu, a.view()};
    Pcg pcg{op, Jacobi{op}};
    CHECK(op.multiply(1, b, 1, x).ok());
    CHECK(memory.held == op.matrix_bytes() + op.workspace_bytes() + pcg.workspace_bytes());

    const int warm = memory.allocations;
    CHECK(op.multiply_async(1, b, 1, x).get().ok());
    CHECK(pcg.solve(b, x).ok());
    CHECK(memory.allocations == warm);

    memory.limit = memory.held;
    CHECK_THROWS_AS((SparseOperator{cpu, a.view()}), OutOfMemory);
    CHECK_THROWS_AS(op.update_values(a.view()), OutOfMemory);
    CHECK(pcg.solve(b, x).status == Status::clean);
  }
  CHECK(memory.held == 0);
}

TEST_CASE("context: each thread count repeats its own bits", "[backend]") {
  const auto a = model_problem("poisson3d:24");
  const auto b = row_sums(a);
  for (const int threads : {1, 3}) {
    const Cpu cpu{{.threads = threads}};
    const auto first = solve(cpu, a, b, {.rtol = 1e-3});
    CHECK(first.report.status == Status::clean);
    CHECK(first.x == solve(cpu, a, b, {.rtol = 1e-3}).x);
  }
  CHECK_THROWS_AS(Cpu{{.threads = -1}}, InvalidArgument);
}

}  // namespace
}  // namespace checkmat::test
