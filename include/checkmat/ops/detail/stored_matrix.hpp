#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <checkmat/backend/detail/vault.hpp>
#include <checkmat/check/detail/finding.hpp>
#include <checkmat/ops/detail/conversion.hpp>
#include <checkmat/ops/detail/csr_source.hpp>
#include <checkmat/ops/detail/encoding.hpp>
#include <checkmat/ops/detail/layout_arrays.hpp>
#include <checkmat/ops/detail/pieces.hpp>
#include <checkmat/ops/sparse_options.hpp>

namespace checkmat::detail {

/// A plan's matrix: converted or borrowed, encoded, and under parity.
template <Backend B, Real T>
class StoredMatrix {
 public:
  using Space = typename B::Space;

  StoredMatrix(const B& context, CsrSource<B, T> source, const SparseOptions& options)
      : options_{options},
        nonzeros_{source.layout().entries},
        crew_{context, Access::state(context)->shape(source.layout().rows, nonzeros_)} {
    require_consistent(options);
    if (options.borrow && !source.in_place())
      throw InvalidArgument{"borrow", "needs arrays in device memory"};
    encoded_.borrowed = options.borrow;
    const SurveyResult survey = source.validate(crew_);
    const Size rows = source.layout().rows;
    pattern_ = survey.pattern;
    format_ = choose_format(survey);
    lane_bits_ = options.ell_width ? 0 : crew_.runtime().lane_bits(format_, rows, nonzeros_);
    crew_ = {context, crew_.runtime().shape((rows << lane_bits_) + survey.in_long_rows / 8, nonzeros_)};
    store(source.layout(), survey);
  }

  /// Stores a matrix of the same pattern in the same memory. If it is refused, nothing has changed.
  void update(CsrSource<B, T> source) {
    const SparseLayout<T>& csr = source.layout();
    const SparseLayout<T>& old = encoded_.layout;
    if (encoded_.borrowed && !source.in_place())
      throw InvalidArgument{"matrix", "must be in device memory, since this plan borrows it"};
    if (format_ == Format::csr && csr.wide_offsets != old.wide_offsets)
      throw InvalidArgument{"matrix.offsets", "must have the width that the plan was made with"};
    const SurveyResult survey = source.validate(crew_);
    if (csr.rows != old.rows || csr.cols != old.cols || csr.entries != nonzeros_ ||
        survey.pattern != pattern_) {
      throw InvalidArgument{"matrix", "has another pattern than the plan; only the values may change"};
    }
    store(csr, survey);
    ++revision_;
  }

  [[nodiscard]] const EncodedMatrix<T>& encoded() const { return encoded_; }
  [[nodiscard]] const SparseLayout<T>& layout() const { return encoded_.layout; }
  [[nodiscard]] Crew<B>& crew() { return crew_; }
  [[nodiscard]] const B& context() const { return crew_.context(); }
  [[nodiscard]] Size nonzeros() const { return nonzeros_; }

  /// The sum of entry_digest() over the matrix that was stored.
  [[nodiscard]] Digest content() const { return content_; }

  /// Rises with each update, so that what was derived from the values can tell that it is stale.
  [[nodiscard]] Size revision() const { return revision_; }

  [[nodiscard]] std::size_t matrix_bytes() const {
    return encoded_.borrowed ? 0 : static_cast<std::size_t>(checks_);
  }
  [[nodiscard]] std::size_t workspace_bytes() const {
    return vault_.size_bytes() - matrix_bytes() + slots_.size_bytes() + crew_.workspace_bytes();
  }

  /// Repairs what parity can. The finding is empty if nothing was damaged.
  Finding scrub() { return located(crew_.run(Scrub{encoded_.parity}).finding(Site::checksum)); }

  /// Names the array that holds the word which a kernel found damaged.
  [[nodiscard]] Finding located(Finding finding) const {
    if (finding.evidence != Evidence::stored_data) return finding;
    finding.site = Site::checksum;
    if (finding.place < checks_ / 8) finding.site = Site::matrix_index;
    if (finding.place < indices_ / 8) finding.site = Site::matrix_value;
    return finding;
  }

