#include <concepts>
#include <memory>
#include <variant>

#include "csr.hpp"
#include "plans.hpp"

namespace checkmat::c_api {
namespace {

checkmat_sparse_options sparse_defaults() {
  checkmat_sparse_options options{};
  options.ell_width = CHECKMAT_DEFAULT;
  return options;
}

void require_borrowable(const checkmat_csr& csr) {
  if (csr.index_base != 0) throw InvalidArgument{"matrix.index_base", "must be 0 for a plan that borrows"};
}

/// Gives work(plan, alpha, x, beta, y), with the plan's own types.
auto with_operands(SparseBody& body, double alpha, const void* x, double beta, void* y, auto&& work) {
  return std::visit(
      [&]<Backend B, Real T>(SparseOperator<B, T>& plan) {
        using Space = typename B::Space;
        return work(plan, scalar<T>("alpha", alpha),
                    VectorView<const T, Space>{static_cast<const T*>(x), plan.cols()},
                    scalar<T>("beta", beta), VectorView<T, Space>{static_cast<T*>(y), plan.rows()});
      },
      body.plan);
}

}  // namespace

extern "C" {

checkmat_error checkmat_sparse_options_init(checkmat_sparse_options* options, size_t size) {
  return initialise(options, size, sparse_defaults());
}

checkmat_error checkmat_sparse_create(checkmat_context* context, const checkmat_csr* matrix,
                                      const checkmat_sparse_options* options, checkmat_sparse** sparse) {
  return create<SparseBody>("sparse", sparse, [&] {
    const auto& session = session_of(context);
    const checkmat_csr csr = read_csr(matrix);
    const auto given = read("options", options, sparse_defaults());
    const SparseOptions chosen{.format = decoded<Format>("format", given.format),
                               .borrow = given.borrow != 0,
                               .ell_width = unless_default(given.ell_width),
                               .cooperation = decoded<Cooperation>("cooperation", given.cooperation)};
    if (chosen.borrow) require_borrowable(csr);
    return std::make_shared<SparseBody>(SparseBody{session, plan_of<SparseOperator>(*session, csr, chosen)});
  });
}

checkmat_error checkmat_sparse_destroy(checkmat_sparse* sparse) {
  return destroy<SparseBody>("sparse", sparse);
}

checkmat_error checkmat_sparse_update_values(checkmat_sparse* sparse, const checkmat_csr* matrix) {
  return guarded([&] {
    SparseBody& body = *open<SparseBody>("sparse", sparse);
    const checkmat_csr csr = read_csr(matrix);
    std::visit(
        [&]<Backend B, Real T>(SparseOperator<B, T>& plan) {
          if (csr.value_type != type_code<T>) throw InvalidArgument{"matrix.value_type", "is not the plan's"};
          if (plan.borrows_matrix()) require_borrowable(csr);
          with_view<T>(plan.context(), csr, [&](const auto& view) { plan.update_values(view); });
        },
        body.plan);
  });
}

checkmat_error checkmat_sparse_scrub(checkmat_sparse* sparse, checkmat_report* report) {
  return report_on(report, [&] {
    return std::visit([](auto& plan) { return plan.scrub(); }, open<SparseBody>("sparse", sparse)->plan);
  });
}

checkmat_error checkmat_sparse_get_info(const checkmat_sparse* sparse, checkmat_sparse_info* info) {
  return answer("info", info, [&] {
    return std::visit(
        []<Backend B, Real T>(const SparseOperator<B, T>& plan) {
          return checkmat_sparse_info{.size = 0,
                                      .rows = plan.rows(),
                                      .cols = plan.cols(),
                                      .entries = plan.entries(),
                                      .value_type = type_code<T>,
                                      .format = code_of(plan.format()),
                                      .matrix_bytes = plan.matrix_bytes(),
                                      .workspace_bytes = plan.workspace_bytes()};
        },
        open<SparseBody>("sparse", sparse)->plan);
  });
}

checkmat_error checkmat_spmv(checkmat_sparse* sparse, double alpha, const void* x, double beta, void* y,
                             checkmat_report* report) {
  return report_on(report, [&] {
    return with_operands(*open<SparseBody>("sparse", sparse), alpha, x, beta, y,
                         [](auto& plan, auto... operands) { return plan.multiply(operands...); });
  });
}

checkmat_error checkmat_spmv_async(checkmat_sparse* sparse, double alpha, const void* x, double beta,
                                   void* y) {
  return guarded([&] {
    SparseBody& body = *open<SparseBody>("sparse", sparse);
    const auto enqueue = [](auto& plan, auto... operands) { return plan.multiply_async(operands...); };
    keep_first(body.pending, with_operands(body, alpha, x, beta, y, enqueue));
  });
}

checkmat_error checkmat_spmv_wait(checkmat_sparse* sparse, checkmat_report* report) {
  return report_on(report, [&] { return wait_for("sparse", open<SparseBody>("sparse", sparse)->pending); });
}

}  // extern "C"
}  // namespace checkmat::c_api
