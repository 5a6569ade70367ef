#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "solver.hpp"

namespace checkmat::c_api {
namespace {

struct PcgBody {
  using Opaque = checkmat_pcg;
  static constexpr const char* type_name = "checkmat_pcg";

  std::shared_ptr<Session> session;
  std::optional<PcgCheckpoints> checkpoints;
  std::unique_ptr<Solver> solver;
  LatestSolve latest{};
};

checkmat_pcg_options pcg_defaults() {
  checkmat_pcg_options options{};
  options.rtol = CHECKMAT_DEFAULT;
  options.max_iterations = options.checkpoint_every = CHECKMAT_DEFAULT;
  options.check_interval = PcgOptions{}.check_interval;
  options.checkpoint_keep = PcgCheckpoints{}.keep;
  return options;
}

PcgOptions pcg_options(const checkmat_pcg_options& given) {
  PcgOptions options{.rtol = unless_default(given.rtol),
                     .atol = given.atol,
                     .max_iterations = unless_default(given.max_iterations),
                     .check_interval = given.check_interval,
                     .record_history = given.record_history != 0};
  if (given.on_progress == nullptr) return options;
  options.on_progress = [tell = given.on_progress, data = given.progress_data](const PcgProgress& now) {
    const checkmat_pcg_progress progress{sizeof(progress), now.iteration, now.residual_norm,
                                         now.relative_residual};
    return tell(&progress, data) == 0;
  };
  return options;
}

std::optional<PcgCheckpoints> pcg_checkpoints(const checkmat_pcg_options& given) {
  if (given.checkpoint_folder == nullptr) return {};
  if (*given.checkpoint_folder == '\0') throw InvalidArgument{"checkpoint_folder", "is empty"};
  if (given.checkpoint_every != CHECKMAT_DEFAULT)
    within("checkpoint_every", given.checkpoint_every, 1, std::numeric_limits<Size>::max());
  return PcgCheckpoints{.folder = given.checkpoint_folder,
                        .every = unless_default(given.checkpoint_every),
                        .keep = static_cast<int>(within("checkpoint_keep", given.checkpoint_keep, 1, 1000)),
                        .identity = given.checkpoint_identity ? given.checkpoint_identity : ""};
}

std::unique_ptr<Solver> pcg_solver(const SparseBody& sparse, const checkmat_preconditioner* preconditioner,
                                   const PcgOptions& options) {
  if (preconditioner == nullptr) return make_solver(sparse, NoPreconditioner{}, options);
  const PreconditionerBody& body = *open<PreconditionerBody>("preconditioner", preconditioner);
  if (body.session != sparse.session) throw InvalidArgument{"preconditioner", "was made on another context"};
  return body.solver_for(sparse, options);
}

}  // namespace

extern "C" {

checkmat_error checkmat_pcg_options_init(checkmat_pcg_options* options, size_t size) {
  return initialise(options, size, pcg_defaults());
}

checkmat_error checkmat_pcg_create(checkmat_sparse* sparse, checkmat_preconditioner* preconditioner,
                                   const checkmat_pcg_options* options, checkmat_pcg** pcg) {
  return create<PcgBody>("pcg", pcg, [&] {
    const SparseBody& matrix = *open<SparseBody>("sparse", sparse);
    const auto given = read("options", options, pcg_defaults());
    return std::make_shared<PcgBody>(PcgBody{matrix.session, pcg_checkpoints(given),
                                             pcg_solver(matrix, preconditioner, pcg_options(given))});
  });
}

checkmat_error checkmat_pcg_destroy(checkmat_pcg* pcg) { return destroy<PcgBody>("pcg", pcg); }

checkmat_error checkmat_pcg_set_options(checkmat_pcg* pcg, const checkmat_pcg_options* options) {
  return guarded([&] {
    PcgBody& body = *open<PcgBody>("pcg", pcg);
    const auto given = read("options", options, pcg_defaults());
    auto checkpoints = pcg_checkpoints(given);
    body.solver->set_options(pcg_options(given));
    body.checkpoints = std::move(checkpoints);
  });
}

checkmat_error checkmat_pcg_solve(checkmat_pcg* pcg, const void* b, void* x, checkmat_solve_report* report) {
  return give_verdict(report, [&] {
    PcgBody& body = *open<PcgBody>("pcg", pcg);
    return body.latest.keep(body.solver->solve(b, x, body.checkpoints));
  });
}

}  // extern "C"
}  // namespace checkmat::c_api
