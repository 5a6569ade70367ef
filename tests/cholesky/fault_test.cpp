// Faults in a factorisation, in a solve, and in between.

#include <algorithm>

#include "cholesky/fixture/rehearsal.hpp"
#include "cholesky/fixture/watched_memory.hpp"

namespace checkmat::test::cholesky {
namespace {

constexpr std::array sites{Site::compute,  Site::output, Site::matrix_value, Site::matrix_index,
                           Site::checksum, Site::factor, Site::vector};

template <Backend B>
void rehearse_every_site(Call call, const char* matrix, unsigned seeds) {
  for (const Precision precision : precisions) {
    Rehearsal<B> rehearsal{{model_problem(matrix), precision}};
    for (const Site site : sites) {
      for (const bool persistent : {false, true}) rehearse(rehearsal, call, site, persistent, seeds);
    }
    rehearsal.expect_recovery();
  }
}

CHECKMAT_BACKEND_TEST("cholesky: no fault in a factorisation gives a wrong answer", "[cholesky]") {
  rehearse_every_site<TestType>(Call::factor, "poisson3d:7", 2);
}

CHECKMAT_BACKEND_TEST("cholesky: no fault in a solve gives a wrong answer", "[cholesky]") {
  rehearse_every_site<TestType>(Call::solve, "poisson3d:7", 2);
}

CHECKMAT_BACKEND_TEST("cholesky: values that come in another order than the entries are guarded too",
                      "[cholesky]") {
  Matrix a = model_problem("poisson3d:6");
  for (std::size_t row = 0; row + 1 < a.offsets.size(); ++row) {
    std::reverse(a.columns.begin() + a.offsets[row], a.columns.begin() + a.offsets[row + 1]);
    std::reverse(a.values.begin() + a.offsets[row], a.values.begin() + a.offsets[row + 1]);
  }
  Rehearsal<TestType> rehearsal{{a, Precision::f64}};
  for (const Call call : {Call::factor, Call::solve}) {
    for (const Site site : {Site::matrix_value, Site::matrix_index})
      rehearse(rehearsal, call, site, false, 2);
  }
  rehearsal.expect_recovery();
}

CHECKMAT_BACKEND_TEST("cholesky: no fault among larger fronts gives a wrong answer", "[cholesky][slow]") {
  for (const Call call : {Call::factor, Call::solve}) rehearse_every_site<TestType>(call, "box27x3:7", 2);
}

#ifdef CHECKMAT_WITH_CUDA

TEST_CASE("cholesky: no fault among the vendor's fronts gives a wrong answer", "[cholesky][cuda]") {
  const Matrix a = model_problem("poisson3d:40");
  Rehearsal<Cuda> rehearsal{{a, Precision::f64, analyse(Cpu{}, Precision::f64, a)->factor(a.values).logdet}};
  for (const Site site : {Site::compute, Site::output, Site::factor}) {
    for (const bool persistent : {false, true}) rehearse(rehearsal, Call::factor, site, persistent, 4);
  }
}

#endif

CHECKMAT_BACKEND_TEST("cholesky: several faults at once give no wrong answer", "[cholesky]") {
  Rehearsal<TestType> rehearsal{{model_problem("poisson3d:7"), Precision::f64}};
  int corrected = 0;
  for (unsigned seed = 0; seed < 48; ++seed) {
    CAPTURE(seed);
    const Answer answer = rehearsal.strike(seed / 6 % 2 == 0 ? Call::factor : Call::solve,
                                           {.kind = fault_kinds[seed % 6], .count = 3, .seed = seed});
    corrected += judge(rehearsal.system, answer, *rehearsal.events) == Status::corrected ? 1 : 0;
  }
  CHECK(corrected >= 36);
  rehearsal.expect_recovery();
}

CHECKMAT_BACKEND_TEST("cholesky: tables of many chunks are restored at the first try", "[cholesky]") {
  Rehearsal<TestType> rehearsal{{model_problem("box27x3:10"), Precision::f64}};
  for (unsigned seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    const Answer answer = rehearsal.strike(seed % 2 == 0 ? Call::factor : Call::solve,
                                           {.count = 3, .site = Site::matrix_index, .seed = seed});
    CHECK(judge(rehearsal.system, answer, *rehearsal.events) == Status::corrected);
    CHECK(answer.has_the_bits_of(rehearsal.healthy));
    CHECK((rehearsal.events->size() == 1 && !rehearsal.events->front().persistent));
  }
}

/// The first pivot of the root.
FaultOptions negative_pivot(Precision precision, bool persistent = false) {
  return {.persistent = persistent,
          .site = Site::compute,
          .element = 0,
          .bit = precision == Precision::f64 ? 63 : 31};
}

CHECKMAT_BACKEND_TEST("cholesky: a pivot that a fault made negative is retried, and only its front",
                      "[cholesky]") {
  for (const Precision precision : precisions) {
    Rehearsal<TestType> rehearsal{{model_problem("poisson3d:8"), precision}};
    const Answer answer = rehearsal.strike(Call::factor, negative_pivot(precision));
    expect_factor(rehearsal.system, answer.factor, Status::corrected);
    expect_solution(rehearsal.system, answer.solved);
    CHECK(answer.has_the_bits_of(rehearsal.healthy));

    REQUIRE(rehearsal.events->size() == 1);
    const Event& event = rehearsal.events->front();
    CHECK(event.operation == "cholesky-factor");
    CHECK((event.action == Action::replayed && !event.persistent && event.elements == 1));
    CHECK((event.uuid == rehearsal.context.uuid() && !event.message.empty()));
    const std::vector<Index> order = rehearsal.solver->permutation();
    CHECK(order.end() - std::ranges::find(order, event.row) <= rehearsal.solver->analysis().largest_front);
    CHECK(event.row >= 0);
  }
}

CHECKMAT_BACKEND_TEST("cholesky: a pivot that stays negative is not blamed on the matrix", "[cholesky]") {
  for (const Precision precision : precisions) {
    Rehearsal<TestType> rehearsal{{model_problem("poisson3d:8"), precision}};
    for (const int retries : {0, 1, 3, 10}) {
      rehearsal.context.set_max_retries(retries);
      const FactorReport report = rehearsal.strike(Call::factor, negative_pivot(precision, true)).factor;
      INFO(retries << ' ' << describe(report));
      CHECK((report.status == Status::failed && report.outcome != Outcome::not_positive_definite));
      CHECK((std::isnan(report.logdet) && !rehearsal.solver->factored()));
      REQUIRE(rehearsal.events->size() == 1);
      CHECK(rehearsal.events->front().action == Action::gave_up);
      CHECK((rehearsal.events->front().persistent || retries == 0));
      CHECK(!rehearsal.solver->solve(rehearsal.system.b).report.ok());
      rehearsal.expect_recovery();
    }
  }
}

CHECKMAT_BACKEND_TEST("cholesky: small errors are caught, once or repeating", "[cholesky]") {
  // The scaled root's first diagonal element is about 1, so bit k is an error of about 2^(k − 52).
  Rehearsal<TestType> rehearsal{{model_problem("poisson3d:8"), Precision::f64}};
  for (const Site site : {Site::compute, Site::output}) {
    for (int bit = 0; bit < 63; bit += 2) {
      CAPTURE(to_string(site), bit);
      const Answer once = rehearsal.strike(Call::factor, {.site = site, .element = 0, .bit = bit});
      const Status status = judge(rehearsal.system, once, *rehearsal.events);
      if (bit >= 14) CHECK((status == Status::corrected && once.has_the_bits_of(rehearsal.healthy)));
      if (bit >= 14 && bit < 52)
        CHECK(std::abs(rehearsal.events->at(0).gap) > rehearsal.events->at(0).threshold);
      const Answer always =
          rehearsal.strike(Call::factor, {.persistent = true, .site = site, .element = 0, .bit = bit});
      CHECK((judge(rehearsal.system, always, *rehearsal.events) != Status::clean || bit < 20));
    }
  }
}

CHECKMAT_BACKEND_TEST("cholesky: with no retries a fault is failed", "[cholesky]") {
  Rehearsal<TestType> rehearsal{{model_problem("poisson3d:6"), Precision::f64}};
  rehearsal.context.set_max_retries(0);
  for (const Call call : {Call::factor, Call::solve}) {
    for (const Site site : {Site::compute, Site::output}) {
      CAPTURE(call, to_string(site));
      const Answer answer = rehearsal.strike(call, {.kind = FaultKind::nan, .site = site, .element = 0});
      CHECK(judge(rehearsal.system, answer, *rehearsal.events) == Status::failed);
      rehearsal.expect_recovery();
    }
  }
}

CHECKMAT_BACKEND_TEST("cholesky: with checking off the bits are the same, and a fault goes through",
                      "[cholesky]") {
  Rehearsal<TestType> rehearsal{{model_problem("poisson3d:8"), Precision::f64}};
  rehearsal.context.set_checking(false);
  const Answer plain = rehearsal.strike(Call::factor, {.count = 0});
  expect_factor(rehearsal.system, plain.factor, Status::unchecked);
  expect_solution(rehearsal.system, plain.solved, Status::unchecked);
  CHECK(plain.has_the_bits_of(rehearsal.healthy));

  // A factor that was made without digests is no fault once checking is back.
  rehearsal.context.set_checking(true);
  const auto [report, x] = rehearsal.solver->solve(rehearsal.system.b);
  CHECK((report.ok() && report.faults_detected == 0 && x == plain.solved.x));

  rehearsal.context.set_checking(false);
  const Answer struck = rehearsal.strike(Call::factor, {.site = Site::output, .element = 0, .bit = 44});
  CHECK((struck.factor.ok() && struck.factor.status == Status::unchecked && rehearsal.events->empty()));
  CHECK(!rehearsal.system.has_logdet(struck.factor.logdet));
  expect_solution(rehearsal.system, struck.solved, Status::unchecked);
  CHECK(struck.solved.report.iterations > 0);
}

template <Backend B>
void flip_bit(const B& context, std::byte* block, std::size_t bit) {
  const VectorView<std::byte, typename B::Space> place{block + bit / 8, 1};
  std::vector<std::byte> byte = download(context, place);
  byte[0] ^= std::byte{1} << bit % 8;
  copy(context, byte, place);
}

CHECKMAT_BACKEND_TEST("cholesky: a factor that decays in the user's memory is rebuilt by the next solve",
                      "[cholesky]") {
  WatchedMemory<TestType> memory;
  Rehearsal<TestType> rehearsal{{model_problem("poisson3d:10"), Precision::f64}, memory.context()};
  // The largest block holds the factor, whose first diagonal element is √a₀₀ times a power of two.
  const auto [block, bytes] =
      *std::ranges::max_element(memory.blocks, {}, [](const auto& entry) { return entry.second; });
  const Index first = rehearsal.solver->permutation()[0];
  const double root = std::sqrt(value_at(rehearsal.system.a, first, first));
  const std::vector<double> stored =
      download(rehearsal.context, VectorView<double, typename TestType::Space>{
                                      reinterpret_cast<double*>(block), static_cast<Size>(bytes / 8)});
  const auto found = std::ranges::find_if(stored, [&](double element) {
    return element > 0 && std::abs(std::remainder(std::log2(element / root), 1)) < 1e-14;
  });
  REQUIRE(found != stored.end());

  for (const std::size_t bit : {0U, 31U, 62U, 63U}) {
    CAPTURE(bit);
    rehearsal.events->clear();
    flip_bit(rehearsal.context, block + 8 * (found - stored.begin()), bit);
    const Solved<double> solved = rehearsal.solver->solve(rehearsal.system.b);
    expect_solution(rehearsal.system, solved, Status::corrected);
    CHECK((solved.x == rehearsal.healthy.solved.x));
    REQUIRE(rehearsal.events->size() == 1);
    const Event& event = rehearsal.events->front();
    CHECK((event.operation == "cholesky-solve" && event.site == Site::factor && !event.persistent));
    CHECK((event.elements > 0 && event.elements < rehearsal.solver->analysis().supernodes / 2));
    expect_solution(rehearsal.system, rehearsal.solver->solve(rehearsal.system.b));
  }
}

CHECKMAT_BACKEND_TEST("cholesky: a bit may flip anywhere in its memory between calls", "[cholesky]") {
  WatchedMemory<TestType> memory;
  Rehearsal<TestType> rehearsal{{model_problem("poisson3d:6"), Precision::f64}, memory.context()};
  Random random{3};
  int corrected = 0;
  for (int trial = 0; trial < 300; ++trial) {
    CAPTURE(trial);
    rehearsal.events->clear();
    const auto [block, bytes] = *std::next(memory.blocks.begin(), trial / 2 % std::ssize(memory.blocks));
    const std::size_t bit = random() % (8 * bytes);
    CAPTURE(bytes, bit);
    flip_bit(rehearsal.context, block, bit);
    Answer answer{rehearsal.healthy.factor, {}};
    if (trial % 2 == 0) answer.factor = rehearsal.solver->factor(rehearsal.system.a.values);
    answer.solved = rehearsal.solver->solve(rehearsal.system.b);
    const Status status = judge(rehearsal.system, answer, *rehearsal.events);
    CHECK(status != Status::failed);
    corrected += status == Status::corrected ? 1 : 0;
  }
  CHECK(corrected > 10);
}

}  // namespace
}  // namespace checkmat::test::cholesky
