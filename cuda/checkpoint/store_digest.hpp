#pragma once

#include <cstddef>

#include <checkmat/backend/detail/cuda_runtime.hpp>

#include "checkpoint/store/file_digest.hpp"

namespace checkmat::detail {

/// Enqueues one pass over device memory of any alignment, which adds its file_digest() to `*digest`. Unless
/// `copy` is null it also copies what it read there, which is aligned to 16 bytes and has room for a multiple
/// of them.
void enqueue_file_digest(const CudaRuntime& runtime, ByteSpan region, std::byte* copy, Digest* digest);

}  // namespace checkmat::detail
