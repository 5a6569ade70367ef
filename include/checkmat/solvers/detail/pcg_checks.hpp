#pragma once

// The programs that run between the iterations of PCG.

#include <cmath>
#include <cstdint>

#include <checkmat/ops/detail/audit.hpp>
#include <checkmat/solvers/detail/pcg_data.hpp>
#include <checkmat/solvers/detail/spread_matrix.hpp>

namespace checkmat::detail {

/// Takes the first digests and the size of b. For b = 0 it sets x = 0, the exact answer.
template <Real T>
struct PcgStart {
  struct Result {
    Digest b = 0;
    Digest x = 0;
    std::uint64_t largest_b = 0;  ///< the bits of a double
    std::uint64_t nonzero_x = 0;

    CHECKMAT_SHARED void merge(const Result& other) {
      b += other.b;
      x += other.x;
      largest_b = greatest(largest_b, other.largest_b);
      nonzero_x += other.nonzero_x;
    }
  };

  PcgData<T> d;
  bool whole = true;  ///< false while other ranks may have a part of b that is not zero

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Result result;
    team.for_each(d.size(), [&](Size i) {
      const Key key{i};
      result.merge({key.of(d.b[i]), key.of(d.x[i]), to_bits(std::fabs(static_cast<double>(d.b[i]))),
                    d.x[i] == 0 ? 0U : 1U});
      d.r[i] = d.p[i] = 0;
    });
    result = team.reduce(result);
    if (whole && result.largest_b == 0) {
      team.for_each(d.size(), [&](Size i) { d.x[i] = 0; });
      result.x = result.nonzero_x = 0;
    }
    return result;
  }
};

/// The sums over the true residual t = b − A·x.
struct ResidualNorms {
  Dot<true> residual;  ///< scale²·tᵀt
  Dot<true> b;         ///< scale²·bᵀb
  double drift = 0;    ///< scale²·‖t − r‖²
  Digest b_digest = 0;
  Digest x_digest = 0;  ///< and that of the inverse diagonal
  Digest r_digest = 0;
  Ledger<true> ledger;  ///< its balance is the digest of t, where that is stored

  CHECKMAT_SHARED void merge(const ResidualNorms& other) {
    residual.merge(other.residual);
    b.merge(other.b);
    drift += other.drift;
    b_digest += other.b_digest;
    x_digest += other.x_digest;
    r_digest += other.r_digest;
    ledger.merge(other.ledger);
  }
};

struct ResidualResult {
  ResidualNorms norms;
  AuditResult audit;
  double chain = 0;
};

template <Real T>
struct ResidualArguments {
  PcgData<T> data;
  bool multiplied = true;  ///< false if q holds no product
  bool zero_x = false;     ///< then A is not read
  bool keep = false;       ///< t is left in q
  bool digest_q = false;   ///< q is added to the digest of r
  BoundarySums boundary{};
};

/// Measures the true residual t, given q = A·x from a checked product. `Accurate` forms A·x again in twice
/// the precision of a double, and judges q by it.
template <Real T, bool Accurate>
struct PcgResidual : ResidualArguments<T> {
  using Result = ResidualResult;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    struct Loaded {
      T b, x, r, q, inverse;
    };
    const PcgData<T>& d = this->data;
    d.strikes.begin_step(team);
    const auto exact_rows = [&] {
      if constexpr (Accurate) {
        return accurate_rows(team, d.a.layout, this->zero_x ? nullptr : d.x);
      } else {
        return Nothing{};
      }
    }();
    Result result;
    team.stream(
        d.size(), result.norms,
        [&](Index i) {
          return Loaded{d.b[i], d.x[i], d.r[i], this->multiplied ? d.q[i] : T{0}, d.inverse[i]};
        },
        [&](ResidualNorms& norms, Index i, const Loaded& at) {
          const Key key{i};
          const double b = at.b;
          double product = at.q;
          double t = b - product;
          if constexpr (Accurate) {
            AccurateRow exact = this->zero_x ? AccurateRow{} : exact_rows(i);
            this->boundary.add_to(exact, i);
            if (this->multiplied) result.audit.judge(i, at.q, exact);
            product = exact.sum.value();
            CompensatedSum negated{exact.sum.high};  // its two parts may nearly cancel
            negated.add(1, exact.sum.low);
            negated.add(-1, b);
            t = -negated.value();
          }
          if (this->keep) {
            d.q[i] = static_cast<T>(t);
            norms.ledger.expect(key.of(static_cast<T>(t)));
          }
          norms.ledger.require(!this->zero_x || at.x == 0);
          norms.ledger.require(combination_holds(t, 1.0, b, -1.0, product) && (!d.zero_b || b == 0));
          const double drift = d.scale * t - (at.r == 0 ? 0 : d.scaled(at.r / at.inverse));
          norms.residual.add(d.scale * t, d.scale * t);
          norms.b.add(d.scaled(at.b), d.scaled(at.b));
          norms.drift += drift * drift;
          norms.b_digest += key.of(at.b);
          norms.x_digest += key.of(at.x) + d.inverse.share(key, at.inverse);
          norms.r_digest += key.of(at.r) + (this->digest_q ? key.of(at.q) : 0);
        });
    result.norms = team.reduce(result.norms);
    result.norms.residual.value =
        hit_scalar(d.strikes, PcgScalar::true_residual, result.norms.residual.value);
    if constexpr (Accurate) result.audit = result.audit.across(team);
    result.chain = team.longest_chain(d.size());
    return result;
  }
};

/// Starts the recurrence from the true residual in q: both r and p become `inverse` times q.
template <Real T>
struct PcgRestart {
  struct Sums {
    VectorDigests digests;
    Dot<true> rho;
    Ledger<true> ledger;

    CHECKMAT_SHARED void merge(const Sums& other) {
      digests.merge(other.digests);
      rho.merge(other.rho);
      ledger.merge(other.ledger);
    }
  };

  struct Result {
    Sums sums;
    Evidence evidence = Evidence::none;
  };

  PcgData<T> d;
  Digest q_digest;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    struct Loaded {
      T r, inverse;
    };
    Sums sums;
    if (team.leader()) sums.ledger.expect(q_digest + d.inverse.digest);
    team.stream(
        d.size(), sums, [&](Index i) { return Loaded{d.q[i], d.inverse[i]}; },
        [&](Sums& tally, Index i, const Loaded& at) {
          const Key key{i};
          const T p = d.strikes.hit(Hook::direction, i, at.inverse * at.r);
          d.r[i] = p;
          d.p[i] = p;
          tally.digests.add(key, T{0}, p, p);
          tally.rho.add(d.scaled(at.r), p);
          tally.ledger.read(key.of(at.r) + d.inverse.share(key, at.inverse));
          tally.ledger.require(product_holds(p, at.inverse, at.r));
        });
    sums = team.reduce(sums);
    const Evidence evidence = evidence_of(sums.ledger);
    return {sums, evidence == Evidence::none && !sums.rho.holds(team.longest_chain(d.size()))
                      ? Evidence::inner_product
                      : evidence};
  }
};

}  // namespace checkmat::detail
