#include "cholesky/reports.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace checkmat::detail {
namespace {

constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

double worse(double a, double b) { return std::isnan(a) || a > b ? a : b; }

std::string explain(const ColumnTrace& column) {
  if (column.outcome == Outcome::breakdown) return "b is not finite, or x or its residual overflows";
  if (column.singular) return "the matrix is singular to working precision: the residual is larger than b";
  std::ostringstream text;
  text << "the backward error is " << column.backward_error << " after " << column.refinements
       << (column.outcome == Outcome::stagnated ? " refinements, and no longer falls" : " refinements");
  return text.str();
}

}  // namespace

FactorReport stopped_at(Outcome outcome, Index column) {
  const std::string place = "column " + std::to_string(column) + ", counting from 0";
  return {.outcome = outcome,
          .col = column,
          .logdet = no_number,
          .message = outcome == Outcome::breakdown
                         ? "the matrix has a value that is not finite in " + place
                         : "the matrix is not positive definite: elimination fails at " + place};
}

SolveReport without_solution(Status status, Outcome outcome, const std::string& message) {
  return {.status = status,
          .outcome = outcome,
          .residual_norm = no_number,
          .relative_residual = no_number,
          .backward_error = no_number,
          .history = {},
          .message = message};
}

void take_worst(SolveReport& report, const ColumnTrace& column) {
  if (column.outcome > report.outcome) {  // they are declared from best to worst
    report.outcome = column.outcome;
    report.message = explain(column);
  }
  report.iterations = std::max(report.iterations, column.refinements);
  report.backward_error = worse(report.backward_error, column.backward_error);
  report.residual_norm = worse(report.residual_norm, column.residual_norm);
  report.relative_residual = worse(report.relative_residual, column.relative_residual);
}

}  // namespace checkmat::detail
