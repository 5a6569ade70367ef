#include "options.hpp"

#include <algorithm>
#include <iostream>
#include <vector>

#include <checkmat/version.hpp>

#include "declare.hpp"
#include "tools.hpp"

namespace checkmat::cli {
namespace {

using parsing::choose, parsing::commands_of, parsing::Declare, parsing::joined, parsing::Names,
    parsing::names_of;

/// Refuses what `solve` was given that belongs to its other method.
void require_one_method(const CLI::App& solve, const Options& o) {
  const bool pcg = o.method == "pcg";
  for (const std::string& option : pcg ? Names{"--ordering", "--phase"}
                                       : Names{"--precond", "--block-size", "--atol", "--check-interval",
                                               "--guess", "--format", "--ell-width", "--checkpoint"}) {
    if (solve.count(option) > 0) throw CLI::ValidationError{option, "does not apply to --method " + o.method};
  }
  const bool between_ranks = o.faults.site == Site::halo || o.faults.site == Site::reduction;
  if (o.faults.site && !(pcg && between_ranks))
    choose("--site", std::string{to_string(*o.faults.site)},
           pcg ? names_of(pcg_sites) : names_of(cholesky_sites));
}

/// What follows from several options together, or rules them out.
void reconcile(Options& o) {
  o.gemm.tf32 = o.precision == "tf32";
  if (o.gemm.strict && o.precision != "f16" && o.precision != "bf16")
    throw CLI::ValidationError{"--strict", "needs --precision f16 or bf16, not " + o.precision};
  if (o.fault_free && (o.faults.count != 1 || o.faults.site || o.faults.persistent || o.no_check))
    throw CLI::ValidationError{"--inject", "'none' takes no count, --site, --persistent or --no-check"};
  if (o.block_size && o.preconditioner != "block-jacobi" && o.preconditioner != "amg")
    throw CLI::ValidationError{"--block-size", "needs --precond block-jacobi or amg"};
  if (o.sparse.format == Format::csr && (o.sparse.ell_width || o.sparse.cooperation == Cooperation::always))
    throw CLI::ValidationError{o.sparse.ell_width ? "--ell-width" : "--cooperate",
                               "does not apply to --format csr"};
  if (o.phase == "factor" && o.faults.site == Site::vector)
    throw CLI::ValidationError{"--site", "'vector' exists only in --phase solve"};
}

}  // namespace

std::variant<Options, Exit> parse_options(int argc, const char* const* argv) {
  constexpr const char* campaign_matrix = "poisson3d:16";
  const Names sparse_precisions{"f64", "f32"};
  const Names dense_precisions{"f64", "f32", "tf32", "f16", "bf16"};
  std::vector<Site> solver_sites{pcg_sites.begin(), pcg_sites.end()};
  solver_sites.insert(solver_sites.end(), {Site::factor, Site::halo, Site::reduction});
  Options o;
  CLI::App app{"Linear algebra that checks and repairs its results.", "checkmat"};
  app.set_version_flag("--version", std::string{"checkmat "}.append(version));
  app.require_subcommand(0, 1);
  app.footer(
      "Exit codes: 0 usable result, 1 not converged, 2 bad input or usage, 3 a fault was not repaired,\n"
      "4 a campaign found a wrong result or a false alarm, or a screen a faulty device.");

  Declare{app, "info", "Describe a matrix", Command::info, o}.matrix("MATRIX");
  Declare{app, "solve", "Solve Ax = b for a symmetric positive definite A", Command::solve, o}
      .matrix("MATRIX")
      .file("--rhs", o.right, "b, as a matrix file or a column of numbers (A times ones)")
      .file("--guess", o.guess, "PCG's initial x (zero)")
      .file("-o,--output", o.output, "Write x here, if it is usable")
      .solver({"pcg", "cholesky"})
      .checkpoints()
      .product(sparse_precisions)
      .sparse()
      .faults(solver_sites, false)
      .phases(false);
  Declare{app, "multiply", "Compute C = AB: a dense product if A is an array, else a sparse one",
          Command::multiply, o}
      .matrix("A")
      .file("B", o.right, "A matrix file or a column of numbers")
      .file("-o,--output", o.output, "Write C here, if it is usable")
      .product(dense_precisions)
      .sparse()
      .cooperation()
      .dense()
      .faults(spmv_sites, false);
  CLI::App& campaign = *app.add_subcommand("campaign", "Inject many faults and judge each result");
  Declare{campaign, "gemm", "Strike dense products", Command::gemm_campaign, o}
      .operands()
      .trials()
      .product(dense_precisions)
      .dense()
      .faults(gemm_sites, true)
      .dense_trials();
  Declare{campaign, "spmv", "Strike sparse products", Command::spmv_campaign, o}
      .matrix("MATRIX", campaign_matrix)
      .trials()
      .product(sparse_precisions)
      .sparse()
      .cooperation()
      .faults(spmv_sites, true);
  Declare{campaign, "pcg", "Strike iterative solves", Command::pcg_campaign, o}
      .matrix("MATRIX", campaign_matrix)
      .trials()
      .solver({"pcg"})
      .product(sparse_precisions)
      .sparse()
      .faults(pcg_sites, true);
  Declare{campaign, "cholesky", "Strike factorisations and their solves", Command::cholesky_campaign, o}
      .matrix("MATRIX", campaign_matrix)
      .trials()
      .solver({"cholesky"})
      .product(sparse_precisions)
      .faults(cholesky_sites, true)
      .phases(true);
  Declare{app, "screen", "Put each GPU under checked load, and report its faults", Command::screen, o}
      .screening(dense_precisions)
      .faults(screen_sites, false);
  // For the help alone: main() hands these their words.
  for (const Tool& tool : tools) {
    app.add_subcommand(tool.name, tool.summary)->callback([&tool] {
      throw CLI::ValidationError{tool.name, "must come first"};
    });
  }

  try {
    // A word that is no command is named as such, before CLI11 lists it among stray arguments.
    const Names words(argv + std::min(argc, 1), argv + argc);
    if (!words.empty() && !words[0].starts_with('-')) choose("command", words[0], commands_of(app));
    if (words.size() > 1 && words[0] == "campaign" && !words[1].starts_with('-'))
      choose("campaign", words[1], commands_of(campaign));
    app.parse(argc, argv);
    if (campaign.parsed() && campaign.get_subcommands().empty())
      throw CLI::ValidationError{"campaign", "choose " + joined(commands_of(campaign))};
    if (o.command == Command::solve) require_one_method(*app.get_subcommand("solve"), o);
    reconcile(o);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Exit::usable;
  } catch (const CLI::ParseError& error) {
    std::cerr << "checkmat: " << error.what() << "\nRun with --help for the options.\n";
    return Exit::bad_input;
  }
  if (!app.get_subcommands().empty()) return o;
  std::cerr << app.help();
  return Exit::bad_input;
}

}  // namespace checkmat::cli
