#pragma once

// The bodies of the handles that solvers and preconditioners are made from.

#include <memory>
#include <optional>
#include <string>

#include <checkmat/ops/sparse_operator.hpp>
#include <checkmat/solvers/cholesky.hpp>

#include "reports.hpp"
#include "session.hpp"

namespace checkmat::c_api {

struct SparseBody {
  using Opaque = checkmat_sparse;
  static constexpr const char* type_name = "checkmat_sparse";

  std::shared_ptr<Session> session;
  AnyOf<SparseOperator> plan;
  std::optional<PendingReport> pending{};
};

struct CholeskyBody {
  using Opaque = checkmat_cholesky;
  static constexpr const char* type_name = "checkmat_cholesky";

  std::shared_ptr<Session> session;
  AnyOf<Cholesky> plan;
  Size entries = 0;
  std::string factor_message{};
  LatestSolve latest{};
};

}  // namespace checkmat::c_api
