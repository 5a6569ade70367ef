// Products and solves over several ranks, without faults.

#include <cmath>
#include <iostream>
#include <limits>

#include "spread.hpp"

#ifdef CHECKMAT_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// On 1 to 4 ranks, of which the last run leaves one without rows.
template <class Context>
void solve_collection(Size least_iterations, Size most_iterations) {
  const Context context;
  for (const auto& line : expected_table("spd")) {
    const std::string& name = line[0];
    if (const Size known = std::stoll(line[6]); known < least_iterations || known > most_iterations) continue;
    CAPTURE(name);
    const auto a = read_matrix(data_path("spd/" + name + ".mtx.gz"));
    const double rtol = name == "nos7" ? 1e-6 : 1e-8;  // rounding stops it short of the default
    Size alone = 0;
    std::string counts;
    for (int ranks = 1; ranks <= most_ranks; ++ranks) {
      on_first(ranks, [&](MPI_Comm first) {
        const Spread system{context, Cuts::even(first, a.rows, ranks == most_ranks ? 1 : -1), a};
        const auto solved = system.solve_with_jacobi({.rtol = rtol});
        CHECK((solved.report.ok() && solved.report.status == Status::clean));
        if (rank_of() != 0) return;
        CHECK(system.residual(solved) <= rtol * 1.001);
        if (ranks == 1) alone = solved.report.iterations;
        CHECK(4 * std::abs(solved.report.iterations - alone) <= alone);
        counts += ' ' + std::to_string(solved.report.iterations);
      });
    }
    if (rank_of() == 0) std::cout << "iterations on " << name << ':' << counts << '\n' << std::flush;
  }
}

template <class Context, class T>
void multiply_at_random(const Context& context, Random& random) {
  const auto rows = static_cast<Index>(random() % 3 == 0 ? random() % 6 : random() % 400);
  const CsrMatrix<T> a = ragged_matrix<T>(rows, rows, random);
  Cuts cuts{MPI_COMM_WORLD, {0, rows}};
  for (int k = 1; k < most_ranks; ++k)
    cuts.firsts.push_back(static_cast<Index>(random() % (static_cast<unsigned>(rows) + 1)));
  std::ranges::sort(cuts.firsts);
  Spread system{context, cuts, a, {.format = formats.at(random() % 2)}};
  CHECK((system.op.first_row() == cuts.first() && system.op.global_rows() == rows));
  const auto x = normal_vector<T>(rows, random);
  const auto own = upload(context, cuts.part(x));
  auto y = upload(context, filled(system.op.rows(), std::numeric_limits<T>::quiet_NaN()));
  CHECK(system.op.multiply(1, own, 0, y).status == Status::clean);
  CHECK(rows_beyond_rounding(cuts.whole(download(context, y)), 1, a, x) == 0);

  // What a factor of 0 multiplies is not read.
  constexpr std::array<T, 4> factors{0, 1, -0.3125, 3};
  const T alpha = factors.at(random() % factors.size());
  const T beta = factors.at(random() % factors.size());
  CAPTURE(alpha, beta);
  const auto before = normal_vector<T>(rows, random);
  const auto unread = filled(rows, std::numeric_limits<T>::quiet_NaN());
  const auto input = upload(context, cuts.part(alpha == 0 ? unread : x));
  y = upload(context, cuts.part(beta == 0 ? unread : before));
  CHECK(system.op.multiply(alpha, input, beta, y).status == Status::clean);
  CHECK(rows_beyond_rounding(cuts.whole(download(context, y)), alpha, a, x, beta, before) == 0);
}

CHECKMAT_RANKS_TEST(quick_collection, "the matrices of up to 400 iterations converge on 1 to 4 ranks",
                    "[data][slow]") {
  solve_collection<TestType>(0, 400);
}

CHECKMAT_RANKS_TEST(slow_collection, "the matrices of more iterations converge on 1 to 4 ranks",
                    "[data][slow]") {
  solve_collection<TestType>(401, std::numeric_limits<Size>::max());
}

CHECKMAT_RANKS_TEST(random_products, "products are right for random matrices and random cuts", "") {
  const TestType context;
  Random random{9};
  for (int trial = 0; trial < 15; ++trial) {
    CAPTURE(trial);
    multiply_at_random<TestType, double>(context, random);
    multiply_at_random<TestType, float>(context, random);
  }
}

CHECKMAT_RANKS_TEST(preconditioners, "each rank's block can be preconditioned, also a block of no rows", "") {
  const auto system = spread(TestType{}, model_problem("poisson2d:24"), 2);
  const auto iterations = [&](const auto& m) {
    Pcg pcg{system.op, m, {.check_interval = 7, .record_history = true}};
    const auto solved = system.solve(pcg);
    CHECK((solved.report.ok() && solved.report.status == Status::clean));
    CHECK(system.residual(solved) <= 1e-8);
    CHECK(std::ssize(solved.report.history) == solved.report.iterations + 1);
    CHECK((system.solve(pcg).x == solved.x));
    return solved.report.iterations;
  };
  const Size jacobi = iterations(mpi::jacobi(system.op));
  CHECK(std::abs(jacobi - solve(system.context, system.a, system.b).report.iterations) <= 2);
  CHECK(iterations(mpi::amg(system.op)) < jacobi / 2);
  CHECK(iterations(mpi::cholesky(system.op)) < jacobi / 2);

  const auto single = spread(system.context, convert<float>(system.a));
  CHECK(single.residual(single.solve_with_jacobi()) <= 1e-5);
}

