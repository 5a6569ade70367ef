#pragma once

// The vector work of a PCG iteration whose operator and preconditioner run as programs of their own. The
// checks are those of pcg_iterations.hpp: a ledger of reads against writes, identities, and shadow sums.

#include <concepts>
#include <cstdint>

#include <checkmat/solvers/detail/pcg_data.hpp>

namespace checkmat::detail {

/// Arms the injector's strikes for an iteration.
struct BeginStep {
  using Result = Nothing;
  Strikes strikes;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    strikes.begin_step(team);
    return {};
  }
};

/// What one pass counts.
struct PassSums {
  Dot<true> first{};
  Dot<true> second{};
  Ledger<true> ledger{};
  VectorDigests written{};

  CHECKMAT_SHARED void merge(const PassSums& other) {
    first.merge(other.first);
    second.merge(other.second);
    ledger.merge(other.ledger);
    written.merge(other.written);
  }

  /// What is wrong with the merged sums, if anything.
  [[nodiscard]] CHECKMAT_SHARED Evidence evidence(Digest expected, double chain) const {
    if (const Evidence found = evidence_of(Ledger<true>{ledger.balance + expected, ledger.wrong});
        found != Evidence::none)
      return found;
    return first.holds(chain) && second.holds(chain) ? Evidence::none : Evidence::inner_product;
  }
};

struct StagedResult {
  Evidence evidence = Evidence::none;
  Stop stop = Stop::limit;
  PcgScalars scalars{};
  Dot<true> along_q{};  ///< scale·pᵀq, or in a turn scale·zᵀq
  Digest z_digest = 0;  ///< after a scaling step
};

/// A diagonal M, which a step can apply as it goes.
template <Real T>
struct FusedScaling {
  InverseDiagonal<T> inverse{};
  T* z = nullptr;
  Strikes strikes{};
};

/// A program that takes inner products, and then a step by them. Ranks add theirs up between the two.
template <class P>
concept TwoPhased = Program<P> && std::same_as<typename P::Result, StagedResult>;

template <TwoPhased P>
struct MeasurePhase {
  using Result = StagedResult;
  P program;

  CHECKMAT_SHARED Result operator()(Team auto& team) const { return program.measure(team); }
};

template <TwoPhased P>
struct StepPhase {
  using Result = StagedResult;
  P program;
  StagedResult measured;

  CHECKMAT_SHARED Result operator()(Team auto& team) const { return program.step(team, measured); }
};

/// Given q = A·p: α = ρ/pᵀq, x += α·p and r −= α·q, with rᵀr. If PCG cannot go on, nothing is written.
template <Real T>
struct PcgAdvance {
  using Result = StagedResult;

  PcgData<T> d;
  PcgScalars start;
  Digest q_digest = 0;
  bool checked = true;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    const Result result = measure(team);
    return result.evidence != Evidence::none || result.stop != Stop::limit ? result : step(team, result);
  }

  CHECKMAT_SHARED Result measure(Team auto& team) const {
    PassSums sums = team.reduce(curvature(team));
    sums.first.value = hit_scalar(d.strikes, PcgScalar::curvature, sums.first.value);
    Result result{.scalars = start, .along_q = sums.first};
    if (checked) result.evidence = sums.evidence(start.digests.p + q_digest, team.longest_chain(d.size()));
    result.stop = stop_for(result.along_q.value, Stop::indefinite_matrix);
    return result;
  }

  /// `Scaling` also makes z = M⁻¹r and the next ρ = rᵀz.
  template <bool Scaling = false>
  CHECKMAT_SHARED Result step(Team auto& team, Result result, const FusedScaling<T>& m = {}) const {
    const double chain = team.longest_chain(d.size());
    Dot<true> rho = start.rho;
    rho.value = hit_scalar(d.strikes, PcgScalar::carried_rho, rho.value);
    const T alpha = hit_scalar(d.strikes, PcgScalar::alpha, static_cast<T>(rho.value / result.along_q.value));
    PassSums sums = update<Scaling>(team, alpha, m);
    sums.ledger.require(rho.holds(chain) && quotient_holds(alpha, rho.value, result.along_q.value));
    sums = team.reduce(sums);
    sums.first.value = hit_scalar(d.strikes, PcgScalar::residual_squared, sums.first.value);
    if constexpr (Scaling) {
      sums.second.value = hit_scalar(d.strikes, PcgScalar::rho, sums.second.value);
      result.scalars.rho = sums.second;
      result.z_digest = sums.written.p;
    }
    const Digest inputs = start.digests.x + start.digests.r + start.digests.p + q_digest + m.inverse.digest;
    if (checked) result.evidence = sums.evidence(inputs, chain);
    result.scalars.digests = {sums.written.x, sums.written.r, start.digests.p};
    result.scalars.residual_squared = sums.first.value;
    return result;
  }

 private:
  CHECKMAT_SHARED PassSums curvature(Team auto& team) const {
    struct Loaded {
      T p, q;
    };
    PassSums sums;
    team.stream_back(
        d.size(), sums, [&](Index i) { return Loaded{d.p[i], d.q[i]}; },
        [&](PassSums& tally, Index i, const Loaded& at) {
          const Key key{i};
          tally.first.add(at.p, d.scaled(at.q));
          tally.ledger.read(key.of(at.p) + key.of(at.q));
        });
    return sums;
  }

  template <bool Scaling>
  CHECKMAT_SHARED PassSums update(Team auto& team, T alpha, const FusedScaling<T>& m) const {
    struct Loaded {
      T x, r, p, q, inverse;
    };
    PassSums sums;
    team.stream(
        d.size(), sums,
        [&](Index i) { return Loaded{d.x[i], d.r[i], d.p[i], d.q[i], Scaling ? m.inverse[i] : T{1}}; },
        [&](PassSums& tally, Index i, const Loaded& old) {
          const Key key{i};
          const T x = d.strikes.hit(Hook::solution, i, multiply_add(alpha, old.p, old.x));
          const T r = d.strikes.hit(Hook::residual, i, multiply_add(-alpha, old.q, old.r));
          d.x[i] = x;
          d.r[i] = r;
          tally.first.add(d.scaled(r), d.scaled(r));
          tally.ledger.read(key.of(old.x) + key.of(old.r) + key.of(old.p) + key.of(old.q));
          tally.ledger.require(combination_holds(x, alpha, old.p, T{1}, old.x));
          tally.ledger.require(combination_holds(r, -alpha, old.q, T{1}, old.r));
          tally.written.add(key, x, r, T{0});
          if constexpr (Scaling) {
            const T z = m.strikes.hit(Hook::output, i, old.inverse * r);
            m.z[i] = z;
            tally.second.add(d.scaled(r), z);
            tally.ledger.read(m.inverse.share(key, old.inverse));
            tally.ledger.require(product_holds(z, old.inverse, r));
            tally.written.p += key.of(z);
          }
        });
    return sums;
  }
};

