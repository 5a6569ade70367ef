#include <memory>
#include <variant>

#include "csr.hpp"
#include "plans.hpp"

namespace checkmat::c_api {
namespace {

checkmat_cholesky_options cholesky_defaults() {
  checkmat_cholesky_options options{};
  options.tolerance = CHECKMAT_DEFAULT;
  options.max_refinements = CholeskyOptions{}.max_refinements;
  return options;
}

CholeskyOptions cholesky_options(const checkmat_cholesky_options& given, Size rows) {
  CholeskyOptions options{.triangle = decoded<Triangle>("triangle", given.triangle),
                          .ordering = decoded<Ordering>("ordering", given.ordering),
                          .threads = given.threads,
                          .tolerance = unless_default(given.tolerance),
                          .max_refinements = given.max_refinements};
  if (given.permutation != nullptr) options.permutation.assign(given.permutation, given.permutation + rows);
  return options;
}

CholeskyBody& cholesky_of(const checkmat_cholesky* cholesky) {
  return *open<CholeskyBody>("cholesky", cholesky);
}

}  // namespace

extern "C" {

checkmat_error checkmat_cholesky_options_init(checkmat_cholesky_options* options, size_t size) {
  return initialise(options, size, cholesky_defaults());
}

checkmat_error checkmat_cholesky_create(checkmat_context* context, const checkmat_csr* matrix,
                                        const checkmat_cholesky_options* options,
                                        checkmat_cholesky** cholesky) {
  return create<CholeskyBody>("cholesky", cholesky, [&] {
    const auto& session = session_of(context);
    const checkmat_csr csr = read_csr(matrix);
    const auto chosen = cholesky_options(read("options", options, cholesky_defaults()), csr.rows);
    return std::make_shared<CholeskyBody>(
        CholeskyBody{session, plan_of<Cholesky>(*session, csr, chosen), csr.entries});
  });
}

checkmat_error checkmat_cholesky_destroy(checkmat_cholesky* cholesky) {
  return destroy<CholeskyBody>("cholesky", cholesky);
}

checkmat_error checkmat_cholesky_get_info(const checkmat_cholesky* cholesky, checkmat_cholesky_info* info) {
  const auto describe = [](const auto& plan) {
    const CholeskyAnalysis& analysis = plan.analysis();
    return checkmat_cholesky_info{.size = 0,
                                  .rows = plan.rows(),
                                  .factor_nonzeros = analysis.factor_nonzeros,
                                  .stored_nonzeros = analysis.stored_nonzeros,
                                  .supernodes = analysis.supernodes,
                                  .levels = analysis.levels,
                                  .largest_front = analysis.largest_front,
                                  .flops = analysis.flops,
                                  .workspace_bytes = analysis.workspace_bytes,
                                  .permutation = plan.permutation().data()};
  };
  return answer("info", info, [&] { return std::visit(describe, cholesky_of(cholesky).plan); });
}

checkmat_error checkmat_cholesky_factor(checkmat_cholesky* cholesky, const void* values,
                                        checkmat_memory memory, checkmat_factor_report* report) {
  return give_verdict(report, [&] {
    CholeskyBody& body = cholesky_of(cholesky);
    const FactorReport factored = std::visit(
        [&]<Backend B, Real T>(Cholesky<B, T>& plan) {
          const auto* const first = static_cast<const T*>(values);
          if (is_on_host("memory", memory)) return plan.factor(HostView<const T>{first, body.entries});
          return plan.factor(VectorView<const T, typename B::Space>{first, body.entries});
        },
        body.plan);
    body.factor_message = factored.message;
    auto out = verdict_as<checkmat_factor_report>(factored);
    out.outcome = code_of(factored.outcome);
    out.col = factored.col;
    out.logdet = factored.logdet;
    out.message = body.factor_message.c_str();
    return out;
  });
}

checkmat_error checkmat_cholesky_solve(checkmat_cholesky* cholesky, int64_t nrhs, const void* b, int64_t ldb,
                                       void* x, int64_t ldx, checkmat_solve_report* report) {
  const auto solve = [&]<Backend B, Real T>(Cholesky<B, T>& plan) {
    using Space = typename B::Space;
    const Size n = plan.rows();
    within("nrhs", nrhs, 0);
    return plan.solve(
        MatrixView<const T, Space>{static_cast<const T*>(b), n, nrhs, Layout::column_major,
                                   within("ldb", ldb, n)},
        MatrixView<T, Space>{static_cast<T*>(x), n, nrhs, Layout::column_major, within("ldx", ldx, n)});
  };
  return give_verdict(report, [&] {
    CholeskyBody& body = cholesky_of(cholesky);
    return body.latest.keep(std::visit(solve, body.plan));
  });
}

}  // extern "C"
}  // namespace checkmat::c_api
