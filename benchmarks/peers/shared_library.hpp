#pragma once

// Optional peers are loaded when a benchmark first needs them, so that the program starts without them.

#include <stdexcept>
#include <string>
#include <type_traits>

#include <dlfcn.h>

namespace checkmat::bench {

class MissingPeer : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A library that stays loaded, since it may leave threads behind. What fails throws MissingPeer.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name) : handle_{dlopen(name.c_str(), RTLD_NOW)} {
    if (handle_ == nullptr) throw MissingPeer{dlerror()};
  }

  template <class Function>
    requires std::is_function_v<Function>
  [[nodiscard]] Function* find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw MissingPeer{std::string{name} + " is not in its library"};
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_;
};

}  // namespace checkmat::bench

/// A function of a library, with the type that its header declares.
#define CHECKMAT_FIND(library, function) (library).find<decltype(function)>(#function)
