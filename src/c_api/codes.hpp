#pragma once

// The C constants of the C++ enumerators. Each run of constants is in the order of its enumeration.

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include <checkmat.h>

#include <checkmat/check/injector.hpp>
#include <checkmat/checkpoint/store_options.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/ops/gemm_options.hpp>
#include <checkmat/ops/sparse_options.hpp>
#include <checkmat/power/governor.hpp>
#include <checkmat/solvers/cholesky_options.hpp>

namespace checkmat::c_api {

struct CodeRange {
  const char* type;
  std::int32_t first;
  std::int32_t last;

  [[nodiscard]] constexpr bool has(std::int32_t code) const { return code >= first && code <= last; }
};

constexpr CodeRange codes(Status) { return {"status", CHECKMAT_STATUS_CLEAN, CHECKMAT_STATUS_UNCHECKED}; }
constexpr CodeRange codes(Outcome) {
  return {"outcome", CHECKMAT_OUTCOME_CONVERGED, CHECKMAT_OUTCOME_NOT_POSITIVE_DEFINITE};
}
constexpr CodeRange codes(Site) { return {"site", CHECKMAT_SITE_COMPUTE, CHECKMAT_SITE_FACTOR}; }
constexpr CodeRange codes(Action) { return {"action", CHECKMAT_ACTION_REPLAYED, CHECKMAT_ACTION_OUTVOTED}; }
constexpr CodeRange codes(FaultKind) { return {"fault_kind", CHECKMAT_FAULT_BIT, CHECKMAT_FAULT_TILE}; }
constexpr CodeRange codes(GemmCheck) {
  return {"gemm_check", CHECKMAT_GEMM_CHECK_AUTO, CHECKMAT_GEMM_CHECK_TWICE};
}
constexpr CodeRange codes(Format) { return {"format", CHECKMAT_FORMAT_AUTO, CHECKMAT_FORMAT_CSR}; }
constexpr CodeRange codes(Cooperation) {
  return {"cooperation", CHECKMAT_COOPERATION_AUTO, CHECKMAT_COOPERATION_ALWAYS};
}
constexpr CodeRange codes(Triangle) { return {"triangle", CHECKMAT_TRIANGLE_FULL, CHECKMAT_TRIANGLE_UPPER}; }
constexpr CodeRange codes(Ordering) {
  return {"ordering", CHECKMAT_ORDERING_NESTED_DISSECTION, CHECKMAT_ORDERING_NATURAL};
}
constexpr CodeRange codes(DecisionBasis) {
  return {"basis", CHECKMAT_BASIS_OPTIMISED, CHECKMAT_BASIS_CAP_UNREACHABLE};
}
constexpr CodeRange codes(CheckpointError::Cause) {
  return {"error", CHECKMAT_ERROR_CHECKPOINT_DAMAGED, CHECKMAT_ERROR_CHECKPOINT_NOT_CONSTANT};
}

template <class E>
concept Coded = std::is_enum_v<E> && requires { c_api::codes(E{}); };

template <Coded E>
[[nodiscard]] constexpr std::int32_t code_of(E value) {
  return codes(value).first + static_cast<std::int32_t>(value);
}

inline void require_code(const char* argument, std::int32_t code, CodeRange range) {
  if (!range.has(code))
    throw InvalidArgument{argument, std::to_string(code) + " is no checkmat_" + range.type};
}

template <Coded E>
[[nodiscard]] E decoded(const char* argument, std::int32_t code) {
  require_code(argument, code, codes(E{}));
  return static_cast<E>(code - codes(E{}).first);
}

/// The text must be the whole of a string literal.
[[nodiscard]] inline const char* literal(std::string_view text) {
  return text.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
}

template <Coded E>
[[nodiscard]] const char* name_of(std::int32_t code) {
  return codes(E{}).has(code) ? literal(to_string(static_cast<E>(code - codes(E{}).first))) : "unknown";
}

// A C constant cannot change, so neither can these places.
static_assert(code_of(Status::unchecked) == codes(Status{}).last);
static_assert(code_of(Outcome::not_positive_definite) == codes(Outcome{}).last);
static_assert(code_of(Site::factor) == codes(Site{}).last);
static_assert(code_of(Action::outvoted) == codes(Action{}).last);
static_assert(code_of(FaultKind::tile) == codes(FaultKind{}).last);
static_assert(code_of(GemmCheck::twice) == codes(GemmCheck{}).last);
static_assert(code_of(Format::csr) == codes(Format{}).last);
static_assert(code_of(Cooperation::always) == codes(Cooperation{}).last);
static_assert(code_of(Triangle::upper) == codes(Triangle{}).last);
static_assert(code_of(Ordering::natural) == codes(Ordering{}).last);
static_assert(code_of(DecisionBasis::cap_unreachable) == codes(DecisionBasis{}).last);
static_assert(code_of(CheckpointError::Cause::not_constant) == CHECKMAT_ERROR_CHECKPOINT_NOT_CONSTANT);

}  // namespace checkmat::c_api
