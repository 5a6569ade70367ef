#include <string>

#include <checkmat/check/detail/finding.hpp>

namespace checkmat::detail {

std::string describe(const Finding& finding) {
  switch (finding.evidence) {
    case Evidence::wrong_rows:
      return "row " + std::to_string(finding.place) + " of a product differs from its accurate recomputation";
    case Evidence::stored_data:
      return "stored data (" + std::string{to_string(finding.site)} + ") does not match its parity";
    case Evidence::matrix_digest:
      return "the matrix, as it was read, does not match its digest";
    case Evidence::borrowed_matrix:
      return "the borrowed matrix changed without update_values(), or its memory is faulty";
    case Evidence::vector_digest:
      return "a vector of the solver changed between being written and being read";
    case Evidence::right_hand_side:
      return "the right-hand side changed during the solve";
    case Evidence::arithmetic:
      return "a vector update or a step length is off by more than rounding";
    case Evidence::inner_product:
      return "an inner product differs from its shadow sum";
    case Evidence::callable:
      return "the caller's operator or preconditioner gave another result for the same input";
    case Evidence::factor:
      return "the Cholesky factor of the preconditioner, or a solve with it, failed its check";
    case Evidence::set_up:
      return "a step of the preconditioner's set-up failed its check";
    case Evidence::message:
      return "a " + std::string{to_string(finding.site)} + " between ranks does not match its digest";
    case Evidence::none:
      break;
  }
  return "no fault";
}

}  // namespace checkmat::detail