CHECKMAT_RANKS_TEST(special_systems, "zeros, extreme scales and NaN on one rank are everyone's", "") {
  const TestType context;
  auto a = model_problem("poisson2d:8");
  auto system = spread(context, a);
  system.b = filled(a.rows, 0.0);
  CHECK((system.solve_with_jacobi().report.ok() && system.solve_with_jacobi().report.iterations == 0));
  for (const double size : {1.0, 1e150, 1e-150}) {
    system.b.back() = size;  // the other ranks' parts are zero
    const auto solved = system.solve_with_jacobi();
    CHECK((solved.report.status == Status::clean && system.residual(solved) <= 1e-8));
  }
  system.b.front() = std::numeric_limits<double>::quiet_NaN();
  const SolveReport broken = system.solve_with_jacobi().report;
  CHECK((broken.status == Status::unchecked && broken.outcome == Outcome::breakdown));
  const auto x = upload(context, system.cuts.part(system.b));
  auto y = allocate<double>(context, x.size());
  CHECK(system.op.multiply(1, x, 0, y).status == Status::unchecked);
  CHECK(system.op.multiply(0, x, 2, y).status == Status::unchecked);  // y holds NaN now
  CHECK_THROWS_WITH(system.op.multiply(rank_of() == 1 ? 0 : 1, x, 0, y),
                    ContainsSubstring("alpha: is 0 on some ranks only"));

  a.values.back() = -1;
  const SolveReport indefinite = spread(context, a).solve_with_jacobi().report;
  CHECK((indefinite.status == Status::clean && indefinite.outcome == Outcome::not_positive_definite));
  CHECK_THAT(indefinite.message,
             ContainsSubstring("rank 3: among the rows from 48 on, the diagonal of row 15"));
}

CHECKMAT_RANKS_TEST(new_values, "a solver follows update_values, which refuses another pattern", "") {
  auto system = spread(TestType{}, model_problem("poisson2d:8"));
  Pcg pcg{system.op, mpi::jacobi(system.op)};
  for (double& value : system.a.values) value *= value > 0 ? 3 : 2;
  system.op.update_values(system.cuts.part(system.a).view());
  CHECK(system.residual(system.solve(pcg)) <= 1e-8);

  auto other = system.cuts.part(system.a);
  for (double& value : other.values) value = 1;
  if (rank_of() == 2) ++other.columns.front();
  CHECK_THROWS_WITH(system.op.update_values(other.view()), ContainsSubstring("another pattern"));
  CHECK(system.residual(system.solve(pcg)) <= 1e-8);
}

CHECKMAT_RANKS_TEST(collectives, "an ordinary iteration has two collectives, checked or not", "") {
  auto system = spread(TestType{}, model_problem("poisson2d:24"));
  for (const bool checking : {true, false}) {
    system.context.set_checking(checking);
    const auto count = [&](Size iterations) {
      const Size before = wiretap().collectives;
      REQUIRE(system.solve_with_jacobi({.max_iterations = iterations}).report.iterations == iterations);
      return wiretap().collectives - before;
    };
    CHECK(count(30) - count(10) == 2 * 20);
  }
}

TEST_CASE("each rank builds its own part of a model problem") {
  on_ranks([] {
    for (const char* spec : {"poisson2d:1", "poisson3d:5", "box27x3:3", "shuffled3d:4", "circuit:301"}) {
      const auto whole = model_problem(spec);
      const auto expected = Cuts::even(MPI_COMM_WORLD, whole.rows).part(whole);
      for (const auto& part :
           {mpi::model_problem(MPI_COMM_WORLD, spec), mpi::own_rows(MPI_COMM_WORLD, whole)}) {
        CHECK((part.rows == expected.rows && part.offsets == expected.offsets));
        CHECK((part.columns == expected.columns && part.values == expected.values));
      }
    }
    CHECK_THROWS_WITH(mpi::model_problem(MPI_COMM_WORLD, "rmat:4"),
                      ContainsSubstring("cannot be built in parts"));
  });
}

#ifdef CHECKMAT_WITH_CUDA
/// Device memory that any MPI can reach.
class MappedMemory final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* address = nullptr;
    if (cudaMallocHost(&address, bytes) != cudaSuccess) throw std::bad_alloc{};
    return address;
  }
  void do_deallocate(void* address, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    cudaFreeHost(address);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

TEST_CASE("halos straight from the context's memory give the same bits, and ranks may mix back ends",
          "[cuda]") {
  on_ranks([] {
    const auto a = model_problem("poisson2d:16");
    const Cuts cuts = Cuts::even(MPI_COMM_WORLD, a.rows);
    MappedMemory memory;
    const Spread direct{Cuda{{.memory = &memory}}, cuts, a, {.cuda_aware = true}};
    const Spread staged{Cuda{}, cuts, a, {.cuda_aware = false}};
    const auto solved = direct.solve_with_jacobi();
    CHECK((solved.report.status == Status::clean && solved.x == staged.solve_with_jacobi().x));

    const auto mixed =
        rank_of() == 1 ? spread(Cuda{}, a).solve_with_jacobi() : spread(Cpu{}, a).solve_with_jacobi();
    CHECK((mixed.report.status == Status::clean && direct.residual(mixed) <= 1e-8));
  });
}
#endif

}  // namespace
}  // namespace checkmat::test
