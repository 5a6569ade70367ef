#pragma once

#include <stdexcept>
#include <string>

#include <checkmat/core/types.hpp>

namespace checkmat {

/// The base of every exception that checkmat throws. A fault is not an exception: it is in the Report.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Misuse: a wrong shape, aliasing, a bad index or option. The message starts with the argument's name.
class InvalidArgument : public Error {
 public:
  InvalidArgument(const std::string& argument, const std::string& cause) : Error{argument + ": " + cause} {}
};

/// A file that cannot be read or written. The message is "path:line: cause", or "path: cause".
class FileError : public Error {
 public:
  FileError(const std::string& path, Size line, const std::string& cause)
      : Error{(line > 0 ? path + ":" + std::to_string(line) : path) + ": " + cause}, line_{line} {}

  /// The line at fault, counted from 1; 0 if the cause lies on no single line.
  [[nodiscard]] Size line() const noexcept { return line_; }

 private:
  Size line_;
};

/// Work that does not fit in memory. The message gives the bytes needed.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A device that is missing, or a call to it that failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace checkmat
