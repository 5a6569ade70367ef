// Faults on one rank, in halos and in reductions.

#include <array>
#include <iostream>
#include <map>

#include "spread.hpp"

namespace checkmat::test {
namespace {

/// Well conditioned, so that a solve is short.
CsrMatrix<double> quick_matrix() {
  auto a = model_problem("shuffled3d:5");
  for (double& value : a.values) value *= value > 0 ? 8 : 1;
  return a;
}

Size sum_over(MPI_Comm communicator, Size own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT64_T, MPI_SUM, communicator);
  return own;
}

/// Runs `work` with the faults on one rank, and gives how many fired.
template <class Context>
Size struck(Spread<Context, double>& system, int rank, const FaultOptions& faults,
            const std::function<void()>& work) {
  const auto injector = rank_of() == rank ? inject(system.context, faults) : nullptr;
  work();
  system.context.set_injector(nullptr);
  return sum_over(system.cuts.communicator, injector ? injector->faults_injected() : 0);
}

/// A third of the trials each strike halos, reductions and all else; one in ten is persistent.
FaultOptions plan_for(int trial, int ranks, Size window, Random& random) {
  constexpr std::array own_sites{Site::compute,  Site::output,         Site::matrix_value,
                                 Site::vector,   Site::matrix_index,   Site::scalar,
                                 Site::snapshot, Site::preconditioner, Site::checksum};
  Site site = own_sites.at(random() % own_sites.size());
  if (trial % 3 == 0) site = Site::reduction;
  if (trial % 3 == 1 && ranks > 1) site = Site::halo;
  return {.kind = fault_kinds.at(random() % fault_kinds.size()),
          .persistent = random() % 10 == 0,
          .site = site,
          .window = window,
          .seed = random()};
}

/// Each trial is judged by the residual of the gathered x alone.
template <class Context>
void run_campaign(MPI_Comm first, int ranks, int trials, bool checking, std::map<std::string, int>& endings) {
  const auto a = quick_matrix();
  Spread system{Context{}, Cuts::even(first, a.rows, ranks == most_ranks ? 2 : -1), a};
  system.context.set_checking(checking);
  const auto reference = system.solve_with_jacobi();
  const PcgOptions options{.max_iterations = 100, .check_interval = 4};
  Pcg pcg{system.op, mpi::jacobi(system.op), options};
  Random random{static_cast<unsigned>(ranks)};
  for (int done = 0; done < trials;) {
    const auto rank = static_cast<int>(random() % static_cast<unsigned>(ranks));
    const FaultOptions faults = plan_for(done, ranks, reference.report.iterations, random);
    CAPTURE(rank, to_string(faults.kind), to_string(*faults.site), faults.persistent, faults.seed);
    Solved<double> solved;
    const bool fired = struck(system, rank, faults, [&] { solved = system.solve(pcg); }) > 0;
    const SolveReport& report = solved.report;
    if (faults.site != Site::halo && faults.site != Site::reduction) {
      system.op.update_values(system.cuts.part(a).view());  // or damage that was never read would add up
      if (!checking) pcg = Pcg{system.op, mpi::jacobi(system.op), options};
    }
    // A snapshot's strike may change nothing, though its companion, which forces the rollback, does.
    if (!fired && checking)
      CHECK((solved.x == reference.x && (report.status == Status::clean || faults.site == Site::snapshot)));
    if (!fired) continue;
    ++done;
    const bool wrong = report.ok() && !(system.residual(solved) <= 1.001e-8);
    ++endings[wrong ? "silently wrong" : !checking ? "other" : std::string{to_string(report.status)}];
    if (!checking) continue;
    CHECK((report.ok() || report.status == Status::failed));
    if (report.status != Status::clean) CHECK(report.faulty_ranks == std::vector{rank});
    if (!faults.persistent && (faults.site == Site::halo || faults.site == Site::reduction))
      CHECK((report.status == Status::corrected && solved.x == reference.x));
  }
}

template <class Context>
std::map<std::string, int> campaign(const std::array<int, most_ranks>& trials, bool checking) {
  std::map<std::string, int> endings;
  for (int ranks = 1; const int count : trials) {
    on_first(ranks, [&](MPI_Comm first) { run_campaign<Context>(first, ranks, count, checking, endings); });
    ++ranks;
  }
  for (const auto& [ending, count] : endings) {
    if (rank_of() == 0)
      std::cout << (checking ? "checked, " : "unchecked, ") << ending << ": " << count << '\n';
  }
  return endings;
}

CHECKMAT_RANKS_TEST(thousand_faults, "of 1000 faults in ranks, halos and reductions none is silently wrong",
                    "") {
  auto endings = campaign<TestType>({100, 300, 300, 300}, true);
  CHECK(endings["silently wrong"] == 0);
  if (rank_of() == 0) CHECK(endings["corrected"] > 750);
}

CHECKMAT_RANKS_TEST(unchecked_faults, "without checks the same judge finds wrong answers", "") {
  auto endings = campaign<TestType>({0, 90, 0, 0}, false);
  if (rank_of() == 0) CHECK(endings["silently wrong"] > 0);
}

CHECKMAT_RANKS_TEST(named_rank, "all ranks roll back together, and only the faulty one has an event", "") {
  auto system = spread(TestType{}, model_problem("poisson2d:12"));
  Pcg pcg{system.op, mpi::amg(system.op)};
  const auto reference = system.solve(pcg);
  const auto events = record_events(system.context);
  Solved<double> solved;
  FaultOptions faults{.kind = FaultKind::random, .site = Site::vector, .window = 8};
  REQUIRE(struck(system, 2, faults, [&] { solved = system.solve(pcg); }) == 1);
  CHECK((solved.report.status == Status::corrected && solved.x == reference.x));
  CHECK(solved.report.faulty_ranks == std::vector{2});
  CHECK(events->size() == (rank_of() == 2 ? 1U : 0U));

  faults = {.kind = FaultKind::nan, .persistent = true, .site = Site::halo};
  REQUIRE(struck(system, 1, faults, [&] { solved = system.solve(pcg); }) == 1);
  CHECK((solved.report.status == Status::failed && solved.report.faulty_ranks == std::vector{1}));
  CHECK_THAT(solved.report.message,
             Catch::Matchers::ContainsSubstring("a halo between ranks does not match its digest, on rank 1"));
  CHECK((system.solve(pcg).x == reference.x));
}

CHECKMAT_RANKS_TEST(struck_lists, "a rank that packs its halo by a damaged list is the only one named", "") {
  const TestType context;
  int named = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    // Most of its indices are in those lists. It is made anew, or damage that was never read would be found
    // later.
    auto system = spread(context, model_problem("poisson2d:2"));
    system.b = {1, 2, 3, 5};
    Pcg pcg{system.op, mpi::jacobi(system.op)};
    const auto rank = static_cast<int>(seed % most_ranks);
    const FaultOptions faults{
        .kind = FaultKind::random, .site = Site::matrix_index, .window = 2, .seed = seed};
    Solved<double> solved;
    struck(system, rank, faults, [&] { solved = system.solve(pcg); });
    CHECK((solved.report.ok() && system.residual(solved) <= 1e-8));
    if (solved.report.status != Status::clean) {
      CHECK(solved.report.faulty_ranks == std::vector{rank});
      ++named;
    }
  }
  CHECK(named > 10);
}