  /// Writes each row's weight, and returns the digest of the matrix as it stands.
  Digest weigh(Buffer<double, Space>& buffer) { return weigh(buffer, layout()); }

  /// The same for a part of the matrix.
  Digest weigh(Buffer<double, Space>& buffer, SparseLayout<T> part) {
    part.cols = 0;
    return format_ == Format::csr ? crew_.run(Weigh<T, Format::csr>{part, buffer.data()}).digest
                                  : crew_.run(Weigh<T, Format::hyb>{part, buffer.data()}).digest;
  }

 private:
  [[nodiscard]] static bool implies_hyb(const SparseOptions& options) {
    return options.ell_width || options.cooperation == Cooperation::always;
  }

  static void require_consistent(const SparseOptions& options) {
    if (const int width = options.ell_width.value_or(0); width < 0 || width > max_lane_entries)
      throw InvalidArgument{"ell_width", std::to_string(width) + " is not in 0 to 256"};
    if (options.borrow && (options.format == Format::hyb || implies_hyb(options)))
      throw InvalidArgument{"borrow", "needs the format csr, since hyb is a copy"};
    if (options.format == Format::csr && implies_hyb(options))
      throw InvalidArgument{options.ell_width ? "ell_width" : "cooperation", "needs the format hyb"};
  }

  /// Where nearly every entry would be in COO, HYB is CSR with a conversion to pay for.
  [[nodiscard]] Format choose_format(const SurveyResult& survey) const {
    if (options_.format != Format::automatic) return options_.format;
    if (implies_hyb(options_)) return Format::hyb;
    return options_.borrow || survey.in_long_rows > nonzeros_ - nonzeros_ / 16 ? Format::csr : Format::hyb;
  }

  /// The copy is compared with its source by a digest that is the same in every format, and made again if
  /// wrong.
  void store(SparseLayout<T> csr, const SurveyResult& survey) {
    csr.lane_bits = lane_bits_;
    content_ = survey.content;
    auto weights = allocate<double>(context(), csr.rows);
    auto columns = allocate<typename Encode<T>::Column>(context(), csr.cols);
    encoded_.row_variance = rounding_variance<T>(static_cast<double>(nonzeros_) / greatest(csr.rows, 1));
    for (int attempt = 0; attempt <= crew_.settings().max_retries; ++attempt) {
      if (format_ == Format::csr && survey.longest <= (Size{max_csr_steps} << lane_bits_)) {
        furnish(csr);
      } else {
        split(csr);
      }
      if (format_ == Format::csr && !encoded_.borrowed) copy_arrays(csr);
      const Digest digest = weigh(weights);
      crew_.runtime().zero(columns.data(), columns.size_bytes());
      if (crew_.run(Encode<T>{encoded_, digest, weights.data(), columns.data()}).content == content_) return;
    }
    throw DeviceError{
        "the plan's matrix keeps differing from its source: the device is faulty, or the arrays are being "
        "changed"};
  }

  void copy_arrays(const SparseLayout<T>& csr) {
    fill(layout().values, csr.values, csr.entries);
    fill(layout().columns, csr.columns, csr.entries);
    fill(static_cast<const std::int32_t*>(layout().offsets), static_cast<const std::int32_t*>(csr.offsets),
         (Size{csr.rows} + 1) * (csr.wide_offsets ? 2 : 1));
  }

  /// One slice far longer than the others would keep its warp busy when they are done.
  [[nodiscard]] Size most_steps(const SparseLayout<T>& csr) const {
    const Size mean = nonzeros_ / greatest<Size>(Size{csr.rows} << lane_bits_, 1);
    return options_.ell_width.value_or(least<Size>(greatest<Size>(4 * mean, 36), max_lane_entries));
  }

