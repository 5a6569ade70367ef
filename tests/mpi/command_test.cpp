// `checkmat solve` under mpirun.

#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

#include <nlohmann/json.hpp>

#include "spread.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Words = std::vector<std::string>;

template <class Context>
Words solve_command(Words arguments) {
  const Words head{CHECKMAT_CLI, "solve", "--json", "--device", std::same_as<Context, Cpu> ? "cpu" : "cuda"};
  arguments.insert(arguments.begin(), head.begin(), head.end());
  return arguments;
}

nlohmann::json summary_of(const Launched& job, int exit_code = 0) {
  INFO(job.out << job.err);
  REQUIRE(job.exit_code == exit_code);
  return nlohmann::json::parse(job.out);  // one object, and so from one rank
}

CHECKMAT_BACKEND_TEST("the command solves on four ranks, and names the faulty one", "") {
  const Scratch scratch;
  const auto a = model_problem("poisson3d:10");
  Random random{1};
  const auto b = normal_vector(a.rows, random);
  write_vector(scratch.path("b.mtx"), b);
  const auto summary = summary_of(
      launch(under_mpirun(4, solve_command<TestType>({"poisson3d:10", "--precond", "cholesky-f32", "--rhs",
                                                      scratch.path("b.mtx"), "-o", scratch.path("x.mtx"),
                                                      "--inject", "nan", "--site", "halo", "--seed", "6"}))));
  CHECK((summary["ranks"] == 4 && summary["rows"] == 1000 && summary["status"] == "corrected"));
  CHECK((summary["faults_injected"] == 1 && summary["faulty_ranks"] == std::vector{2}));
  CHECK((summary["events"].size() == 1 && summary["events"][0]["rank"] == 2));
  CHECK(relative_residual(a, read_vector(scratch.path("x.mtx")), b) <= 1e-8);
}

TEST_CASE("the command takes a file with fewer rows than ranks, and tells an error once") {
  const Scratch scratch;
  const std::string file =
      scratch.file("%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 3\n");
  CHECK(summary_of(launch(under_mpirun(3, solve_command<Cpu>({file}))))["outcome"] == "converged");

  const Launched refused = launch(under_mpirun(2, solve_command<Cpu>({file, "--method", "cholesky"})));
  CHECK((refused.exit_code == 2 && refused.out.empty()));
  CHECK_THAT(refused.err, ContainsSubstring("runs on one rank only"));
  CHECK(refused.err.find("checkmat:") == refused.err.rfind("checkmat:"));
  CHECK_THAT(launch(under_mpirun(2, solve_command<Cpu>({file, "-o", file}))).err,
             ContainsSubstring("would overwrite the input"));
  CHECK_THAT(launch(solve_command<Cpu>({file, "--inject", "bit", "--site", "halo"})).err,
             ContainsSubstring("only under mpirun"));
}

CHECKMAT_BACKEND_TEST("a job with one rank killed finishes from its checkpoint", "") {
  const Scratch scratch;
  const std::string folder = scratch.path("saved");
  const Words solve = solve_command<TestType>(
      {"poisson2d:48", "--checkpoint", folder, "--checkpoint-every", "2", "-o", scratch.path("x.mtx")});
  Words noting_its_process{"sh", "-c", R"(echo $$ >"$0"; exec "$@")", scratch.path("process")};
  noting_its_process.insert(noting_its_process.end(), solve.begin(), solve.end());

  const Launched killed = launch(under_mpirun(4, noting_its_process), [&] {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes{2};
    while (!std::filesystem::exists(folder + "/checkpoint-000000000004.ckpt") &&
           std::chrono::steady_clock::now() < limit)
      std::this_thread::yield();
    CHECK(kill(std::stoi(content_of(scratch.path("process"))), SIGKILL) == 0);
  });
  REQUIRE((killed.exit_code != 0 && killed.exit_code != 124));
  REQUIRE(!std::filesystem::exists(scratch.path("x.mtx")));

  const auto summary = summary_of(launch(under_mpirun(4, solve)));
  CHECK((summary["resumed_from"] >= 6 && summary["status"] == "clean"));
  const auto a = model_problem("poisson2d:48");
  CHECK(relative_residual(a, read_vector(scratch.path("x.mtx")), row_sums(a)) <= 1.001e-8);
}

}  // namespace
}  // namespace checkmat::test
