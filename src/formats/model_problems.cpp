#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/model_problems.hpp>

#include "memory.hpp"
#include "stencil.hpp"

namespace checkmat {
namespace {

struct Family {
  std::string_view prefix;
  detail::StencilShape shape;
};

constexpr std::array families{
    Family{.prefix = "poisson2d:", .shape = {.dimensions = 2, .box = false, .unknowns = 1}},
    Family{.prefix = "poisson3d:", .shape = {.dimensions = 3, .box = false, .unknowns = 1}},
    Family{.prefix = "box27:", .shape = {.dimensions = 3, .box = true, .unknowns = 1}},
    Family{.prefix = "box27x3:", .shape = {.dimensions = 3, .box = true, .unknowns = 3}},
};

std::optional<Family> family_of(std::string_view spec) {
  for (const Family& family : families) {
    if (spec.starts_with(family.prefix)) return family;
  }
  return std::nullopt;
}

detail::Stencil parse(std::string_view spec) {
  const auto refusal = [&](const char* cause) {
    return InvalidArgument{"spec", "'" + std::string{spec} + "' " + cause};
  };
  const auto family = family_of(spec);
  if (!family) throw refusal("is none of poisson2d:N, poisson3d:N, box27:N and box27x3:N");

  Index side = 0;
  const char* const end = spec.data() + spec.size();
  const auto [stop, error] = std::from_chars(spec.data() + family->prefix.size(), end, side);
  if (error != std::errc{} || stop != end || side < 1) {
    throw refusal("needs a whole number from 1 to 2147483647 after the colon");
  }
  if (std::pow(side, family->shape.dimensions) * family->shape.unknowns > std::numeric_limits<Index>::max()) {
    throw refusal("has more than 2147483647 rows");
  }
  return {family->shape, side};
}

}  // namespace

bool is_model_problem(std::string_view spec) { return family_of(spec).has_value(); }

CsrMatrix<double> model_problem(std::string_view spec) {
  const detail::Stencil stencil = parse(spec);
  const double bytes = static_cast<double>(stencil.nonzeros()) * (sizeof(double) + sizeof(Index)) +
                       static_cast<double>(stencil.rows()) * sizeof(Size);
  if (const auto shortfall = detail::memory_shortfall(bytes)) {
    throw OutOfMemory{std::string{spec} + " " + *shortfall};
  }
  return stencil.build(0, stencil.rows());
}

}  // namespace checkmat
