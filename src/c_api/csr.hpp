#pragma once

// A checkmat_csr as a typed view.

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <checkmat/formats/csr.hpp>
#include <checkmat/ops/detail/csr_source.hpp>

#include "session.hpp"
#include "structs.hpp"

namespace checkmat::c_api {

/// Checks all but the arrays.
[[nodiscard]] inline checkmat_csr read_csr(const checkmat_csr* matrix) {
  const auto csr = read("matrix", required("matrix", matrix), checkmat_csr{});
  within("matrix.rows", csr.rows, 0);
  within("matrix.cols", csr.cols, 0);
  counted("matrix.entries", csr.entries);
  within("matrix.index_base", csr.index_base, 0, 1);
  require_code("matrix.offset_type", csr.offset_type, {"type of offsets", CHECKMAT_I32, CHECKMAT_I64});
  require_code("matrix.value_type", csr.value_type, {"type of a sparse matrix", CHECKMAT_F64, CHECKMAT_F32});
  return csr;
}

/// A copy of indices that are counted from 1, counted from 0, in their own memory space.
template <Backend B, RowOffset I, MemorySpace Space>
[[nodiscard]] auto from_zero(const B& context, const char* argument, VectorView<const I, Space> indices) {
  const auto lowered = [](std::vector<I> all) {
    for (I& index : all) index = index > 0 ? index - 1 : -1;  // which stays out of range
    return all;
  };
  if constexpr (std::same_as<Space, Host>) {
    detail::require_size(argument, indices, indices.size());
    return lowered({indices.data(), indices.data() + indices.size()});
  } else {
    detail::require_vector(*detail::Access::state(context), argument, indices, indices.size());
    return upload(context, lowered(download(context, indices)));
  }
}

/// Gives work(view), for the CsrView<T, Offset, Space> that the matrix has.
template <Real T, Backend B>
auto with_view(const B& context, const checkmat_csr& csr,
               std::invocable<CsrView<T, Size, Host>> auto&& work) {
  const auto viewed = [&]<RowOffset Offset, MemorySpace Space>(Offset, Space) {
    CsrView<T, Offset, Space> view{static_cast<Index>(csr.rows),
                                   static_cast<Index>(csr.cols),
                                   {static_cast<const Offset*>(csr.offsets), csr.rows + 1},
                                   {csr.columns, csr.entries},
                                   {static_cast<const T*>(csr.values), csr.entries}};
    if (csr.index_base == 0) return work(view);
    const auto offsets = from_zero(context, "matrix.offsets", view.offsets);
    const auto columns = from_zero(context, "matrix.columns", view.columns);
    view.offsets = offsets;
    view.columns = columns;
    return work(view);
  };
  const auto in = [&](MemorySpace auto space) {
    return csr.offset_type == CHECKMAT_I64 ? viewed(std::int64_t{}, space) : viewed(std::int32_t{}, space);
  };
  return is_on_host("matrix.memory", csr.memory) ? in(Host{}) : in(typename B::Space{});
}

/// A Plan of the matrix, for the session's back end and the type of the values.
template <template <class, class> class Plan, class Options>
  requires std::constructible_from<Plan<Cpu, double>, Cpu, CsrView<double, Size, Host>, Options>
[[nodiscard]] AnyOf<Plan> plan_of(Session& session, const checkmat_csr& csr, const Options& options) {
  return session.visit([&]<Backend B>(const B& on) {
    const auto of = [&]<Real T>(T) {
      return with_view<T>(on, csr,
                          [&](const auto& view) { return AnyOf<Plan>{Plan<B, T>{on, view, options}}; });
    };
    return csr.value_type == CHECKMAT_F64 ? of(double{}) : of(float{});
  });
}

template <Real T>
inline constexpr checkmat_type type_code = std::same_as<T, double> ? CHECKMAT_F64 : CHECKMAT_F32;

}  // namespace checkmat::c_api
