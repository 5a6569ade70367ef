#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/core/detail/team.hpp>

#include "gemm/strided.hpp"

namespace checkmat::detail {

/// Work whose items need no barrier between them, so that any grid on any stream can do it.
template <class J>
concept Job = Plain<J> && requires(const J job, Size item) {
  { job.work() } -> std::same_as<Size>;
  job(item);
};

/// A job whose items return their shares of a digest, which are added to `*digest` unless that is null.
template <class J>
concept DigestingJob = Job<J> && requires(const J job) { static_cast<Digest*>(job.digest); };

CHECKMAT_SHARED Digest digest_share(Size position, std::uint64_t bits) {
  return scramble(bits + static_cast<std::uint64_t>(position) * 0x9E3779B97F4A7C15ULL);
}

/// Reads an element's bits from memory, even if they have just been read.
CHECKMAT_SHARED std::uint64_t fetch_bits(const std::byte* address, Storage storage) {
  if (storage == Storage::f64) return to_bits<double>(*reinterpret_cast<const volatile double*>(address));
  if (storage == Storage::f32) return to_bits<float>(*reinterpret_cast<const volatile float*>(address));
  return *reinterpret_cast<const volatile std::uint16_t*>(address);
}

/// to = factor · from, or zero for a factor of 0. The two may be the same matrix. The digest, for a `to`
/// without padding, comes from a second read, so that it also shows a fault in the first.
struct CopyMatrix {
  Strided from;
  Strided to;
  Size rows = 0;
  Size cols = 0;
  Size batches = 0;
  double factor = 1;
  Digest* digest = nullptr;

  [[nodiscard]] CHECKMAT_SHARED Size work() const { return rows * cols * batches; }

  CHECKMAT_SHARED Digest operator()(Size element) const {
    const Size inner = to.by_rows ? cols : rows;
    const Size outer = to.by_rows ? rows : cols;
    const Size line = element / inner;
    const Size batch = batches == 1 ? 0 : line / outer;
    const Size along = element - line * inner;
    const Size across = line - batch * outer;
    const Place place = to.by_rows ? Place{across, along, batch} : Place{along, across, batch};
    if (factor != 1 || from.storage != to.storage) {
      to.set(place, factor == 0 ? 0 : factor * from.get(place));
    } else if (to.storage == Storage::f64) {
      *to.at<double>(place) = *from.at<double>(place);
    } else if (to.storage == Storage::f32) {
      *to.at<float>(place) = *from.at<float>(place);
    } else {
      *to.at<std::uint16_t>(place) = *from.at<std::uint16_t>(place);
    }
    return digest == nullptr ? 0 : digest_share(element, fetch_bits(from.from(place).data, from.storage));
  }
};

/// The elements of a copy without padding.
struct SavedCopy {
  const std::byte* data = nullptr;
  Storage storage = Storage::f64;
  Size count = 0;

  CHECKMAT_SHARED bool matches(Team auto& team, Digest expected) const {
    Total total;
    team.for_each(count, [&](Size i) {
      total.digest += digest_share(i, fetch_bits(data + i * bytes_of(storage), storage));
    });
    return team.reduce(total).digest == expected;
  }

 private:
  struct Total {
    Digest digest = 0;
    CHECKMAT_SHARED void merge(const Total& other) { digest += other.digest; }
  };
};

}  // namespace checkmat::detail
