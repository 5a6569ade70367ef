#pragma once

#include <cstddef>

#include <checkmat/backend/vault.hpp>
#include <checkmat/check/finding.hpp>
#include <checkmat/ops/detail/csr_source.hpp>
#include <checkmat/ops/detail/encoding.hpp>
#include <checkmat/ops/sparse_options.hpp>

namespace checkmat::detail {

/// A plan's matrix: converted or borrowed, encoded, and under parity.
template <Backend B, Real T>
class StoredMatrix {
 public:
  StoredMatrix(const B& context, CsrSource<B, T> source, const SparseOptions& options)
      : format_{options.borrow || options.format == Format::csr ? Format::csr : Format::hyb},
        nonzeros_{source.layout().entries},
        lane_bits_{Access::state(context)->lane_bits(format_, source.layout().rows, nonzeros_)},
        crew_{context, Access::state(context)->shape(Size{source.layout().rows} << lane_bits_, nonzeros_)} {
    const bool borrow = options.borrow;
    if (borrow && options.format == Format::hyb)
      throw InvalidArgument{"borrow", "needs the format csr, since hyb is a copy"};
    if (borrow && !source.in_place()) throw InvalidArgument{"borrow", "needs arrays in device memory"};
    encoded_.borrowed = borrow;
    const auto survey = source.validate(crew_);
    pattern_ = survey.pattern;
    store(source.layout(), survey.content);
  }

  /// Stores a matrix of the same pattern in the same memory. If it is refused, nothing has changed.
  void update(CsrSource<B, T> source) {
    const SparseLayout<T>& csr = source.layout();
    const SparseLayout<T>& old = encoded_.layout;
    if (encoded_.borrowed && !source.in_place())
      throw InvalidArgument{"matrix", "must be in device memory, since this plan borrows it"};
    if (format_ == Format::csr && csr.wide_offsets != old.wide_offsets) {
      throw InvalidArgument{"matrix.offsets", "must have the width that the plan was made with"};
    }
    const auto survey = source.validate(crew_);
    if (csr.rows != old.rows || csr.cols != old.cols || csr.entries != nonzeros_ ||
        survey.pattern != pattern_) {
      throw InvalidArgument{"matrix", "has another pattern than the plan; only the values may change"};
    }
    store(csr, survey.content);
    ++revision_;
  }

  [[nodiscard]] const EncodedMatrix<T>& encoded() const { return encoded_; }
  [[nodiscard]] const SparseLayout<T>& layout() const { return encoded_.layout; }
  [[nodiscard]] Crew<B>& crew() { return crew_; }
  [[nodiscard]] const B& context() const { return crew_.context(); }
  [[nodiscard]] Size nonzeros() const { return nonzeros_; }

  /// Rises with each update, so that what was derived from the values can tell that it is stale.
  [[nodiscard]] Size revision() const { return revision_; }

  [[nodiscard]] std::size_t matrix_bytes() const { return static_cast<std::size_t>(places_.checks); }
  [[nodiscard]] std::size_t workspace_bytes() const {
    return vault_.size_bytes() - matrix_bytes() + crew_.workspace_bytes();
  }

  /// Repairs what parity can. The finding is empty if nothing was damaged.
  Finding scrub() { return located(crew_.run(Scrub{encoded_.parity}).finding(Site::checksum)); }

  /// Names the array that holds the word which a kernel found damaged.
  [[nodiscard]] Finding located(Finding finding) const {
    if (finding.evidence != Evidence::stored_data) return finding;
    finding.site = Site::checksum;
    if (finding.place < places_.checks / 8) finding.site = Site::matrix_index;
    if (finding.place < places_.indices / 8) finding.site = Site::matrix_value;
    return finding;
  }

  /// Writes each row's weight, and returns the digest of the matrix as it stands.
  Digest weigh(Buffer<double, typename B::Space>& buffer) {
    double* weights = buffer.data();
    SparseLayout<T> blind = layout();
    blind.cols = 0;
    return format_ == Format::csr ? crew_.run(Weigh<T, Format::csr>{blind, weights}).digest
                                  : crew_.run(Weigh<T, Format::hyb>{blind, weights}).digest;
  }

 private:
  /// Byte offsets in the vault. The values come first, then all indices, then the checks.
  struct Places {
    Size indices = 0;
    Size offsets = 0;
    Size overflow_offsets = 0;
    Size overflow_rows = 0;
    Size checks = 0;
    Size digest = 0;
  };