CHECKMAT_RANKS_TEST(struck_products, "a struck product is done again by all ranks", "") {
  auto system = spread(TestType{}, quick_matrix(), 0);
  Random random{3};
  const auto x = upload(system.context, system.cuts.part(normal_vector(system.a.rows, random)));
  const auto before = system.cuts.part(normal_vector(system.a.rows, random));
  auto y = allocate<double>(system.context, x.size());
  const auto multiply = [&](bool scaled) {
    copy(system.context, before, y);
    return scaled ? system.op.multiply(-0.5, x, 3, y) : system.op.multiply(1, x, 0, y);
  };
  for (const Site site : {Site::halo, Site::output, Site::matrix_value, Site::reduction}) {
    for (unsigned trial = 0; trial < 16; ++trial) {
      const unsigned seed = trial / 2;
      const bool scaled = trial % 2 == 1;
      CAPTURE(to_string(site), seed, scaled);
      REQUIRE(multiply(scaled).ok());
      const auto reference = download(system.context, y);
      const FaultOptions faults{
          .kind = FaultKind::random, .persistent = seed == 7, .site = site, .seed = seed};
      Report report;
      const Size fired = struck(system, 2, faults, [&] { report = multiply(scaled); });
      CHECK(same_everywhere(MPI_COMM_WORLD, std::string{to_string(report.status)}));
      CHECK((report.ok() ? download(system.context, y) == reference : faults.persistent));
      if (site != Site::matrix_value) CHECK((report.status != Status::clean) == (fired > 0));
    }
  }
}

