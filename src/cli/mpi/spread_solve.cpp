// `checkmat solve` under mpirun. Every rank takes an even share of the rows, and rank 0 speaks for all.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/commands.hpp"
#include "cli/output_path.hpp"
#include "cli/solve.hpp"
#include "job.hpp"

namespace checkmat::cli {
namespace {

auto on_all(std::invocable auto&& work) { return mpi::together(MPI_COMM_WORLD, work); }

template <Real T>
mpi::CsrRows<T> load_rows(const std::string& name) {
  mpi::CsrRows<double> rows;
  if (is_model_problem(name)) {
    rows = mpi::model_problem(MPI_COMM_WORLD, name);
  } else {
    const auto whole = on_all([&] { return read_matrix(name); });
    rows = blaming(name, [&] { return mpi::own_rows(MPI_COMM_WORLD, whole); });
  }
  auto values = on_all([&] { return blaming(name, [&] { return convert<T>(std::move(rows.values)); }); });
  return {rows.rows, std::move(rows.offsets), std::move(rows.columns), std::move(values)};
}

template <Real T>
CsrMatrix<T> diagonal_block(const mpi::CsrRows<T>& a, Size first) {
  CsrMatrix<T> block{a.rows, a.rows, {0}, {}, {}};
  for (std::size_t k = 0; const Size end : std::span{a.offsets}.subspan(1)) {
    for (; std::cmp_less(k, end); ++k) {
      if (a.columns[k] < first || a.columns[k] >= first + a.rows) continue;
      block.columns.push_back(static_cast<Index>(a.columns[k] - first));
      block.values.push_back(a.values[k]);
    }
    block.offsets.push_back(std::ssize(block.columns));
  }
  return block;
}

/// x on rank 0. It was checked where it lay, so it must arrive with the same hash.
template <Real T>
std::vector<T> gather_solution(const Job& job, const std::vector<T>& own) {
  const auto hash = [](const T* first, std::size_t count) {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(first), count * sizeof(T)});
  };
  const auto seals = job.gather(std::vector{std::array{own.size(), hash(own.data(), own.size())}});
  std::vector<T> all = job.gather(own);
  on_all([&] {
    std::size_t at = 0;
    for (const auto& [count, expected] : seals) {
      if (count > all.size() - at || hash(all.data() + at, count) != expected)
        throw DeviceError{"x was damaged on its way to rank 0"};
      at += count;
    }
  });
  return all;
}

/// Each rank prints its own events as they come. Rank 0 lists them all.
void gather_events(const Job& job, Console& console) {
  std::vector<char> lines;
  for (const Json& event : console.events())
    std::ranges::copy(event.dump() + '\n', std::back_inserter(lines));
  lines = job.gather(lines);
  Json all = Json::array();
  std::istringstream text{{lines.begin(), lines.end()}};
  for (std::string line; std::getline(text, line);) all.push_back(Json::parse(line));
  console.set_events(std::move(all));
}

template <Real T, Backend B>
Exit spread_solve_on(B& context, const Job& job, const Options& options, Console& console) {
  context.set_checking(!options.no_check);
  context.on_event([&](const Event& event) { console.event(event, job.rank()); });
  const auto a = load_rows<T>(options.matrix);
  const Stopwatch setup;
  const mpi::SparseOperator op{context, MPI_COMM_WORLD, a.view(), {.format = options.sparse.format}};
  const auto block = on_all([&] {
    return options.preconditioner == "cholesky-f32" ? diagonal_block(a, op.first_row()) : CsrMatrix<T>{};
  });
  const auto solver = [&](const PcgOptions& settings) {
    return Solver{op, op.block(), block, options, settings, [](auto&& make) { return on_all(make); }};
  };
  auto pcg = solver(job.rank() == 0 ? with_progress(pcg_options(options), console) : pcg_options(options));
  Solved solved{.rows = op.global_rows(), .setup_seconds = setup.seconds()};

  const auto own_part = [&](const std::optional<std::string>& path, const std::vector<T>& otherwise) {
    if (!path) return upload(context, otherwise);
    const std::vector<T> whole = load_vector<T>(*path, static_cast<Index>(op.global_rows()));
    return upload(context, HostView<const T>{whole.data() + op.first_row(), a.rows});
  };
  const auto guess = [&] {
    return own_part(options.guess, std::vector<T>(static_cast<std::size_t>(a.rows)));
  };
  const auto b = on_all([&] { return own_part(options.right, row_sums(a)); });
  auto x = on_all(guess);

  std::shared_ptr<Injector> injector;
  if (options.inject) {
    FaultOptions faults = options.faults;
    faults.window = fault_window(options, [&](const PcgOptions& probe) {
      auto spare = on_all(guess);
      return solver(probe).solve(b, spare);
    });
    if (std::cmp_equal(faults.seed % static_cast<std::uint64_t>(job.ranks()), job.rank()))
      injector = std::make_shared<Injector>(faults);
    context.set_injector(injector);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const Stopwatch solving;
  solved.report = pcg.solve(b, x, checkpoints_of(options));
  solved.solve_seconds = solving.seconds();
  solved.injected = Job::sum(injector ? injector->faults_injected() : 0);
  gather_events(job, console);

  const bool written = solved.report.ok() && options.output;
  const auto whole =
      written ? gather_solution(job, on_all([&] { return download(context, x); })) : std::vector<T>{};
  on_all([&] {
    if (job.rank() != 0) return;
    if (written) write_vector(*options.output, whole);
    Json keys = setting(options, op.block());
    keys.update({{"ranks", job.ranks()}, {"faulty_ranks", solved.report.faulty_ranks}});
    print_solve(solved, keys, options, console);
  });
  return exit_for(solved.report);
}

/// The ranks on a machine take its GPUs in turn, unless one is named.
AnyContext open_for_rank(const Job& job, const Options& options) {
  if (options.method != "pcg") throw InvalidArgument{"--method", options.method + " runs on one rank only"};
  if (options.sparse.ell_width) throw InvalidArgument{"--ell-width", "does not apply under mpirun"};
  if (job.rank() == 0) require_output(options.output, {options.matrix, options.right});
  if (!(options.any_device ? has_gpu() : options.gpu.has_value())) return Cpu{{.threads = job.threads()}};
  return open_gpu(options.numbered_gpu ? options.gpu.value_or(0)
                                       : job.local_rank() % std::max(gpu_count(), 1));
}

}  // namespace

Exit spread_solve(const Options& options, Console& console) {
  const Job job;
  Exit on_device_error = Exit::bad_input;
  const auto fail = [&](Exit exit, const char* message) {
    if (job.rank() == 0) console.note(message);
    return exit;
  };
  try {
    AnyContext any = on_all([&] { return open_for_rank(job, options); });
    on_device_error = Exit::failed;
    return std::visit(
        [&](Backend auto& context) {
          if (options.any_device && job.rank() == 0) {
            console.note("using " + std::to_string(job.ranks()) + " ranks, the first on " + context.name() +
                         " (" + context.description() + ")");
          }
          return options.precision == "f32" ? spread_solve_on<float>(context, job, options, console)
                                            : spread_solve_on<double>(context, job, options, console);
        },
        any);
  } catch (const DeviceError& error) {
    return fail(on_device_error, error.what());
  } catch (const std::exception& error) {
    return fail(Exit::bad_input, error.what());
  }
}

}  // namespace checkmat::cli
