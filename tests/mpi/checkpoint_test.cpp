// A checkpoint counts once every rank has it.

#include <filesystem>
#include <set>

#include "spread.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Oldest first.
std::set<std::filesystem::path> checkpoints_in(const std::string& folder) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator{folder}) {
    if (entry.path().extension() == ".ckpt") files.insert(entry.path());
  }
  return files;
}

void between_solves(const std::function<void()>& change) {
  mpi::together(MPI_COMM_WORLD, [] {});
  mpi::together(MPI_COMM_WORLD, [&] {
    if (rank_of() == 0) change();
  });
}

CHECKMAT_RANKS_TEST(resuming, "ranks resume from the newest checkpoint that all have, with the same bits",
                    "") {
  const auto system = spread(TestType{}, model_problem("poisson2d:16"), 3);
  Pcg pcg{system.op, mpi::jacobi(system.op)};
  const auto reference = system.solve(pcg);
  const PcgCheckpoints checkpoints{.folder = shared_folder("a"), .every = 5, .keep = 1};
  const auto until = [&](Size limit) {
    pcg.set_options({.max_iterations = limit});
    return system.solve(pcg, checkpoints);
  };
  const auto newest_of_rank_2 = [&] { return *checkpoints_in(checkpoints.folder / "rank-2").rbegin(); };

  CHECK(until(5).report.resumed_from == 0);
  between_solves([&] { std::filesystem::remove(newest_of_rank_2()); });  // killed in the very first save
  const SolveReport afresh = until(15).report;
  CHECK((afresh.resumed_from == 0 && afresh.warnings.size() == 3));
  CHECK(until(20).report.resumed_from == 15);

  between_solves([&] { std::filesystem::remove(newest_of_rank_2()); });
  CHECK(until(25).report.resumed_from == 15);
  between_solves([&] { std::filesystem::resize_file(newest_of_rank_2(), 100); });
  const auto finished = until(1000);
  CHECK(finished.report.resumed_from == 20);
  CHECK_THAT(finished.report.warnings.at(2), ContainsSubstring("rank 2: passed over"));
  CHECK((finished.report.status == Status::clean && finished.x == reference.x));
}

TEST_CASE("checkpoints that not all ranks can use are refused, and kept") {
  on_ranks([] {
    const auto a = model_problem("poisson2d:16");
    const auto system = spread(Cpu{}, a);
    const PcgCheckpoints checkpoints{.folder = shared_folder("a"), .every = 5};
    Pcg pcg{system.op, mpi::jacobi(system.op), {.max_iterations = 20}};
    REQUIRE(system.solve(pcg, checkpoints).report.iterations == 20);
    const auto saved = checkpoints_in(checkpoints.folder);

    for (const int ranks : {1, 2}) {
      on_first(ranks, [&](MPI_Comm first) {
        const Spread fewer{Cpu{}, Cuts::even(first, a.rows), a};
        Pcg other{fewer.op, mpi::jacobi(fewer.op)};
        CHECK_THROWS_WITH(fewer.solve(other, checkpoints), ContainsSubstring(" of 4"));
      });
    }
    between_solves([&] { std::filesystem::remove_all(checkpoints.folder / "rank-1"); });
    CHECK_THROWS_WITH(system.solve(pcg, checkpoints), ContainsSubstring("rank 1 has none"));
    CHECK(checkpoints_in(checkpoints.folder) == saved);
    CHECK_THROWS_AS(
        system.solve(pcg, PcgCheckpoints{.folder = rank_of() == 3 ? "/dev/null" : shared_folder("b")}),
        FileError);
  });
}

TEST_CASE("the ranks' checkpoints of format version 1 resume") {
  on_ranks([] {
    const std::string folder = shared_folder("stored");
    between_solves([&] {
      std::filesystem::copy(stored_path("version-1/pcg-ranks"), folder,
                            std::filesystem::copy_options::recursive);
    });
    on_first(2, [&](MPI_Comm first) {
      const auto a = model_problem("poisson2d:6");
      Spread system{Cpu{}, Cuts::even(first, a.rows), a};
      system.b = filled(a.rows, 1.0);
      Pcg pcg{system.op, mpi::jacobi(system.op)};
      const auto solved = system.solve(pcg, PcgCheckpoints{.folder = folder});
      CHECK((solved.report.resumed_from == 5 && solved.report.status == Status::clean));
      CHECK(system.residual(solved) <= 1e-8);
    });
  });
}

}  // namespace
}  // namespace checkmat::test
