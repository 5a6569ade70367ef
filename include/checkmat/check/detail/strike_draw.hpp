#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <checkmat/check/detail/strike.hpp>
#include <checkmat/check/injector.hpp>

namespace checkmat::detail {

/// Something that an operation offers to the injector: an array in memory, or the values that pass a hook.
struct Target {
  Site site = Site::compute;
  Hook hook = Hook::memory;
  Size length = 0;
  void* address = nullptr;
  Size element_bytes = 0;
  double weight = 1;                         ///< its chance among the targets of its site
  std::function<Size(double)> element_at{};  ///< the element at a share of the work, where work is uneven
  void* twin = nullptr;                      ///< a second array that is struck in the same way
  void* trigger = nullptr;                   ///< a word whose lowest bit flips too, so that this one is read
  Size rows = 0;  ///< if positive, the elements are those of rows × cols matrices, column by column
  Size cols = 0;
  Size step = 0;  ///< when it is struck, in an operation without iterations
  int stage = 0;  ///< see Strikes::stage
};

template <Word T>
[[nodiscard]] Target memory_target(Site site, const T* address, Size length) {
  // The arrays belong to the plan or the solver; their kernels merely see them as read-only.
  return {.site = site, .length = length, .address = const_cast<T*>(address), .element_bytes = sizeof(T)};
}

/// Turns an injector's plan into the strikes of one operation, and credits it with those that fired.
class StrikeDraw {
 public:
  /// `stepped` says that the operation has iterations, over which the plan's window spreads the faults.
  [[nodiscard]] static std::vector<Strike> draw(Injector& injector, std::span<const Target> targets,
                                                bool stepped);

  static void credit(Injector& injector, std::span<const Strike> strikes);
};

}  // namespace checkmat::detail
