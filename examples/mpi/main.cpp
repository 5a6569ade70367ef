// Each rank assembles its own rows of -u'' + u = 1, and all solve while the last one's halo is struck.
// Run it with: mpirun -n 4 ./ranks

#include <exception>
#include <iostream>
#include <memory>
#include <vector>

#include <checkmat/checkmat.hpp>
#include <checkmat/distributed/mpi.hpp>

namespace cm = checkmat;

namespace {

constexpr cm::Index rows_of_a_rank = 1000;

cm::mpi::CsrRows<double> assemble(int rank, int ranks) {
  const cm::Size points = cm::Size{rows_of_a_rank} * ranks;
  const double step = 1.0 / static_cast<double>(points + 1);
  cm::mpi::CsrRows<double> rows;
  rows.rows = rows_of_a_rank;
  for (cm::Size i = cm::Size{rows_of_a_rank} * rank; i < cm::Size{rows_of_a_rank} * (rank + 1); ++i) {
    for (const cm::Size j : {i - 1, i, i + 1}) {
      if (j < 0 || j == points) continue;
      rows.columns.push_back(j);
      rows.values.push_back((j == i ? 2 : -1) / (step * step) + (j == i ? 1 : 0));
    }
    rows.offsets.push_back(std::ssize(rows.columns));
  }
  return rows;
}

bool solve(int rank, int ranks) {
  cm::Cpu context{{.threads = 1}};  // or cm::Cuda, with upload() for the vectors
  const cm::mpi::SparseOperator a{context, MPI_COMM_WORLD, assemble(rank, ranks).view()};
  cm::Pcg pcg{a, cm::mpi::cholesky(a), {.rtol = 1e-6}};
  const std::vector<double> b(rows_of_a_rank, 1.0);
  std::vector<double> x(rows_of_a_rank);

  if (rank == ranks - 1) {
    context.set_injector(
        std::make_shared<cm::Injector>(cm::FaultOptions{.kind = cm::FaultKind::nan, .site = cm::Site::halo}));
  }
  const cm::SolveReport report = pcg.solve(b, x);
  if (rank == 0) {
    std::cout << to_string(report.outcome) << " in " << report.iterations
              << " iterations: " << to_string(report.status) << '\n';
    for (const int faulty : report.faulty_ranks) std::cout << "rank " << faulty << " had a fault\n";
  }
  return report.ok();
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  bool solved = false;
  try {
    solved = solve(rank, ranks);
  } catch (const std::exception& error) {
    if (rank == 0) std::cerr << error.what() << '\n';
  }
  MPI_Finalize();
  return solved ? 0 : 1;
}
