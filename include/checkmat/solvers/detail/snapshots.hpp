#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <checkmat/backend/detail/crew.hpp>
#include <checkmat/backend/detail/vault.hpp>
#include <checkmat/solvers/detail/pcg_data.hpp>

namespace checkmat::detail {

/// x, r and p somewhere.
template <Real T>
struct VectorSet {
  T* x;
  T* r;
  T* p;
};

/// Copies the vectors into a snapshot and seals it, in one pass. Returns the digests of what it read.
template <Real T>
struct SaveSnapshot {
  using Result = VectorDigests;

  Index size;
  VectorSet<T> live;
  Parity snapshot;  ///< a third of its words for each vector

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    constexpr int per_word = 8 / sizeof(T);
    const Size third = snapshot.count / 3;
    const auto vector_of = [&](Size word) { return (word >= third ? 1 : 0) + (word >= 2 * third ? 1 : 0); };
    VectorDigests digests;
    snapshot.fill(
        team,
        [&](Size i) {
          const int vector = vector_of(i);
          const T* from = vector == 0 ? live.x : vector == 1 ? live.r : live.p;
          const Size first = (i - vector * third) * per_word;
          alignas(8) T elements[per_word];
          for (int k = 0; k < per_word; ++k) elements[k] = first + k < size ? from[first + k] : T{0};
          return load_as<std::uint64_t>(elements);
        },
        [&](Size i, std::uint64_t word) {
          const int vector = vector_of(i);
          alignas(8) T elements[per_word];
          store_as(elements, word);
          Digest digest = 0;
          for (int k = 0; k < per_word; ++k)
            digest += Key{(i - vector * third) * per_word + k}.of(elements[k]);
          digests.merge({vector == 0 ? digest : 0, vector == 1 ? digest : 0, vector == 2 ? digest : 0});
        });
    return team.reduce(digests);
  }
};

/// Copies the vectors back. Returns the digests of what it read.
template <Real T>
struct LoadSnapshot {
  using Result = VectorDigests;

  Index size;
  VectorSet<T> snapshot;
  VectorSet<T> live;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    VectorDigests digests;
    team.for_each(size, [&](Size i) {
      digests.add(Key{i}, live.x[i] = snapshot.x[i], live.r[i] = snapshot.r[i], live.p[i] = snapshot.p[i]);
    });
    return team.reduce(digests);
  }
};

/// Two copies of x, r and p under parity. They take turns, so the last good one outlives a save that goes
/// wrong.
template <Backend B, Real T>
class Snapshots {
 public:
  Snapshots(const B& context, Index size) : size_{size} {
    constexpr Size parity_depth = 64;  // shallow, since each save waits for one thread to seal a column
    Shelves shelves;
    shelves.add<T>(3 * stride());
    for (Vault<B>& slot : slots_) slot = Vault<B>{context, shelves, parity_depth};
  }

  /// Keeps `live` if it matches `digests`, and says whether it did.
  [[nodiscard]] bool save(Crew<B>& crew, const VectorSet<T>& live, const VectorDigests& digests) {
    const std::size_t spare = 1 - newest_;
    if (crew.run(SaveSnapshot<T>{size_, live, slots_[spare].parity()}) != digests) return false;
    newest_ = spare;
    return true;
  }

  /// Takes back a save that succeeded, since another rank's did not.
  void retract() { newest_ = 1 - newest_; }

  /// Brings back the newest snapshot, and says whether it matches `digests`.
  [[nodiscard]] bool restore(Crew<B>& crew, const VectorSet<T>& live, const VectorDigests& digests) {
    return crew.run(LoadSnapshot<T>{size_, vectors(newest_), live}) == digests;
  }

  [[nodiscard]] const Parity& newest_parity() const { return slots_[newest_].parity(); }

  [[nodiscard]] VectorSet<T> vectors(std::size_t slot) const {
    T* first = slots_[slot].template at<T>(0);
    return {first, first + stride(), first + 2 * stride()};
  }

  [[nodiscard]] std::size_t workspace_bytes() const { return 2 * slots_[0].size_bytes(); }

 private:
  [[nodiscard]] Size stride() const {
    constexpr Size line = 128 / sizeof(T);
    return divide_up(size_, line) * line;
  }

  Index size_;
  std::array<Vault<B>, 2> slots_;
  std::size_t newest_ = 0;
};

}  // namespace checkmat::detail
