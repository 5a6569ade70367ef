// The solver among a user's arrays, memory, streams and threads.

#include <future>
#include <utility>

#include "cholesky/fixture/solver.hpp"
#include "cholesky/fixture/watched_memory.hpp"
#include "gemm/fixture/graph.hpp"

namespace checkmat::test::cholesky {
namespace {

template <Backend B, Real T>
void expect_any_offsets_and_memory(const B& context, Precision precision) {
  const System system{model_problem("poisson3d:6"), precision};
  const Answer expected = expect_clean(*analyse(context, system), system);
  const CsrMatrix<T> a = convert<T>(system.a);
  const ResidentCsr<B, T, Index> narrow{context, a};
  const std::vector<Index> narrow_offsets = narrow.narrowed(a.offsets);
  std::vector<Cholesky<B, T>> solvers;
  solvers.emplace_back(context, ResidentCsr<B, T, Size>{context, a}.view());  // whose arrays are then freed
  solvers.emplace_back(context, narrow.view());
  solvers.emplace_back(context, CsrView<T, Index, Host>{a.rows, a.cols, narrow_offsets, a.columns, a.values});
  for (Cholesky<B, T>& solver : solvers) {
    CHECK((solver.rows() == a.rows && !solver.factored()));
    CHECK(solver.factor(narrow.values.view()).logdet == expected.factor.logdet);
    std::vector<T> values = a.values;
    CHECK(solver.factor(HostView<const T>{values}).logdet == expected.factor.logdet);
    std::ranges::fill(values, T{0});  // the solver has its own copy
    const auto [report, x] = solve_with(context, solver, convert<T>(system.b));
    CHECK((report.status == Status::clean && std::ranges::equal(x, expected.solved.x)));
  }
}

CHECKMAT_BACKEND_TEST("cholesky: either width of offsets, in either memory, gives the same bits",
                      "[cholesky]") {
  expect_any_offsets_and_memory<TestType, double>(TestType{}, Precision::f64);
  expect_any_offsets_and_memory<TestType, float>(TestType{}, Precision::f32);
}

/// A padded matrix that starts at the second element of its array.
template <Real T>
struct Padded {
  static constexpr T filler = -77;

  Padded(Size rows, Size cols, Layout layout)
      : shape{nullptr, rows, cols, layout, (layout == Layout::column_major ? rows : cols) + 3},
        elements(static_cast<std::size_t>((rows + 3) * (cols + 3) + 1), filler) {}

  T& operator()(Size i, Size j) { return elements[static_cast<std::size_t>(1 + shape.offset(i, j))]; }

  template <MemorySpace Space>
  [[nodiscard]] MatrixView<T, Space> in(Buffer<T, Space>& buffer) const {
    return {buffer.data() + 1, shape.rows(), shape.cols(), shape.layout(), shape.leading()};
  }

