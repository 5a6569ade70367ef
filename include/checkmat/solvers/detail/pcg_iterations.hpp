#pragma once

// Many iterations of PCG in one kernel, for a diagonal M. They carry z = M⁻¹r in place of r, which saves a
// pass over M⁻¹. An iteration is three fused passes:
//
//   pass                   reads      writes   checks
//   q = A·p, pᵀq           A, p, c    q        checksum, digest of A
//   z −= α·M⁻¹q, ρ, rᵀr    z, q, M⁻¹  z        the identities of the update and of r = M·z
//   x += α·p, p = z + β·p  x, p, z    x, p     both identities
//
// Each read of a vector is also entered in a ledger against its last write, and each inner product has a
// shadow. Of all this only c costs memory traffic: 12 vectors an iteration instead of 11. The second pass
// runs backwards, so that it and the third each begin with what the cache still holds.

#include <cstdint>

#include <checkmat/ops/detail/checksummed_sweep.hpp>
#include <checkmat/solvers/detail/pcg_data.hpp>

namespace checkmat::detail {

struct IterationsResult {
  Stop stop = Stop::limit;
  Evidence evidence = Evidence::none;
  Size done = 0;
  PcgScalars scalars{};
  Digest product = 0;  ///< of q, after a suspicion
};

template <Real T>
struct IterationsArguments {
  PcgData<T> data;
  PcgScalars start;
  Size limit = 0;
  double goal_squared = 0;
  bool audited = false;  ///< the first product passes if it is, bit for bit, the one with the digest below
  Digest audited_product = 0;
  double* history = nullptr;  ///< receives residual_squared after each iteration, unless null
};

/// `Struck` keeps the injector's hooks, which would take registers from every iteration.
template <Real T, Format F, bool Checked, bool Struck>
struct PcgIterations : IterationsArguments<T> {
  using Result = IterationsResult;

  static constexpr int block_threads = 512;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    const Strikes strikes = hooks();
    const double chain = team.longest_chain(Size{this->data.size()} << this->data.a.layout.lane_bits);
    // Each thread keeps the digests of what it wrote. Only their sum counts, so the leader starts with all.
    Books books{.written = team.leader() ? this->start.digests : VectorDigests{}};
    Dot<Checked> rho = narrow(this->start.rho);
    Result result{.scalars = this->start};
    const auto fault = [&](Evidence evidence) {
      return Result{.stop = Stop::fault, .evidence = evidence, .done = result.done};
    };

    while (result.done < this->limit && result.stop == Stop::limit) {
      strikes.begin_step(team, result.done);

      ProductSums product = team.reduce(multiply(team, books));
      product.curvature.value = hit_scalar(strikes, PcgScalar::curvature, product.curvature.value);
      if (const Evidence evidence = against(product, chain); evidence != Evidence::none)
        return fault(evidence);
      const double curvature = product.curvature.value;
      result.stop = suspicious(team, product, books, result) ? Stop::suspicion
                                                             : stop_for(curvature, Stop::indefinite_matrix);
      if (result.stop != Stop::limit) break;

      rho.value = hit_scalar(strikes, PcgScalar::carried_rho, rho.value);
      const T alpha = hit_scalar(strikes, PcgScalar::alpha, static_cast<T>(rho.value / curvature));
      books.open.require(rho.holds(chain) && quotient_holds(alpha, rho.value, curvature));

      ResidualSums next = team.reduce(update_residual(team, books, alpha));
      next.rho.value = hit_scalar(strikes, PcgScalar::rho, next.rho.value);
      next.squared.value = hit_scalar(strikes, PcgScalar::residual_squared, next.squared.value);
      if (const Evidence evidence = against(next, chain); evidence != Evidence::none) return fault(evidence);

      const T beta = hit_scalar(strikes, PcgScalar::beta, static_cast<T>(next.rho.value / rho.value));
      books.open.require(quotient_holds(beta, next.rho.value, rho.value));
      rho = next.rho;
      result.scalars.residual_squared = next.squared.value;
      if (this->history != nullptr && team.leader()) this->history[result.done] = next.squared.value;
      result.stop = next.squared.value <= this->goal_squared
                        ? Stop::goal
                        : stop_for(rho.value, Stop::indefinite_preconditioner);

      update_solution(team, books, alpha, beta);
      team.sync();
      ++result.done;
    }

    result.scalars.rho = widen(rho);
    if constexpr (Checked) {
      books = team.reduce(books);
      if (evidence_of(books.open) != Evidence::none) return fault(evidence_of(books.open));
      result.scalars.digests = books.written;
    }
    return result;
  }

 private:
  /// One thread's part of the ledger.
  struct Books {
    VectorDigests written;
    Digest q = 0;
    Ledger<Checked> open{};  ///< entries that ride in the next reduction

    CHECKMAT_SHARED void merge(const Books& other) {
      written.merge(other.written);
      open.merge(other.open);
    }

    CHECKMAT_SHARED Ledger<Checked> hand_over() {
      const Ledger<Checked> entries = open;
      open = {};
      return entries;
    }
  };

  struct ProductSums {
    [[no_unique_address]] Checksum<Checked> checksum{};
    Dot<Checked> curvature{};
    [[no_unique_address]] Ledger<Checked> ledger{};

    CHECKMAT_SHARED void merge(const ProductSums& other) {
      checksum.merge(other.checksum);
      curvature.merge(other.curvature);
      ledger.merge(other.ledger);
    }
  };

  struct ResidualSums {
    Dot<Checked> rho{};
    Dot<Checked> squared{};
    [[no_unique_address]] Ledger<Checked> ledger{};

