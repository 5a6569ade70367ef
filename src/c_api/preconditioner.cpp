#include <concepts>
#include <memory>
#include <string>
#include <variant>

#include "solver.hpp"

namespace checkmat::c_api {
namespace {

checkmat_preconditioner_options preconditioner_defaults() {
  checkmat_preconditioner_options options{};
  options.block_size = options.degree = CHECKMAT_DEFAULT;
  options.eigenvalue_ratio = options.repeatability = options.strength = CHECKMAT_DEFAULT;
  options.coarsest_rows = AmgOptions{}.coarsest_rows;
  options.max_levels = AmgOptions{}.max_levels;
  return options;
}

AmgOptions amg_options(const checkmat_preconditioner_options& given, Size rows) {
  AmgOptions options{.strength = unless_default(given.strength),
                     .coarsest_rows = given.coarsest_rows,
                     .max_levels = given.max_levels,
                     .threads = given.threads,
                     .keep_coarse_levels = given.keep_coarse_levels != 0};
  options.block_size = unless_default(given.block_size).value_or(options.block_size);
  if (given.degree != CHECKMAT_DEFAULT)
    options.smoother_degree = static_cast<int>(within("degree", given.degree, 1, 16));
  if (within("near_null_vectors", given.near_null_vectors, given.near_null_space ? 1 : 0, 32) > 0) {
    const double* const first = required("near_null_space", given.near_null_space);
    options.near_null_space.assign(first, first + given.near_null_vectors * rows);
  }
  return options;
}

template <std::copyable M>
std::shared_ptr<PreconditionerBody> body_of(const SparseBody& source, const M& preconditioner) {
  return std::make_shared<PreconditionerBody>(PreconditionerBody{
      source.session, [preconditioner](const SparseBody& sparse, const PcgOptions& options) {
        return make_solver(sparse, preconditioner, options);
      }});
}

}  // namespace

extern "C" {

checkmat_error checkmat_preconditioner_options_init(checkmat_preconditioner_options* options, size_t size) {
  return initialise(options, size, preconditioner_defaults());
}

checkmat_error checkmat_preconditioner_create(checkmat_sparse* sparse, checkmat_preconditioner_kind kind,
                                              const checkmat_preconditioner_options* options,
                                              checkmat_preconditioner** preconditioner) {
  return create<PreconditionerBody>("preconditioner", preconditioner, [&] {
    const SparseBody& source = *open<SparseBody>("sparse", sparse);
    require_code("kind", kind,
                 {"preconditioner_kind", CHECKMAT_PRECONDITIONER_JACOBI, CHECKMAT_PRECONDITIONER_AMG});
    const auto given = read("options", options, preconditioner_defaults());
    const auto make = [&](const LinearOperator auto& matrix) {
      switch (kind) {
        case CHECKMAT_PRECONDITIONER_BLOCK_JACOBI:
          return body_of(
              source,
              BlockJacobi{matrix,
                          {unless_default(given.block_size).value_or(BlockJacobiOptions{}.block_size)}});
        case CHECKMAT_PRECONDITIONER_CHEBYSHEV:
          return body_of(source, Chebyshev{matrix,
                                           {unless_default(given.degree).value_or(ChebyshevOptions{}.degree),
                                            unless_default(given.eigenvalue_ratio)}});
        case CHECKMAT_PRECONDITIONER_AMG:
          return body_of(source, Amg{matrix, amg_options(given, matrix.rows())});
        default:
          return body_of(source, Jacobi{matrix});
      }
    };
    return std::visit(make, source.plan);
  });
}

checkmat_error checkmat_preconditioner_from_cholesky(checkmat_cholesky* cholesky,
                                                     checkmat_preconditioner** preconditioner) {
  return create<PreconditionerBody>("preconditioner", preconditioner, [&] {
    const auto& factor = open<CholeskyBody>("cholesky", cholesky);
    const auto solver_for = [factor](const SparseBody& sparse, const PcgOptions& options) {
      return std::visit([&](const auto& plan) { return make_solver(sparse, plan, options); }, factor->plan);
    };
    return std::make_shared<PreconditionerBody>(PreconditionerBody{factor->session, solver_for});
  });
}

checkmat_error checkmat_preconditioner_from_callback(checkmat_sparse* sparse, checkmat_apply_fn apply,
                                                     void* data,
                                                     const checkmat_preconditioner_options* options,
                                                     checkmat_preconditioner** preconditioner) {
  return create<PreconditionerBody>("preconditioner", preconditioner, [&] {
    const SparseBody& source = *open<SparseBody>("sparse", sparse);
    required("apply", apply);
    const double repeatability = read("options", options, preconditioner_defaults()).repeatability;
    const auto make = [&]<Backend B, Real T>(const SparseOperator<B, T>& matrix) {
      void* stream = nullptr;
      if constexpr (!std::same_as<B, Cpu>) stream = matrix.context().stream();
      const auto call = [apply, data, stream](auto x, auto y) {
        if (const int32_t code = apply(x.data(), y.data(), stream, data); code != 0)
          throw CallbackError{"the preconditioner's callback returned " + std::to_string(code)};
      };
      return body_of(source, CustomOperator<B, T>{
                                 matrix.context(), matrix.rows(), call, {unless_default(repeatability)}});
    };
    return std::visit(make, source.plan);
  });
}

checkmat_error checkmat_preconditioner_destroy(checkmat_preconditioner* preconditioner) {
  return destroy<PreconditionerBody>("preconditioner", preconditioner);
}

}  // extern "C"
}  // namespace checkmat::c_api