  HostMatrixView<T> shape;
  std::vector<T> elements;
};

template <Backend B, Real T>
void expect_columns(Cholesky<B, T>& solver, System system, Padded<T> b, Padded<T> x) {
  Random random{1};
  const Index n = system.a.rows;
  const Size count = b.shape.cols();
  for (Size j = 0; j < count; ++j) {
    const auto column = normal_vector<T>(n, random, j == 2 ? 0 : j % 2 == 0 ? 1e-9 : 1e9);
    for (Index i = 0; i < n; ++i) b(i, j) = column[static_cast<std::size_t>(i)];
  }
  auto resident_b = upload(solver.context(), b.elements);
  auto resident_x = upload(solver.context(), x.elements);
  const SolveReport report = solver.solve(b.in(resident_b), x.in(resident_x));
  CHECK((download(solver.context(), resident_b) == b.elements));
  x.elements = download(solver.context(), resident_x);
  for (Size j = 0; j < count; ++j) {
    CAPTURE(j);
    Solved<double> solved{report, {}};
    for (Index i = 0; i < n; ++i) {
      system.b[static_cast<std::size_t>(i)] = b(i, j);
      solved.x.push_back(std::exchange(x(i, j), x.filler));
    }
    expect_solution(system, solved);
  }
  CHECK(std::ranges::count(x.elements, x.filler) == std::ssize(x.elements));
}

template <Backend B, Real T>
void expect_any_layout(const B& context, Precision precision) {
  const System system{model_problem("poisson3d:9"), precision};
  const CsrMatrix<T> a = convert<T>(system.a);
  Cholesky solver{context, a.view()};
  expect_factor(system, solver.factor(a.view().values));
  for (const Size count : {1, 3, 4, 9}) {
    for (const Layout of_b : {Layout::column_major, Layout::row_major}) {
      for (const Layout of_x : {Layout::column_major, Layout::row_major}) {
        CAPTURE(count, of_b, of_x);
        expect_columns<B, T>(solver, system, {a.rows, count, of_b}, {a.rows, count, of_x});
      }
    }
  }
}

CHECKMAT_BACKEND_TEST("cholesky: many right-hand sides in any layout leave the padding alone", "[cholesky]") {
  expect_any_layout<TestType, double>(TestType{}, Precision::f64);
  expect_any_layout<TestType, float>(TestType{}, Precision::f32);
}

CHECKMAT_BACKEND_TEST("cholesky: refactoring and solving allocate nothing", "[cholesky]") {
  WatchedMemory<TestType> memory;
  const TestType plain;
  System system{model_problem("poisson3d:15"), Precision::f64};
  {
    Cholesky solver{memory.context(), system.a.view()};
    const CholeskyAnalysis& analysis = solver.analysis();
    const auto factor_bytes = static_cast<std::size_t>(analysis.factor_nonzeros) * sizeof(double);
    CHECK(memory.bytes < factor_bytes);
    expect_factor(system, solver.factor(system.a.view().values));
    CHECK(solver.workspace_bytes() == memory.bytes);
    CHECK((memory.bytes > factor_bytes && memory.bytes <= analysis.workspace_bytes));

    memory.most_allocations = memory.allocations;
    for (int step = 0; step < 3; ++step) {
      for (double& value : system.a.values) value *= 3;
      system.logdet += system.a.rows * std::log(3.0);
      expect_factor(system, solver.factor(system.a.view().values));
      expect_solution(system, solve_with(plain, solver, system.b));
    }
  }
  CHECK(memory.blocks.empty());
}

CHECKMAT_BACKEND_TEST("cholesky: whichever allocation fails, it works once there is memory", "[cholesky]") {
  const System system{model_problem("poisson2d:12"), Precision::f64};
  Size granted = 0;
  for (bool refused = true; refused; ++granted) {
    CAPTURE(granted);
    WatchedMemory<TestType> memory;
    Cholesky solver{memory.context(), system.a.view()};
    memory.most_allocations = memory.allocations + granted;
    try {
      refused = !solver.factor(system.a.view().values).ok();
      REQUIRE(!refused);
    } catch (const OutOfMemory& error) {
      CHECK_THAT(error.what(), Catch::Matchers::ContainsSubstring("bytes"));
      CHECK(!solver.factored());
    }
    memory.most_allocations = std::numeric_limits<Size>::max();
    expect_factor(system, solver.factor(system.a.view().values));
    expect_solution(system, solve_with(TestType{}, solver, system.b));
  }
  CHECK(granted > 1);
}

/// An arrow that points the wrong way fills in completely.
template <Backend B>
void expect_too_large(const B& context, Index n) {
  const Matrix a = arrow(n, 0);
  Cholesky solver{context, a.view(), natural_order};
  const CholeskyAnalysis& analysis = solver.analysis();
  CHECK(analysis.factor_nonzeros == Size{n} * (n + 1) / 2);
  CHECK(analysis.workspace_bytes / sizeof(double) > static_cast<std::size_t>(analysis.factor_nonzeros));
  for (int attempt = 0; attempt < 2; ++attempt) {
    CHECK_THROWS_MATCHES(solver.factor(a.view().values), OutOfMemory,
                         Catch::Matchers::Predicate<OutOfMemory>([&](const OutOfMemory& error) {
                           return std::string{error.what()}.find(std::to_string(analysis.workspace_bytes)) !=
                                  std::string::npos;
                         }));
  }
  const System small{arrow(100, 0), Precision::f64};
  expect_clean(*analyse(context, small), small);
}

CHECKMAT_BACKEND_TEST("cholesky: a factor past 2^31 elements that does not fit names its bytes",
                      "[cholesky]") {
  WatchedMemory<TestType> memory;
  memory.most_bytes = std::size_t{1} << 28;
  expect_too_large(memory.context(), 66'000);
}

CHECKMAT_BACKEND_TEST("cholesky: a factor of many terabytes is refused at once", "[cholesky][slow]") {
  expect_too_large(TestType{}, 2'000'000);
}

CHECKMAT_BACKEND_TEST("cholesky: results repeat bit for bit, with two solvers on one context", "[cholesky]") {
  const TestType context;
  const System first{model_problem("poisson3d:12"), Precision::f64};
  const System second{model_problem("poisson2d:30"), Precision::f32};
  const Answer first_alone = expect_clean(*analyse(context, first, {.threads = 1}), first);
  const Answer second_alone = expect_clean(*analyse(context, second, {.threads = 1}), second);
  const auto one = analyse(context, first, {.threads = 3});
  const auto other = analyse(context, second, {.threads = 3});
  for (int round = 0; round < 3; ++round) {
    Answer a{one->factor(first.a.values), {}};
    Answer b{other->factor(second.a.values), {}};
    a.solved = one->solve(first.b);
    b.solved = other->solve(second.b);
    CHECK(a.has_the_bits_of(first_alone));
    CHECK(b.has_the_bits_of(second_alone));
  }
}

// Padding, and what lies above a panel's diagonal, are fetched along with their neighbours.
CHECKMAT_BACKEND_TEST("cholesky: what its memory held before reaches no result", "[cholesky]") {
  Random random{11};
  for (const auto& [pivots, below] : {std::pair{1, 2}, {5, 3}, {65, 33}, {67, 129}, {130, 66}}) {
    for (const Precision precision : precisions) {
      CAPTURE(pivots, below, to_string(precision));
      const System system{bordered(2, pivots, below, below + 1, random), precision};
      const auto answer_over = [&](int filler) {
        WatchedMemory<TestType> memory;
        memory.filler = filler;
        return expect_clean(*analyse(memory.context(), system, natural_order), system);
      };
      const Answer over_zeros = answer_over(0);
      CHECK(answer_over(0xFF).has_the_bits_of(over_zeros));  // NaN
      CHECK(answer_over(0x7E).has_the_bits_of(over_zeros));  // huge numbers
    }
  }
}

TEST_CASE("cholesky: any number of threads gives right answers that repeat", "[cholesky][cpu]") {
  const System system{model_problem("poisson3d:14"), Precision::f64};
  for (const int threads : {1, 3, 16}) {
    CAPTURE(threads);
    const auto solver = analyse(Cpu{{.threads = threads}}, system);
    const Answer first = expect_clean(*solver, system);
    CHECK(first.solved.report.iterations == 0);
    CHECK(expect_clean(*solver, system).has_the_bits_of(first));
  }
}

CHECKMAT_BACKEND_TEST("cholesky: two contexts work on two threads", "[cholesky]") {
  Random random{2};
  const std::array systems{System{model_problem("poisson3d:10"), Precision::f64},
                           System{bordered(2, 70, 200, 260, random), Precision::f64}};
  const auto work = [](const System& system) {  // Catch2's assertions are for one thread
    const auto solver = analyse(TestType{}, system);
    std::vector<Answer> answers(5);
    for (Answer& answer : answers) answer = {solver->factor(system.a.values), solver->solve(system.b)};
    return answers;
  };
  std::array running{std::async(std::launch::async, work, systems[0]),
                     std::async(std::launch::async, work, systems[1])};
  for (std::size_t k = 0; k < running.size(); ++k) {
    for (const Answer& answer : running[k].get()) {
      expect_factor(systems[k], answer.factor);
      expect_solution(systems[k], answer.solved);
    }
  }
}

#ifdef CHECKMAT_WITH_CUDA

TEST_CASE("cholesky: a factor past 2^31 elements is right, or names the memory it needs",
          "[cholesky][cuda]") {
  const Matrix a = arrow(66'000, 0);
  const System system{a, Precision::f64, arrow_logdet(a, 0)};
  const auto solver = analyse(Cuda{}, system, natural_order);
  REQUIRE(solver->analysis().factor_nonzeros > Size{1} << 31);
  try {
    CHECK(expect_clean(*solver, system).solved.report.iterations <= 2);
  } catch (const OutOfMemory& error) {
    std::size_t free = 0;
    std::size_t total = 0;
    REQUIRE(cudaMemGetInfo(&free, &total) == cudaSuccess);
    WARN(error.what());
    CHECK(solver->analysis().workspace_bytes > free / 10 * 9);
  }
}

TEST_CASE("cholesky: it repeats its bits 100 times beside a busy stream", "[cholesky][cuda]") {
  const auto stream = make_stream();
  const auto busy_stream = make_stream();
  const Cuda busy{busy_stream.get()};
  const System system{model_problem("poisson3d:40"), Precision::f64, 0.0};
  SparseOperator other{busy, system.a.view()};
  const auto u = upload(busy, system.b);
  auto v = allocate<double>(busy, system.a.rows);

  const auto solver = analyse(Cuda{stream.get()}, system);
  const Answer first{solver->factor(system.a.values), solver->solve(system.b)};
  expect_solution(system, first.solved);
  for (int run = 0; run < 100; ++run) {
    const auto disturb = [&] {
      for (int k = 0; k < 200; ++k) static_cast<void>(other.multiply_async(1, u, 0, v));
    };
    disturb();
    Answer answer{solver->factor(system.a.values), {}};
    disturb();
    answer.solved = solver->solve(system.b);
    REQUIRE((answer.factor.status == Status::clean && answer.solved.report.status == Status::clean));
    REQUIRE(answer.has_the_bits_of(first));
  }
  CHECK(other.multiply_async(1, u, 0, v).get().status == Status::clean);
}

#endif

}  // namespace
}  // namespace checkmat::test::cholesky
