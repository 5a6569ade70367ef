#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <vector>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/ops/detail/checksummed_sweep.hpp>
#include <checkmat/ops/detail/stored_matrix.hpp>

#include "solvers/amg/host_copy.hpp"

namespace checkmat::detail {

/// A square matrix on the host, or nothing if the copy keeps differing from what the plan was made from.
/// announce(operation, finding) is told each fault.
template <Backend B, Real T>
std::optional<HostCopy> checked_copy(StoredMatrix<B, T>& matrix, int threads, const char* operation,
                                     const std::invocable<const char*, const Finding&> auto& announce) {
  for (int attempt = 0; attempt <= matrix.crew().settings().max_retries; ++attempt) {
    if (const Finding damage = matrix.scrub()) announce("scrub", damage);
    SparseLayout<T> layout = matrix.layout();
    std::vector<Buffer<std::byte, Host>> arrays;
    if constexpr (!std::same_as<typename B::Space, Host>) {
      for_each_array(layout, [&]<Plain U>(const U*& array, Size length) {
        auto& copy = arrays.emplace_back(allocate<std::byte>(Cpu{}, length * Size{sizeof(U)}));
        if (length > 0) matrix.crew().runtime().download(copy.data(), array, copy.size_bytes());
        array = reinterpret_cast<const U*>(copy.data());
      });
    }
    if (HostCopy copy = unpack(layout, threads); copy.content == matrix.content()) return copy;
    announce(operation, digest_finding(matrix.encoded()));
  }
  return std::nullopt;
}

}  // namespace checkmat::detail
