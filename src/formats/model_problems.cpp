#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/model_problems.hpp>

#include "irregular.hpp"
#include "memory.hpp"
#include "model_part.hpp"
#include "stencil.hpp"

namespace checkmat {
namespace {

enum class ModelKind : std::uint8_t { stencil, shuffled, circuit, rmat };

struct Family {
  std::string_view prefix;
  ModelKind kind = ModelKind::stencil;
  detail::StencilShape shape{};

  [[nodiscard]] double rows(Index size) const {
    if (kind == ModelKind::rmat) return std::ldexp(1.0, size);
    if (kind == ModelKind::circuit) return size;
    return std::pow(size, shape.dimensions) * shape.unknowns;
  }

  /// Of the matrix, and of what is held while it is built.
  [[nodiscard]] double bytes(Index size) const {
    constexpr Size entry = sizeof(double) + sizeof(Index);
    constexpr Size offset = sizeof(Size);
    constexpr Size index = sizeof(Index);
    if (kind == ModelKind::rmat)
      return rows(size) * (detail::rmat_edges_per_row * (entry + index) + 2 * offset);
    const Size nonzeros = kind == ModelKind::circuit ? detail::circuit_entries_per_row * size
                                                     : detail::Stencil{shape, size}.nonzeros();
    const Size row = offset + (kind == ModelKind::stencil ? 0 : 2 * index);
    return static_cast<double>(nonzeros * entry) + rows(size) * static_cast<double>(row);
  }
};

constexpr std::array families{
    Family{.prefix = "poisson2d:", .shape = {.dimensions = 2, .box = false, .unknowns = 1}},
    Family{.prefix = "poisson3d:", .shape = {.dimensions = 3, .box = false, .unknowns = 1}},
    Family{.prefix = "box27:", .shape = {.dimensions = 3, .box = true, .unknowns = 1}},
    Family{.prefix = "box27x3:", .shape = {.dimensions = 3, .box = true, .unknowns = 3}},
    Family{.prefix = "shuffled3d:",
           .kind = ModelKind::shuffled,
           .shape = {.dimensions = 3, .box = false, .unknowns = 1}},
    Family{.prefix = "circuit:", .kind = ModelKind::circuit},
    Family{.prefix = "rmat:", .kind = ModelKind::rmat},
};

std::optional<Family> family_of(std::string_view spec) {
  for (const Family& family : families) {
    if (spec.starts_with(family.prefix)) return family;
  }
  return std::nullopt;
}

}  // namespace

bool is_model_problem(std::string_view spec) { return family_of(spec).has_value(); }

CsrMatrix<double> model_problem(std::string_view spec) { return detail::model_part(spec, {}); }

CsrMatrix<double> detail::model_part(std::string_view spec, EvenShare share) {
  const auto refusal = [&](const char* cause) {
    return InvalidArgument{"spec", "'" + std::string{spec} + "' " + cause};
  };
  const auto family = family_of(spec);
  if (!family) {
    throw refusal(
        "is none of poisson2d:N, poisson3d:N, box27:N, box27x3:N, shuffled3d:N, circuit:N and rmat:S");
  }
  Index size = 0;
  const char* const end = spec.data() + spec.size();
  const auto [stop, error] = std::from_chars(spec.data() + family->prefix.size(), end, size);
  if (error != std::errc{} || stop != end || size < 1) {
    throw refusal("needs a whole number from 1 to 2147483647 after the colon");
  }
  if (family->rows(size) > std::numeric_limits<Index>::max()) throw refusal("has more than 2147483647 rows");
  if (family->kind == ModelKind::rmat && share.parts > 1) throw refusal("cannot be built in parts");
  if (const auto shortfall = detail::memory_shortfall(family->bytes(size) / share.parts)) {
    throw OutOfMemory{std::string{spec} + " " + *shortfall};
  }

  if (family->kind == ModelKind::rmat) return detail::rmat_matrix(size);
  if (family->kind == ModelKind::circuit) return detail::circuit_matrix(size, share.of(size));
  const detail::Stencil stencil{family->shape, size};
  const RowRange rows = share.of(stencil.rows());
  if (family->kind == ModelKind::shuffled) return detail::shuffled_matrix(stencil, rows);
  return stencil.build(rows.first, rows.last);
}

}  // namespace checkmat
