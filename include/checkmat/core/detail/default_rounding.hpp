#pragma once

#include <cfenv>

namespace checkmat::detail {

/// The bounds assume rounding to nearest and subnormals, which a program built with -ffast-math turns off.
/// This gives the thread both for one scope.
class DefaultRounding {
 public:
  DefaultRounding() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }

  DefaultRounding(const DefaultRounding&) = delete;
  DefaultRounding& operator=(const DefaultRounding&) = delete;
  ~DefaultRounding() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

}  // namespace checkmat::detail