/// The second phase of a PcgAdvance and the first of a classic turn, in one pass.
template <Real T>
struct ScalingPhase {
  using Result = StagedResult;
  PcgAdvance<T> program;
  StagedResult measured;
  FusedScaling<T> scaling;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    return program.template step<true>(team, measured, scaling);
  }
};

/// How β is chosen.
enum class Turn : std::uint8_t {
  restart,   ///< 0
  classic,   ///< ρ over the ρ before
  flexible,  ///< −zᵀq/pᵀq, which is the same for a fixed M, and bears with one that varies (Notay)
};

/// Given z = M⁻¹r: ρ = rᵀz and p = z + β·p.
template <Real T>
struct PcgTurn {
  using Result = StagedResult;

  PcgData<T> d;
  PcgScalars start;
  const T* z = nullptr;
  Digest z_digest = 0;
  Turn turn = Turn::restart;
  Digest q_digest = 0;  ///< these two only for a flexible turn
  Dot<true> curvature{};
  bool checked = true;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    const Result result = measure(team);
    return result.evidence != Evidence::none ? result : step(team, result);
  }

  CHECKMAT_SHARED Result measure(Team auto& team) const {
    PassSums sums = team.reduce(inner_products(team));
    sums.first.value = hit_scalar(d.strikes, PcgScalar::rho, sums.first.value);
    Result result{.scalars = start, .along_q = sums.second};
    const Digest expected = start.digests.r + z_digest + (turn == Turn::flexible ? q_digest : 0);
    if (checked) result.evidence = sums.evidence(expected, team.longest_chain(d.size()));
    if (result.evidence != Evidence::none) return result;
    result.scalars.rho = sums.first;
    result.stop = stop_for(sums.first.value, Stop::indefinite_preconditioner);
    return result;
  }

  CHECKMAT_SHARED Result step(Team auto& team, Result result) const {
    const double chain = team.longest_chain(d.size());
    const bool flexible = turn == Turn::flexible;
    const Dot<true> denominator = flexible ? curvature : start.rho;
    const double numerator = flexible ? -result.along_q.value : result.scalars.rho.value;
    const T beta = turn == Turn::restart ? 0
                                         : hit_scalar(d.strikes, PcgScalar::beta,
                                                      static_cast<T>(numerator / denominator.value));
    PassSums sums = update(team, beta);
    sums.ledger.require(turn == Turn::restart ||
                        (denominator.holds(chain) && quotient_holds(beta, numerator, denominator.value)));
    sums = team.reduce(sums);
    if (checked) result.evidence = sums.evidence(z_digest + start.digests.p, chain);
    result.scalars.digests.p = sums.written.p;
    return result;
  }

 private:
  CHECKMAT_SHARED PassSums inner_products(Team auto& team) const {
    struct Loaded {
      T r, z, q;
    };
    PassSums sums;
    team.stream_back(
        d.size(), sums, [&](Index i) { return Loaded{d.r[i], z[i], turn == Turn::flexible ? d.q[i] : T{0}}; },
        [&](PassSums& tally, Index i, const Loaded& at) {
          const Key key{i};
          tally.first.add(d.scaled(at.r), at.z);
          tally.second.add(d.scaled(at.q), at.z);
          tally.ledger.read(key.of(at.r) + key.of(at.z) + key.of(at.q));
        });
    return sums;
  }

  CHECKMAT_SHARED PassSums update(Team auto& team, T beta) const {
    struct Loaded {
      T z, p;
    };
    PassSums sums;
    team.stream(
        d.size(), sums, [&](Index i) { return Loaded{z[i], d.p[i]}; },
        [&](PassSums& tally, Index i, const Loaded& old) {
          const Key key{i};
          const T p = d.strikes.hit(Hook::direction, i, multiply_add(beta, old.p, old.z));
          d.p[i] = p;
          tally.ledger.read(key.of(old.z) + key.of(old.p));
          tally.ledger.require(combination_holds(p, beta, old.p, T{1}, old.z));
          tally.written.p += key.of(p);
        });
    return sums;
  }
};

}  // namespace checkmat::detail