  void split(const SparseLayout<T>& csr) {
    const Size slices = csr.slices();
    auto counts = allocate<Size>(context(), SliceCounts::arrays * (slices + 1) + SliceCounts::scan_parts);
    const Splitting<T> splitting{csr, format_, {slices, counts.data()}};
    const Size barrier_cost = Size{16} * crew_.shape().blocks * crew_.shape().threads;
    const auto sizes =
        crew_.run(SplitRows<T>{splitting, most_steps(csr), options_.ell_width.has_value(), barrier_cost});
    if (sizes.steps >= Size{1} << 30) throw InvalidArgument{"matrix", "is too large for hyb; use csr"};

    auto bases = allocate<std::uint32_t>(context(), sizes.steps);
    auto marks = allocate<TailMarks>(context(), sizes.tails > 0 ? slices : 0);
    auto listed = allocate<Tail>(context(), sizes.tails);
    const auto measured = crew_.run(MeasureSlices<T>{splitting, bases.data(), marks.data(), listed.data()});
    std::vector<Tail> tails = download(context(), listed);
    const PieceTable table = cut_into_pieces(tails);

    SparseLayout<T> shape = csr;
    shape.format = format_;
    shape.has_packed = sizes.packed > 0;
    if (format_ == Format::hyb) shape.entries = sizes.tail_entries;
    shape.steps = static_cast<std::uint32_t>(sizes.steps);
    shape.sectors = static_cast<std::uint32_t>(measured.sectors);
    shape.tails = {.count = static_cast<std::uint32_t>(tails.size()),
                   .parts = table.parts,
                   .split_count = static_cast<std::uint32_t>(table.split.size()),
                   .wide_count = table.wide_count,
                   .bins = table.bins};
    furnish(shape);
    fill(layout().bases, bases.data(), bases.size());
    fill(layout().tails.marks, marks.data(), marks.size());
    send(layout().tails.list, tails);
    send(layout().tails.pieces, table.pieces);
    send(layout().tails.split, table.split);
    if (format_ == Format::hyb) crew_.enqueue(FillSlices<T>{splitting, layout()});
    crew_.runtime().synchronize();
  }

  template <Plain U>
  void fill(const U* array, const U* from, Size length) {
    crew_.runtime().copy(const_cast<U*>(array), from, static_cast<std::size_t>(length) * sizeof(U));
  }

  template <Plain U>
  void send(const U* array, const std::vector<U>& from) {
    checkmat::copy(context(), from, VectorView<U, Space>{const_cast<U*>(array), std::ssize(from)});
  }

  /// Makes room for the arrays of a layout, but for borrowed ones. The same lengths keep their memory.
  void furnish(SparseLayout<T> a) {
    constexpr Size parity_depth = 256;
    Shelves shelves;
    for_each_owned_array(a, encoded_.borrowed, [&]<Plain U>(const U*&, Size length) {
      shelves.add<U>(length);
      if (std::same_as<U, T>) indices_ = shelves.bytes();
    });
    checks_ = shelves.add<T>(a.cols);
    const Size digest = shelves.add<Digest>(1);
    if (shelves.bytes() != 8 * vault_.parity().count) vault_ = Vault<B>{context(), shelves, parity_depth};
    if (const Size bytes = a.tails.slots() * slot_bytes; bytes != slots_.size()) {
      slots_ = allocate<std::byte>(context(), bytes);
      crew_.runtime().zero(slots_.data(), slots_.size_bytes());
    }

    Shelves places;
    for_each_owned_array(a, encoded_.borrowed, [&]<Plain U>(const U*& array, Size length) {
      array = vault_.template at<U>(places.add<U>(length));
    });
    a.tails.scratch = slots_.data();
    encoded_.layout = a;
    encoded_.parity = vault_.parity();
    encoded_.column_sums = vault_.template at<T>(checks_);
    encoded_.digest = vault_.template at<Digest>(digest);
  }

  SparseOptions options_;
  Size nonzeros_;
  Crew<B> crew_;
  Format format_ = Format::hyb;
  int lane_bits_ = 0;
  Vault<B> vault_;
  Size indices_ = 0;  ///< the byte offsets in the vault at which the values end, and the checks begin
  Size checks_ = 0;
  Buffer<std::byte, Space> slots_;
  EncodedMatrix<T> encoded_;
  Digest pattern_ = 0;
  Digest content_ = 0;
  Size revision_ = 0;
};

}  // namespace checkmat::detail
