// An error on one rank is thrown on all, and leaves none waiting.

#include <memory_resource>
#include <new>
#include <stdexcept>

#include "spread.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Requires an Exception with `cause` on every rank, which on the others names the rank that had it.
template <class Exception>
void check_all_throw(int culprit, const std::string& cause, const std::function<void()>& work) {
  CAPTURE(cause);
  try {
    work();
    FAIL_CHECK("nothing was thrown");
  } catch (const Exception& error) {
    const std::string text = error.what();
    CHECK_THAT(text, ContainsSubstring(cause));
    if (culprit >= 0)
      CHECK(text.starts_with("rank " + std::to_string(culprit) + ": ") == (rank_of() != culprit));
  }
}

/// Refuses one allocation.
class FailingMemory final : public std::pmr::memory_resource {
 public:
  Size left = -1;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (left-- == 0) throw std::bad_alloc{};
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* address, std::size_t bytes, std::size_t alignment) override {
    std::pmr::new_delete_resource()->deallocate(address, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

TEST_CASE("bad input on one rank is refused on all") {
  CHECK_THROWS_WITH(mpi::together(MPI_COMM_WORLD, [] {}), ContainsSubstring("MPI_Init"));
  on_ranks([] {
    const Cpu cpu;
    const auto system = spread(cpu, model_problem("poisson2d:8"));
    const auto refused = [&](int culprit, const std::string& cause,
                             const std::function<void(mpi::CsrRows<double>&)>& spoil) {
      auto rows = system.cuts.part(system.a);
      if (rank_of() == 2) spoil(rows);
      check_all_throw<InvalidArgument>(culprit, cause, [&] {
        const mpi::SparseOperator op{cpu, MPI_COMM_WORLD, rows.view()};
        const Pcg pcg{op, mpi::jacobi(op)};
      });
    };
    refused(2, "row 32 has a column, 8589934592,", [](auto& rows) { rows.columns[0] = Size{1} << 33; });
    refused(2, "row 32 has a column, -1,", [](auto& rows) { rows.columns[0] = -1; });
    refused(2, "runs backwards", [](auto& rows) { rows.offsets[3] = 1000; });
    refused(2, "matrix.values", [](auto& rows) { rows.values.pop_back(); });
    refused(2, "entry (32, 33) is 5", [](auto& rows) { rows.values[2] = 5; });
    refused(-1, "entry (32, 24) is 5", [](auto& rows) { rows.values[0] = 5; });
    refused(-1, "both triangles must be stored", [](auto& rows) { rows.columns[0] = 0; });
    CHECK_THROWS_WITH((mpi::SparseOperator{cpu, MPI_COMM_NULL, mpi::CsrRowsView<double>{}}),
                      ContainsSubstring("MPI_COMM_NULL"));

    Pcg pcg{system.op, mpi::jacobi(system.op)};
    const auto b = system.cuts.part(system.b);
    std::vector<double> x(b.size() + (rank_of() == 3 ? 1 : 0));
    check_all_throw<InvalidArgument>(3, "x: has 17 elements", [&] { static_cast<void>(pcg.solve(b, x)); });
    check_all_throw<InvalidArgument>(1, "atol",
                                     [&] { pcg.set_options({.atol = rank_of() == 1 ? -1.0 : 1.0}); });
    CHECK(system.residual(system.solve(pcg)) <= 1e-8);
    check_all_throw<InvalidArgument>(-1, "only some have a preconditioner other than Jacobi", [&] {
      const auto solve_with = [&](const auto& m) {
        Pcg mixed{system.op, m};
        system.solve(mixed);
      };
      rank_of() == 1 ? solve_with(Jacobi{system.op.block()}) : solve_with(Chebyshev{system.op.block()});
    });
    pcg.set_options({.check_interval = rank_of() == 1 ? 5 : 6});
    check_all_throw<InvalidArgument>(-1, "differ between the ranks", [&] { system.solve(pcg); });
  });
}

CHECKMAT_RANKS_TEST(throwing_callback, "a callback that throws at any point ends the solve on all ranks",
                    "") {
  const auto system = spread(TestType{}, model_problem("poisson2d:8"), 1);
  int calls_left = -1;
  const CustomOperator<TestType, double> identity{system.context, system.op.rows(), [&](auto x, auto y) {
                                                    if (calls_left-- == 0)
                                                      throw DeviceError{"the card is gone"};
                                                    checkmat::copy(system.context, x, y);
                                                  }};
  Pcg pcg{system.op, identity, {.check_interval = 3}};
  const auto reference = system.solve(pcg);
  for (int k = 0; k < 12; ++k) {
    calls_left = rank_of() == k % most_ranks ? k : -1;
    check_all_throw<DeviceError>(k % most_ranks, "the card is gone", [&] { system.solve(pcg); });
  }
  calls_left = -1;
  CHECK((system.solve(pcg).x == reference.x));

  const auto progress = [&](const std::function<bool()>& on_rank_3) {
    pcg.set_options({.check_interval = 3, .on_progress = [=](const PcgProgress& at) {
                       return rank_of() != 3 || at.iteration < 6 || on_rank_3();
                     }});
  };
  progress([] { return false; });
  CHECK(system.solve(pcg).report.iterations == 6);
  progress([]() -> bool { throw std::logic_error{"the user's own"}; });
  check_all_throw<std::exception>(3, "the user's own", [&] { system.solve(pcg); });
  progress([&] { return pcg.solve({}, {}).ok(); });
  check_all_throw<InvalidArgument>(3, "is in use", [&] { system.solve(pcg); });
}

TEST_CASE("any allocation on one rank may fail") {
  on_ranks([] {
    FailingMemory memory;
    const Cpu cpu{{.memory = &memory}};
    const auto a = model_problem("poisson2d:6");
    const Cuts cuts = Cuts::even(MPI_COMM_WORLD, a.rows);
    const auto b = cuts.part(row_sums(a));
    for (Size k = 0;; ++k) {
      memory.left = rank_of() == 1 ? k : -1;
      try {
        const mpi::SparseOperator op{cpu, MPI_COMM_WORLD, cuts.part(a).view()};
        std::vector<double> x(b.size());
        const SolveReport report = Pcg{op, mpi::jacobi(op), {.record_history = true}}.solve(b, x);
        CHECK((report.ok() && k > 20));
        break;
      } catch (const OutOfMemory& error) {
        CHECK_THAT(error.what(),
                   ContainsSubstring(rank_of() == 1 ? "out of memory" : "rank 1: out of memory"));
      }
    }
  });
}

}  // namespace
}  // namespace checkmat::test
