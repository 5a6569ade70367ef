#pragma once

// The kernels around a halo exchange. Every list that they read is clamped, and checked by its digest.

#include <cstdint>

#include <checkmat/distributed/detail/spread_plan.hpp>
#include <checkmat/solvers/detail/pcg_data.hpp>

namespace checkmat::detail {

/// What a pass counts.
struct HaloSums {
  Digest list = 0;     ///< Σ list_digest() over the rows that it was told
  Digest written = 0;  ///< of its output; in a scatter, the change
  Digest read = 0;
  std::uint64_t wrong = 0;

  CHECKMAT_SHARED void merge(const HaloSums& other) {
    list += other.list;
    written += other.written;
    read += other.read;
    wrong += other.wrong;
  }
};

CHECKMAT_SHARED Digest list_digest(Size position, Index row) {
  return Key{position}.of(static_cast<std::uint32_t>(row) + 1);
}

CHECKMAT_SHARED Index clamped(Index value, Index low, Index high) {
  return least(greatest(value, low), high);
}

/// The messages of one direction, end to end, each followed by its trailer.
template <Real T>
struct HaloMessages {
  struct Message {
    Index first;  ///< among the elements of all messages
    Index length;
    Size at;  ///< in the buffer
  };

  T* buffer = nullptr;
  const Index* starts = nullptr;
  Index count = 0;
  Index elements = 0;
  Digest salt = 0;  ///< another for each exchange, so that neither zeros nor an old message pass

  [[nodiscard]] CHECKMAT_SHARED Message operator[](Index n) const {
    const Index first = clamped(starts[n], 0, elements);
    return {first, clamped(starts[n + 1], first, elements) - first, first + Size{halo_trailer} * n};
  }

  [[nodiscard]] CHECKMAT_SHARED T trailer(Digest digest, int half) const {
    return from_bits<T>(static_cast<std::uint32_t>((digest + salt) >> (32 * half)));
  }
};

/// Gathers the elements of x that the neighbours read. A second reading makes each message's digest.
template <Real T>
struct PackHalo {
  using Result = HaloSums;

  HaloMessages<T> out;
  const Index* rows = nullptr;
  const T* x = nullptr;
  Index size = 0;
  Strikes strikes{};

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    HaloSums all;
    for (Index n = 0; n < out.count; ++n) {
      const auto message = out[n];
      const auto send = [&](Size k, T value) {
        out.buffer[message.at + k] = strikes.hit(Hook::output, message.at + k, value);
      };
      team.for_each(message.length,
                    [&](Size k) { send(k, x[clamped(rows[message.first + k], 0, size - 1)]); });
      HaloSums sums;
      team.for_each(message.length, [&](Size k) {
        const Index row = rows[message.first + k];
        sums.list += list_digest(message.first + k, row);
        sums.read += Key{k}.of(x[clamped(row, 0, size - 1)]);
      });
      sums = team.reduce(sums);
      all.merge(sums);
      for (int half = 0; half < halo_trailer && team.leader(); ++half)
        send(message.length + half, out.trailer(sums.read, half));
    }
    return all;
  }
};

/// Counts the messages that differ from their trailers, and copies them into `ghosts` unless that is null.
template <Real T>
struct UnpackHalo {
  using Result = HaloSums;

  HaloMessages<T> in;
  T* ghosts = nullptr;
  Strikes strikes{};

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    HaloSums all;
    for (Index n = 0; n < in.count; ++n) {
      const auto message = in[n];
      const auto receive = [&](Size k) {
        return strikes.hit(Hook::output, message.at + k, in.buffer[message.at + k]);
      };
      HaloSums sums;
      team.for_each(message.length, [&](Size k) {
        const T value = receive(k);
        if (ghosts != nullptr) ghosts[message.first + k] = value;
        sums.read += Key{k}.of(value);
        sums.written += Key{message.first + k}.of(value);
      });
      sums = team.reduce(sums);
      for (int half = 0; half < halo_trailer && team.leader(); ++half) {
        if (to_bits(receive(message.length + half)) != to_bits(in.trailer(sums.read, half))) ++sums.wrong;
      }
      all.merge(sums);
    }
    return all;
  }
};

/// q[rows[k]] += terms[k].
template <Real T>
struct AddBoundary {
  using Result = HaloSums;

  Index count = 0;
  const Index* rows = nullptr;
  const T* terms = nullptr;
  T* q = nullptr;
  Index size = 0;
  Strikes strikes{};

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    HaloSums sums;
    team.for_each(count, [&](Size k) {
      const Index listed = rows[k];
      const Index row = clamped(listed, 0, size - 1);
      const T before = q[row];
      const T term = terms[k];
      const T after = strikes.hit(Hook::combination, k, before + term);
      q[row] = after;
      sums.merge({list_digest(k, listed), Key{row}.of(after) - Key{row}.of(before), Key{k}.of(term),
                  combination_holds(after, T{1}, before, T{1}, term) ? 0U : 1U});
    });
    return team.reduce(sums);
  }
};

/// y = α·y + β·old, where a factor of 0 does not read its vector. `read` is the sum of both inputs' digests.
template <Real T>
struct ScaleProduct {
  using Result = HaloSums;

  Index size = 0;
  T alpha = 1;
  T beta = 0;
  const T* old = nullptr;
  T* y = nullptr;
  Strikes strikes{};

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    HaloSums sums;
    team.for_each(size, [&](Size i) {
      const T product = alpha != 0 ? y[i] : T{0};
      const T before = beta != 0 ? old[i] : T{0};
      const T after = strikes.hit(Hook::combination, i, multiply_add(alpha, product, beta * before));
      y[i] = after;
      const Key key{i};
      sums.merge({0, key.of(after), (alpha != 0 ? key.of(product) : 0) + (beta != 0 ? key.of(before) : 0),
                  combination_holds(after, alpha, product, beta, before) ? 0U : 1U});
    });
    return team.reduce(sums);
  }
};

/// Each row of A·x in twice the precision of a double.
template <Real T>
struct SumBoundary {
  using Result = Nothing;

  SparseLayout<T> a;
  const T* x = nullptr;
  AccurateRow* sums = nullptr;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    const auto exact = accurate_rows(team, a, x);
    team.for_each(a.rows, [&](Size row) { sums[row] = exact(row); });
    return {};
  }
};

/// The bits of |value|, which are in the order of the magnitudes, with NaN above Inf.
CHECKMAT_SHARED std::uint64_t magnitude_bits(double value) { return to_bits(value) << 1 >> 1; }

struct VectorSurvey {
  Digest digest = 0;
  std::uint64_t largest = 0;  ///< magnitude_bits()

  CHECKMAT_SHARED void merge(const VectorSurvey& other) {
    digest += other.digest;
    largest = greatest(largest, other.largest);
  }
};

template <Real T>
struct SurveyVector {
  using Result = VectorSurvey;

  const T* x = nullptr;
  Index size = 0;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    VectorSurvey survey;
    team.for_each(size, [&](Size i) {
      const T value = x[i];
      survey.merge({Key{i}.of(value), magnitude_bits(value)});
    });
    return team.reduce(survey);
  }
};

}  // namespace checkmat::detail
