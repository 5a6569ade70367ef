#include <algorithm>
#include <array>
#include <cstddef>
#include <exception>
#include <filesystem>
#include <new>
#include <string_view>

#include <cxxabi.h>

#include <checkmat/checkpoint/store_options.hpp>
#include <checkmat/version.hpp>

#include "codes.hpp"
#include "guard.hpp"

namespace checkmat::c_api {
namespace {

/// Fixed, so that keeping the text of a failed allocation allocates nothing.
thread_local std::array<char, 2048> last_error{};

}  // namespace

checkmat_error remember(checkmat_error code, std::string_view text) {
  std::size_t length = std::min(text.size(), last_error.size() - 1);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;  // whole UTF-8
  text.copy(last_error.data(), length);
  last_error.at(length) = '\0';
  return code;
}

checkmat_error caught() {
  try {
    throw;
  } catch (const InvalidArgument& error) {
    return remember(CHECKMAT_ERROR_INVALID_ARGUMENT, error.what());
  } catch (const OutOfMemory& error) {
    return remember(CHECKMAT_ERROR_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return remember(CHECKMAT_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const DeviceError& error) {
    return remember(CHECKMAT_ERROR_DEVICE, error.what());
  } catch (const CheckpointError& error) {
    return remember(code_of(error.cause()), error.what());
  } catch (const FileError& error) {
    return remember(CHECKMAT_ERROR_FILE, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return remember(CHECKMAT_ERROR_FILE, error.what());
  } catch (const CallbackError& error) {
    return remember(CHECKMAT_ERROR_CALLBACK, error.what());
  } catch (const std::exception& error) {
    return remember(CHECKMAT_ERROR_OTHER, error.what());
  } catch (const abi::__forced_unwind&) {
    throw;
  } catch (...) {
    return remember(CHECKMAT_ERROR_OTHER, "a callback threw an exception of an unknown type");
  }
}

extern "C" {

const char* checkmat_last_error() { return last_error.data(); }
const char* checkmat_version() { return literal(version); }
const char* checkmat_status_name(checkmat_status status) { return name_of<Status>(status); }
const char* checkmat_outcome_name(checkmat_outcome outcome) { return name_of<Outcome>(outcome); }

}  // extern "C"
}  // namespace checkmat::c_api
