#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>

#include <checkmat/backend/detail/checked_upload.hpp>
#include <checkmat/backend/detail/crew.hpp>
#include <checkmat/formats/csr.hpp>
#include <checkmat/ops/detail/survey.hpp>

namespace checkmat::detail {

/// Refuses a view that is not `size` aligned elements.
template <Plain T, MemorySpace Space>
void require_size(const char* argument, VectorView<T, Space> view, Size size) {
  if (view.size() != size) {
    throw InvalidArgument{argument, "has " + std::to_string(view.size()) + " elements, and " +
                                        std::to_string(size) + " are needed"};
  }
  if (size < 0) throw InvalidArgument{argument, "has a negative size"};
  if (size > 0 && view.data() == nullptr) throw InvalidArgument{argument, "is a null pointer"};
  if (reinterpret_cast<std::uintptr_t>(view.data()) % alignof(T) != 0)
    throw InvalidArgument{argument, "is misaligned"};
}

/// require_size() for a view that kernels will follow.
template <Runtime R, Plain T>
void require_vector(const R& runtime, const char* argument, VectorView<T, typename R::Space> view,
                    Size size) {
  require_size(argument, view, size);
  if (size > 0) runtime.require_reachable(argument, view.data());
}

/// a.offset(i), from the host.
template <Backend B, Real T>
[[nodiscard]] Size fetch_offset(const Crew<B>& crew, const SparseLayout<T>& a, Size i) {
  if (a.wide_offsets) return crew.fetch(static_cast<const Size*>(a.offsets) + i);
  return crew.fetch(static_cast<const std::int32_t*>(a.offsets) + i);
}

/// The caller's CSR arrays, in the back end's memory: where they are, or uploaded.
template <Backend B, Real T>
class CsrSource {
 public:
  template <RowOffset Offset, ReadableBy<B> Space>
  CsrSource(const B& context, const CsrView<T, Offset, Space>& csr)
      : in_place_{std::same_as<Space, typename B::Space>} {
    if (csr.rows < 0 || csr.cols < 0) throw InvalidArgument{"matrix", "has a negative dimension"};
    const Size entries = csr.columns.size();
    layout_ = {.wide_offsets = sizeof(Offset) == 8, .rows = csr.rows, .cols = csr.cols, .entries = entries};
    layout_.offsets = reach(context, "matrix.offsets", csr.offsets, Size{csr.rows} + 1, offsets_);
    layout_.columns = reach(context, "matrix.columns", csr.columns, entries, columns_);
    layout_.values = reach(context, "matrix.values", csr.values, entries, values_);
  }

  /// Refuses arrays that are not a CSR matrix, naming the first bad row.
  SurveyResult validate(Crew<B>& crew) {
    const auto offset = [&](Size i) { return fetch_offset(crew, layout_, i); };
    if (const Size first = offset(0), last = offset(layout_.rows); first != 0 || last != layout_.entries) {
      throw InvalidArgument{"matrix.offsets", "run from " + std::to_string(first) + " to " +
                                                  std::to_string(last) +
                                                  ", and must run from 0 to the number of entries, " +
                                                  std::to_string(layout_.entries)};
    }
    const auto survey = crew.run(Survey<T>{layout_});
    if (const Size row = survey.bad_offsets; row != no_row) {
      throw InvalidArgument{"matrix.offsets", "row " + std::to_string(row) + " runs from " +
                                                  std::to_string(offset(row)) + " to " +
                                                  std::to_string(offset(row + 1)) +
                                                  ", which is backwards or out of range"};
    }
    if (const Size row = survey.bad_column; row != no_row) {
      const auto columns =
          download(crew.context(), VectorView<const Index, typename B::Space>{layout_.columns + offset(row),
                                                                              offset(row + 1) - offset(row)});
      const auto bad =
          std::ranges::find_if_not(columns, [&](Index column) { return layout_.has_column(column); });
      throw InvalidArgument{"matrix.columns",
                            "row " + std::to_string(row) + " has a column" +
                                (bad == columns.end() ? "" : ", " + std::to_string(*bad) + ",") +
                                " that is not one of the " + std::to_string(layout_.cols) +
                                ", counted from 0"};
    }
    return survey;
  }

  [[nodiscard]] const SparseLayout<T>& layout() const { return layout_; }
  [[nodiscard]] bool in_place() const { return in_place_; }

 private:
  using Bytes = Buffer<std::byte, typename B::Space>;

  template <Plain U, MemorySpace Space>
  static const U* reach(const B& context, const char* argument, VectorView<const U, Space> view, Size size,
                        Bytes& uploaded) {
    if constexpr (std::same_as<Space, typename B::Space>) {
      require_vector(*Access::state(context), argument, view, size);
      return view.data();
    } else {
      require_size(argument, view, size);
      uploaded = checked_upload(context, view);
      return reinterpret_cast<const U*>(uploaded.data());
    }
  }

  bool in_place_;
  SparseLayout<T> layout_;
  Bytes offsets_;
  Bytes columns_;
  Bytes values_;
};

}  // namespace checkmat::detail
