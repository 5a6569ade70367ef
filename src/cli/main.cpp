#include <cstdlib>
#include <exception>
#include <iostream>
#include <new>
#include <string_view>
#include <variant>

#include "commands.hpp"
#include "output_path.hpp"
#include "tools.hpp"

namespace checkmat::cli {
namespace {

/// Whether mpirun or srun may have started other ranks beside this one. PMIx does not say how many.
bool among_ranks() {
  for (const char* size : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* ranks = std::getenv(size)) return std::string_view{ranks} != "1";
  }
  return std::getenv("PMIX_RANK") != nullptr;
}

Exit run_command(const Options& options, Console& console) {
  if (options.command == Command::solve && among_ranks()) {
#ifdef CHECKMAT_WITH_MPI
    return spread_solve(options, console);
#else
    throw Error{"this checkmat was built without MPI, so it cannot solve on several ranks"};
#endif
  }
  require_output(options.output, {options.matrix, options.right});
  switch (options.command) {
    case Command::info:
      return info(options, console);
    case Command::solve:
      return options.method == "cholesky" ? cholesky_solve(options, console) : pcg_solve(options, console);
    case Command::multiply:
      return multiply(options, console);
    case Command::gemm_campaign:
      return gemm_campaign(options, console);
    case Command::spmv_campaign:
      return spmv_campaign(options, console);
    case Command::pcg_campaign:
      return pcg_campaign(options, console);
    case Command::cholesky_campaign:
      return cholesky_campaign(options, console);
    case Command::screen:
      return screen(options, console);
  }
  return Exit::bad_input;
}

Exit run(int argc, const char* const* argv) {
  const auto parsed = parse_options(argc, argv);
  if (const Exit* exit = std::get_if<Exit>(&parsed)) return *exit;
  const auto& options = std::get<Options>(parsed);
  Console console{options.json};
  try {
    return run_command(options, console);
  } catch (const std::bad_alloc&) {
    console.note("out of memory");
  } catch (const std::exception& error) {
    console.note(error.what());
  }
  return Exit::bad_input;
}

}  // namespace
}  // namespace checkmat::cli

int main(int argc, char** argv) {
  try {
    const std::string_view command = argc > 1 ? argv[1] : "";
    for (const checkmat::cli::Tool& tool : checkmat::cli::tools) {
      if (command == tool.name) return tool.run(checkmat::cli::Words{{argv + 2, argv + argc}});
    }
    return static_cast<int>(checkmat::cli::run(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "checkmat: " << error.what() << '\n';
    return static_cast<int>(checkmat::cli::Exit::bad_input);
  }
}
