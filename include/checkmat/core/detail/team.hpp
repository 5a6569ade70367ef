#pragma once

// Kernels are written once, as programs: plain structs whose call operator every thread of a team runs. A
// team is an OpenMP parallel region on the CPU and a cooperative grid on a GPU.

#include <concepts>
#include <type_traits>

#include <checkmat/core/detail/qualifiers.hpp>
#include <checkmat/core/types.hpp>
#include <checkmat/core/view.hpp>

namespace checkmat::detail {

/// What each thread counts up for itself and a team then merges. A new one is the neutral element, and
/// merge() treats each member on its own, so that a team may merge the members side by side.
template <class T>
concept Tally = Plain<T> && std::default_initializable<T> && requires(T a, const T b) { a.merge(b); };

/// Threads that run one program. Beside the members below, a team has
///   reduce(tally)                  every thread gets the merge of all tallies, in a fixed order; it syncs
///   for_each(n, body)              body(i), once for each i in [0, n)
///   stream(n, tally, load, apply)  apply(tally, i, load(i)), with several loads in flight
///   stream_back(…)                 the same, from the end if that finds the last loop's data in a cache
///   sweep<format, checked>(a, x, tally, load, finish)
///                                  finish(tally, i, sums of row i of A·x, load(i)); returns this thread's
///                                  share of the digest of A
///   atomic_add, atomic_max         on integers, so that the order does not matter; they return the old value
///   raise(address, value)          atomic_max with a value that all share; true for the one that raised it
/// Only sync() and reduce() make one thread's writes visible to the others.
template <class T>
concept Team = requires(T team, Size n) {
  { team.leader() } -> std::same_as<bool>;
  team.sync();
  { team.longest_chain(n) } -> std::same_as<double>;  // the most additions in a row in a sum of n terms
};

/// The arguments and the code of a kernel. The leader's return value goes to the host.
template <class P>
concept Program = Plain<P> && Plain<typename P::Result>;

/// A program that needs more registers than a full GPU block leaves it, and so names a smaller one.
template <class P>
concept NarrowProgram = Program<P> && requires {
  { P::block_threads } -> std::convertible_to<int>;
};

/// The tally of a loop that counts nothing, and the result of a program that has none.
struct Nothing {
  CHECKMAT_SHARED void merge(const Nothing&) {}
};

/// The most bytes that a tally or a result may have.
inline constexpr Size max_tally_bytes = 96;
inline constexpr Size max_result_bytes = 160;

}  // namespace checkmat::detail
