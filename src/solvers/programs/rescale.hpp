#pragma once

#include <cmath>
#include <cstdint>

#include <checkmat/solvers/detail/pcg_data.hpp>

#include "solvers/programs/step_record.hpp"

namespace checkmat::detail {

/// out = factor·d∘in, checked, in either precision.
template <Real From, Real To>
struct Rescale {
  using Result = Nothing;

  Index rows = 0;
  const From* in = nullptr;
  const From* booked = nullptr;  ///< the vector that `inputs` is about: `in`, or what a solver made it from
  InverseDiagonal<From> d{};
  double factor = 1;
  bool normalise = false;                  ///< the factor is the power of two that brings `in` near 1
  const StepRecord* normalised = nullptr;  ///< a step whose scale is to be undone
  To* out = nullptr;
  Provenance inputs{};
  StepRecord* record = nullptr;
  Strikes strikes{};

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    struct Loaded {
      From in, booked, d;
    };
    double scale = normalise ? normalising_scale(team) : factor;
    if (normalised != nullptr) scale /= normalised->scale;
    StepBooks books;
    team.stream(
        rows, books, [&](Index i) { return Loaded{in[i], booked[i], d[i]}; },
        [&](StepBooks& tally, Index i, const Loaded& at) {
          const Key key{i};
          const double weight = scale * static_cast<double>(at.d);
          const double product = weight * static_cast<double>(at.in);
          const To value = strikes.hit(Hook::output, i, static_cast<To>(product));
          out[i] = value;
          tally.written += key.of(value);
          tally.ledger.read(key.of(at.booked) + d.share(key, at.d));
          tally.ledger.require(product_holds<double>(weight, scale, at.d));
          tally.ledger.require(product_holds<double>(product, weight, at.in));
          tally.ledger.require(quotient_holds(value, product, 1));
        });
    books = team.reduce(books);
    if (!team.leader()) return {};
    books.ledger.expect(inputs.sum());
    *record = {.digest = books.written, .scale = scale, .evidence = evidence_of(books.ledger)};
    return {};
  }

 private:
  struct Largest {
    std::uint64_t bits = 0;
    CHECKMAT_SHARED void merge(const Largest& other) { bits = greatest(bits, other.bits); }
  };

  CHECKMAT_SHARED double normalising_scale(Team auto& team) const {
    Largest largest;
    team.for_each(rows, [&](Size i) { largest.merge({to_bits(std::fabs(static_cast<double>(in[i])))}); });
    const auto exponent = static_cast<std::uint32_t>(team.reduce(largest).bits >> 52);
    return from_high_word((2046U - least(greatest(exponent, 23U), 2023U)) << 20);
  }
};

}  // namespace checkmat::detail
