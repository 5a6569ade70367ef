#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/distributed/detail/group_core.hpp>
#include <checkmat/distributed/group_options.hpp>

namespace checkmat {

/// Several contexts that share checked dense products of host matrices, each driven by one OpenMP thread. C
/// is cut into panels, which pass through the members' memory, so the operands may be larger than that.
/// A member with a persistent fault or a CUDA error is retired, and the others do its unfinished panels.
/// Use a group and its contexts from one thread at a time.
class DeviceGroup {
 public:
  DeviceGroup() : DeviceGroup{GroupOptions{}} {}

  /// Throws InvalidArgument for a panel under 1.
  explicit DeviceGroup(const GroupOptions& options) : state_{detail::group::make_core(options)} {}

  /// Returns the new member's number, counted from 0. The context's checking, retries, injector and event
  /// handler apply to its panels. Throws InvalidArgument for an option out of range, and for a context that
  /// is a member already or a copy of one.
  template <Backend B>
  std::size_t add(const B& context, const GroupMemberOptions& options = {}) {
    return state_->add(detail::group::make_port(detail::Access::state(context)), options);
  }

  /// Lets a retired member work again. Throws InvalidArgument if there is no such member.
  void reinstate(std::size_t member) { state_->reinstate(member); }

  /// C = α·A·B + β·C, as Gemm::multiply. Blocks, and then calls the event handlers on this thread. The
  /// members keep their memory and staging for the next call. One that lacks the precision takes no part.
  ///
  /// The status is `failed` if no member is left to do a panel; each panel of C is then either finished or
  /// untouched. Throws InvalidArgument, before C is touched, for what Gemm refuses, a group without members,
  /// a precision that none has, an injector that two share, or a 16-bit product too deep for their memory.
  template <Element T>
  GroupReport multiply(Scalar<T> alpha, std::type_identity_t<HostMatrixView<const T>> a,
                       std::type_identity_t<HostMatrixView<const T>> b, Scalar<T> beta, MatrixView<T, Host> c,
                       const GemmOptions& options = {}) {
    return state_->multiply(detail::gemm_call(alpha, a, b, beta, c, options));
  }

 private:
  friend struct detail::Access;

  std::unique_ptr<detail::group::Core> state_;
};

}  // namespace checkmat
