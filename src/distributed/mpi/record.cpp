#include "record.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>

#include <checkmat/check/detail/digest.hpp>

namespace checkmat::detail {

BinnedSum::BinnedSum(double term) {
  if (!is_finite(term)) top_ = not_finite;
  if (!is_finite(term) || term == 0) return;
  top_ = (std::ilogb(term) + 1074) / 32;
  double rest = std::scalbn(term, 1074 - 32 * static_cast<int>(top_));
  for (Size& digit : digits_) {
    digit = static_cast<Size>(rest);
    rest = (rest - static_cast<double>(digit)) * 0x1p32;
  }
}

void BinnedSum::merge(const BinnedSum& other) {
  BinnedSum lower = other;
  if (other.top_ > top_) std::swap(*this, lower);
  for (auto k = static_cast<std::size_t>(top_ - lower.top_), from = std::size_t{0}; k < digits_.size(); ++k)
    digits_[k] += lower.digits_[from++];
}

double BinnedSum::value() const {
  if (top_ == not_finite) return std::numeric_limits<double>::quiet_NaN();
  long double sum = 0;
  for (const Size digit : digits_) sum = sum * 0x1p32L + static_cast<long double>(digit);
  return static_cast<double>(std::scalbn(sum, 32 * (static_cast<int>(top_) - 3) - 1074));
}

Record::Record(const Share& share, int rank, Size number)
    : totals_{share.totals}, maxima_{share.maxima}, number_{number} {
  std::ranges::transform(share.sums, sums_.begin(), [](double term) { return BinnedSum{term}; });
  if (share.fault) {
    rank_ = rank;
    evidence_ = static_cast<Size>(share.fault.evidence);
    site_ = static_cast<Size>(share.fault.site);
    place_ = share.fault.place;
  }
  seal_ = digest();
}

void Record::merge(const Record& other) {
  if (!whole() || !other.whole() || number_ != other.number_) {
    *this = {};
    mark();
    return;
  }
  for (std::size_t k = 0; k < sums_.size(); ++k) sums_[k].merge(other.sums_[k]);
  for (std::size_t k = 0; k < totals_.size(); ++k) totals_[k] += other.totals_[k];
  for (std::size_t k = 0; k < maxima_.size(); ++k) maxima_[k] = std::max(maxima_[k], other.maxima_[k]);
  if (other.rank_ < rank_) {
    rank_ = other.rank_;
    evidence_ = other.evidence_;
    site_ = other.site_;
    place_ = other.place_;
  }
  marked_ |= other.marked_;
  seal_ = digest();
}

void Record::mark() {
  marked_ = 1;
  seal_ = digest();
}

Share Record::share() const {
  Share share{.totals = totals_, .maxima = maxima_};
  std::ranges::transform(sums_, share.sums.begin(), &BinnedSum::value);
  if (rank_ == no_rank) return share;
  share.fault = {
      .evidence = static_cast<Evidence>(evidence_), .site = static_cast<Site>(site_), .place = place_};
  share.rank = static_cast<int>(rank_);
  return share;
}

std::uint64_t Record::digest() const {
  const auto all = std::bit_cast<RecordWords>(*this);
  std::uint64_t sum = 0;
  for (std::size_t k = 0; k + 1 < all.size(); ++k) sum += scramble(all[k] + (k + 1) * 0x9E3779B97F4A7C15ULL);
  return sum;
}

}  // namespace checkmat::detail
