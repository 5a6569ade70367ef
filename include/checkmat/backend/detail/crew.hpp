#pragma once

#include <cstddef>
#include <utility>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/core/detail/team.hpp>

namespace checkmat::detail {

/// Runs programs on a team of one fixed shape. It owns their scratch: room for the leader's result, and then
/// two alternating sets of one tally for each block.
template <Backend B>
class Crew {
 public:
  Crew(B context, Shape shape)
      : context_{std::move(context)},
        shape_{shape},
        scratch_{allocate<std::byte>(context_, scratch_bytes(shape))} {
    runtime().zero(scratch_.data(), scratch_.size_bytes());
  }

  [[nodiscard]] static Size scratch_bytes(Shape shape) {
    return max_result_bytes + 2 * max_tally_bytes * shape.blocks;
  }

  [[nodiscard]] const B& context() const { return context_; }
  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] typename B::Runtime& runtime() const { return *Access::state(context_); }
  [[nodiscard]] const Settings& settings() const { return runtime().settings; }
  [[nodiscard]] std::size_t workspace_bytes() const { return scratch_.size_bytes(); }

  /// Neither allocates nor blocks.
  template <Program P>
  void enqueue(const P& program) {
    static_assert(sizeof(typename P::Result) <= max_result_bytes);
    runtime().launch(program, shape_, scratch_.data());
  }

  /// Blocks until the program has ended.
  template <Program P>
  typename P::Result run(const P& program) {
    enqueue(program);
    return fetch(reinterpret_cast<const typename P::Result*>(scratch_.data()));
  }

  /// Reads one object from the back end's memory, after all earlier work.
  template <Plain T>
  [[nodiscard]] T fetch(const T* address) const {
    T value{};
    runtime().download(&value, address, sizeof(T));
    return value;
  }

 private:
  B context_;
  Shape shape_;
  Buffer<std::byte, typename B::Space> scratch_;
};

/// A crew for passes over vectors.
template <Backend B>
[[nodiscard]] Crew<B> vector_crew(const B& context, Size length) {
  return {context, Access::state(context)->shape(length, length)};
}

}  // namespace checkmat::detail