    CHECKMAT_SHARED void merge(const ResidualSums& other) {
      rho.merge(other.rho);
      squared.merge(other.squared);
      ledger.merge(other.ledger);
    }
  };

  [[nodiscard]] CHECKMAT_SHARED Strikes hooks() const { return Struck ? this->data.strikes : Strikes{}; }

  CHECKMAT_SHARED static Dot<Checked> narrow(const Dot<true>& dot) {
    if constexpr (Checked) {
      return dot;
    } else {
      return {dot.value};
    }
  }

  CHECKMAT_SHARED static Dot<true> widen(const Dot<Checked>& dot) {
    if constexpr (Checked) {
      return dot;
    } else {
      return {dot.value, 3 * dot.value, std::fabs(dot.value)};
    }
  }

  [[nodiscard]] CHECKMAT_SHARED Evidence against(const ProductSums& sums, double chain) const {
    if (evidence_of(sums.ledger) != Evidence::none) return evidence_of(sums.ledger);
    if constexpr (Checked) {
      if (sums.checksum.matrix != 0) return digest_finding(this->data.a).evidence;
    }
    return sums.curvature.holds(chain) ? Evidence::none : Evidence::inner_product;
  }

  [[nodiscard]] CHECKMAT_SHARED static Evidence against(const ResidualSums& sums, double chain) {
    if (evidence_of(sums.ledger) != Evidence::none) return evidence_of(sums.ledger);
    return sums.rho.holds(chain) && sums.squared.holds(chain) ? Evidence::none : Evidence::inner_product;
  }

  /// Whether q needs an audit. If so, its digest goes into the result.
  CHECKMAT_SHARED bool suspicious(Team auto& team, const ProductSums& sums, const Books& books,
                                  Result& result) const {
    if constexpr (Checked) {
      if (checksum_passes(team, this->data.a, hooks(), sums.checksum)) return false;
      result.product = team.reduce(Ledger<true>{books.q}).balance;
      return !this->audited || result.done > 0 || result.product != this->audited_product;
    } else {
      return false;
    }
  }

  /// q = A·p and pᵀq.
  CHECKMAT_SHARED ProductSums multiply(Team auto& team, Books& books) const {
    const PcgData<T>& d = this->data;
    ProductSums sums{.ledger = books.hand_over()};
    sums.ledger.expect(books.written.p);
    books.q = 0;
    checksummed_sweep<F, Checked, true>(
        team, d.a, d.p, hooks(), sums, [](Index) { return Nothing{}; },
        [&](ProductSums& tally, Index i, T q, T p, Nothing) {
          const Key key{i};
          tally.curvature.add(p, d.scaled(q));
          tally.ledger.read(key.of(p));
          books.q += key.of(q);
          d.q[i] = hooks().hit(Hook::output, i, q);
        });
    return sums;
  }

  /// z −= α·M⁻¹q, with rᵀz and rᵀr.
  CHECKMAT_SHARED ResidualSums update_residual(Team auto& team, Books& books, T alpha) const {
    struct Loaded {
      T z, q, inverse;
    };
    const PcgData<T>& d = this->data;
    ResidualSums sums{.ledger = books.hand_over()};
    sums.ledger.expect(books.written.r + books.q + (team.leader() ? d.inverse.digest : 0));
    books.written.r = 0;
    team.stream_back(
        d.size(), sums, [&](Index i) { return Loaded{d.r[i], d.q[i], d.inverse[i]}; },
        [&](ResidualSums& tally, Index i, const Loaded& old) {
          const Key key{i};
          const T step = -alpha * old.inverse;
          const T z = hooks().hit(Hook::residual, i, multiply_add(step, old.q, old.z));
          const T r = z / old.inverse;
          d.r[i] = z;
          tally.rho.add(d.scaled(r), z);
          tally.squared.add(d.scaled(r), d.scaled(r));
          tally.ledger.read(key.of(old.z) + key.of(old.q) + d.inverse.share(key, old.inverse));
          tally.ledger.require(product_holds(step, -alpha, old.inverse));
          tally.ledger.require(combination_holds(z, step, old.q, T{1}, old.z));
          tally.ledger.require(quotient_holds(r, z, old.inverse));
          books.written.r += key.of(z);
        });
    return sums;
  }

  /// x += α·p and p = z + β·p. Nothing is reduced, so the entries stay open.
  CHECKMAT_SHARED void update_solution(Team auto& team, Books& books, T alpha, T beta) const {
    struct Loaded {
      T x, z, p;
    };
    const PcgData<T>& d = this->data;
    books.open.expect(books.written.x + books.written.r + books.written.p);
    books.written.x = books.written.p = 0;
    team.stream(
        d.size(), books.open, [&](Index i) { return Loaded{d.x[i], d.r[i], d.p[i]}; },
        [&](Ledger<Checked>& ledger, Index i, const Loaded& old) {
          const Key key{i};
          const T x = hooks().hit(Hook::solution, i, multiply_add(alpha, old.p, old.x));
          const T p = hooks().hit(Hook::direction, i, multiply_add(beta, old.p, old.z));
          d.x[i] = x;
          d.p[i] = p;
          ledger.read(key.of(old.x) + key.of(old.z) + key.of(old.p));
          ledger.require(combination_holds(x, alpha, old.p, T{1}, old.x));
          ledger.require(combination_holds(p, beta, old.p, T{1}, old.z));
          books.written.x += key.of(x);
          books.written.p += key.of(p);
        });
  }
};

}  // namespace checkmat::detail