CHECKMAT_RANKS_TEST(struck_scaling, "a fault in the scaling of y is undone from its old values", "") {
  auto system = spread(TestType{}, quick_matrix(), 0);
  Random random{4};
  const auto before = system.cuts.part(normal_vector(system.a.rows, random));
  auto tripled = before;
  for (double& value : tripled) value *= 3;
  const auto x = upload(system.context, before);
  for (unsigned seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    auto y = upload(system.context, before);
    const FaultOptions faults{.persistent = seed == 7, .site = Site::compute, .bit = 40, .seed = seed};
    Report report;
    REQUIRE(struck(system, 2, faults, [&] { report = system.op.multiply(0, x, 3, y); }) == 1);
    CHECK(report.status == (faults.persistent ? Status::failed : Status::corrected));
    if (report.ok()) CHECK(download(system.context, y) == tripled);
  }
}

CHECKMAT_RANKS_TEST(struck_near_overflow,
                    "a product near overflow is never called clean, whatever a fault makes of it", "") {
  auto system = spread(TestType{}, quick_matrix());
  const Index row = system.a.rows - 1;  // of the last rank
  for (const double extreme : {1e306, 1e308, std::numeric_limits<double>::quiet_NaN()}) {
    auto whole = filled(system.a.rows, 1.0);
    whole.back() = extreme;
    const auto wide = system.cuts.part(whole);
    const auto x = upload(system.context, wide);
    for (const double alpha : {0.0, 1.0}) {
      CAPTURE(extreme, alpha);
      auto y = upload(system.context, wide);
      const FaultOptions faults{
          .kind = FaultKind::zero, .site = Site::compute, .element = row - system.cuts.firsts[3]};
      Report report;
      struck(system, 3, faults, [&] { report = system.op.multiply(alpha, x, 40 * (1 - alpha), y); });
      CHECK(report.status == Status::unchecked);
    }
  }
}

TEST_CASE("any reduction of a solve may be damaged on its way, the last one too") {
  on_ranks([] {
    const auto system = spread(Cpu{}, quick_matrix());
    Pcg pcg{system.op, mpi::jacobi(system.op), {.check_interval = 4}};
    wiretap().damage_after = -1;
    const auto reference = system.solve(pcg);
    const Size reductions = -1 - wiretap().damage_after;
    Size corrected = 0;
    for (Size k = 0; k < reductions; ++k) {
      if (rank_of() == k % most_ranks) wiretap().damage_after = k;
      const auto solved = system.solve(pcg);
      CHECK((solved.report.ok() && solved.x == reference.x && solved.report.repeated_iterations == 0));
      corrected += solved.report.status == Status::corrected ? 1 : 0;
    }
    CHECK(corrected >= reductions - 3);  // the last three make the report, and are too late to be in it
  });
}

}  // namespace
}  // namespace checkmat::test
