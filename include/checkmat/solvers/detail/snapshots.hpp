#pragma once

#include <array>
#include <cstddef>

#include <checkmat/backend/crew.hpp>
#include <checkmat/backend/vault.hpp>
#include <checkmat/solvers/detail/pcg_checks.hpp>

namespace checkmat::detail {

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
    if (crew.run(PcgCopy<T>{size_, live, vectors(spare), slots_[spare].parity()}) != digests) return false;
    newest_ = spare;
    return true;
  }

  /// Brings back the newest snapshot, and says whether it matches `digests`.
  [[nodiscard]] bool restore(Crew<B>& crew, const VectorSet<T>& live, const VectorDigests& digests) {
    return crew.run(PcgCopy<T>{size_, vectors(newest_), live, {}}) == digests;
  }

  [[nodiscard]] const Parity& newest_parity() const { return slots_[newest_].parity(); }

  [[nodiscard]] VectorSet<T> vectors(std::size_t slot) const {
    T* first = slots_[slot].template at<T>(0);
    return {first, first + stride(), first + 2 * stride()};
  }

  [[nodiscard]] std::size_t workspace_bytes() const { return 2 * slots_[0].size_bytes(); }

 private:
  [[nodiscard]] Size stride() const { return divide_up(size_, 32) * 32; }

  Index size_;
  std::array<Vault<B>, 2> slots_;
  std::size_t newest_ = 0;
};

}  // namespace checkmat::detail