  /// The copy is compared with its source by a digest that is the same in every format, and made again if
  /// wrong.
  void store(SparseLayout<T> csr, Digest content) {
    csr.lane_bits = lane_bits_;
    auto weights = allocate<double>(context(), csr.rows);
    auto columns = allocate<typename Encode<T>::Column>(context(), csr.cols);
    encoded_.row_variance = rounding_variance<T>(static_cast<double>(nonzeros_) / greatest(csr.rows, 1));
    for (int attempt = 0; attempt <= crew_.settings().max_retries; ++attempt) {
      if (format_ == Format::hyb) {
        convert(csr);
      } else {
        adopt(csr);
      }
      const Digest digest = weigh(weights);
      crew_.runtime().zero(columns.data(), columns.size_bytes());
      if (crew_.run(Encode<T>{encoded_, digest, weights.data(), columns.data()}).content == content) return;
    }
    throw DeviceError{
        "the plan's matrix keeps differing from its source: the device is faulty, or the arrays are being "
        "changed"};
  }

  void adopt(const SparseLayout<T>& csr) {
    const Size offset_bytes = (Size{csr.rows} + 1) * (csr.wide_offsets ? 8 : 4);
    encoded_.layout = csr;
    if (encoded_.borrowed) {
      furnish(0, 0, 0, 0);
      return;
    }
    furnish(csr.entries, offset_bytes, 0, 0);
    const auto entries = static_cast<std::size_t>(csr.entries);
    crew_.runtime().copy(vault_.template at<T>(0), csr.values, entries * sizeof(T));
    crew_.runtime().copy(vault_.template at<Index>(places_.indices), csr.columns, entries * sizeof(Index));
    crew_.runtime().copy(vault_.template at<Size>(places_.offsets), csr.offsets,
                         static_cast<std::size_t>(offset_bytes));
  }

  void convert(const SparseLayout<T>& csr) {
    const Size count = csr.slices() + 1;
    auto scratch = allocate<Size>(context(), 2 * count + SizeSlices<T>::scan_parts);
    auto steps = allocate<std::int32_t>(context(), count);
    const auto sizes = crew_.run(
        SizeSlices<T>{csr, scratch.data(), scratch.data() + count, scratch.data() + 2 * count, steps.data()});
    const Size overflow_count = sizes.overflow_entries > 0 ? count : 0;
    encoded_.layout = {.format = Format::hyb,
                       .wide_offsets = false,
                       .lane_bits = lane_bits_,
                       .rows = csr.rows,
                       .cols = csr.cols,
                       .entries = sizes.main_entries + sizes.overflow_entries,
                       .main_entries = sizes.main_entries,
                       .longest = sizes.longest};
    furnish(layout().entries, count * 4, overflow_count, sizes.overflow_entries);
    crew_.runtime().copy(vault_.template at<Size>(places_.offsets), steps.data(), steps.size_bytes());
    crew_.runtime().copy(vault_.template at<Size>(places_.overflow_offsets), scratch.data() + count,
                         static_cast<std::size_t>(overflow_count) * 8);
    crew_.run(FillSlices<T>{csr, layout(), vault_.template at<Index>(places_.indices),
                            vault_.template at<T>(0), vault_.template at<Index>(places_.overflow_rows)});
  }

  /// Makes room for arrays of these lengths, and points the layout at them. The same lengths keep their
  /// memory.
  void furnish(Size entries, Size offset_bytes, Size overflow_offsets, Size overflow_entries) {
    constexpr Size parity_depth = 256;
    Shelves shelves;
    shelves.add<T>(entries);
    places_ = {.indices = shelves.add<Index>(entries),
               .offsets = shelves.add<std::byte>(offset_bytes),
               .overflow_offsets = shelves.add<Size>(overflow_offsets),
               .overflow_rows = shelves.add<Index>(overflow_entries),
               .checks = shelves.add<T>(layout().cols),
               .digest = shelves.add<Digest>(1)};
    if (shelves.bytes() != 8 * vault_.parity().count) vault_ = Vault<B>{context(), shelves, parity_depth};

    encoded_.parity = vault_.parity();
    encoded_.column_sums = vault_.template at<T>(places_.checks);
    encoded_.digest = vault_.template at<Digest>(places_.digest);
    if (encoded_.borrowed) return;
    encoded_.layout.values = vault_.template at<T>(0);
    encoded_.layout.columns = vault_.template at<Index>(places_.indices);
    encoded_.layout.offsets = vault_.template at<Size>(places_.offsets);
    encoded_.layout.overflow_offsets = vault_.template at<Size>(places_.overflow_offsets);
    encoded_.layout.overflow_rows = vault_.template at<Index>(places_.overflow_rows);
  }

  Format format_;
  Size nonzeros_;
  int lane_bits_;
  Crew<B> crew_;
  Vault<B> vault_;
  Places places_;
  EncodedMatrix<T> encoded_;
  Digest pattern_ = 0;
  Size revision_ = 0;
};

}  // namespace checkmat::detail
