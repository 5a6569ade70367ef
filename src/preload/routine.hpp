#pragma once

// Finds the definition that a call would have reached without this library. Nothing of the vendors' is
// linked: a program may bring its own copies, several of them, and keep them out of the global scope.

#include <atomic>
#include <cstdint>
#include <type_traits>

namespace checkmat::detail::preload {

/// What a name means to the code of one loaded object.
struct Binding {
  std::uintptr_t begin = 0;  ///< of the object in memory
  std::uintptr_t end = 0;
  void* address = nullptr;   ///< null if no loaded library has the name
  bool from_cublas = false;  ///< the object is cuBLAS itself
  const Binding* next = nullptr;
};

/// One of a vendor's functions. Any thread may use it, at any time.
class Routine {
 public:
  constexpr explicit Routine(const char* name) : name_{name} {}

  [[nodiscard]] const char* name() const { return name_; }

  /// `caller` is an address in the calling code. A library that is found stays loaded.
  [[nodiscard]] const Binding& bind(const void* caller);

  /// The same, for a function that must exist. It ends the process otherwise, as the loader would.
  [[nodiscard]] void* require(const void* caller);

  template <class Function>
    requires std::is_function_v<Function>
  [[nodiscard]] Function* as(const void* caller) {
    return reinterpret_cast<Function*>(require(caller));
  }

 private:
  const char* name_;
  std::atomic<const Binding*> bindings_{nullptr};
};

/// The path of the loaded object that holds an address; null if there is none, and empty for the program.
[[nodiscard]] const char* object_path(const void* address);

}  // namespace checkmat::detail::preload
