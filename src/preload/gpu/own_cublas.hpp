#pragma once

namespace checkmat::detail::preload {

/// Lets the library's own calls to cuBLAS, which form the checksums, go to the copy that the first caller
/// uses. Throws DeviceError if there is none, or it is too old.
void borrow_cublas(const void* caller);

}  // namespace checkmat::detail::preload
