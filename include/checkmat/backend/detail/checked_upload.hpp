#pragma once

#include <cstddef>
#include <cstdint>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/backend/detail/crew.hpp>
#include <checkmat/check/detail/digest.hpp>

namespace checkmat::detail {

/// The digest of an array of 32-bit words.
struct DigestWords {
  struct Result {
    Digest digest = 0;
    CHECKMAT_SHARED void merge(const Result& other) { digest += other.digest; }
  };

  const std::byte* bytes;
  Size words;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Result result;
    team.for_each(words, [&](Size i) { result.digest += Key{i}.of(load_as<std::uint32_t>(bytes + 4 * i)); });
    return team.reduce(result);
  }
};

template <Backend B>
[[nodiscard]] Digest digest_of(const B& context, const std::byte* bytes, Size words) {
  return Crew<B>{context, Access::state(context)->shape(words, 0)}.run(DigestWords{bytes, words}).digest;
}

/// Uploads an array, again if need be, until what arrived has the digest of what was sent.
template <Backend B, Word T>
[[nodiscard]] Buffer<std::byte, typename B::Space> checked_upload(const B& context, HostView<const T> from) {
  const HostView<const std::byte> bytes{reinterpret_cast<const std::byte*>(from.data()),
                                        from.size() * Size{sizeof(T)}};
  auto buffer = allocate<std::byte>(context, bytes.size());
  const Digest sent = digest_of(Cpu{}, bytes.data(), bytes.size() / 4);
  for (int attempt = 0; attempt <= Access::state(context)->settings.max_retries; ++attempt) {
    checkmat::copy(context, bytes, buffer);
    if (digest_of(context, buffer.data(), bytes.size() / 4) == sent) return buffer;
  }
  throw DeviceError{
      "an upload keeps differing from its source: the device is faulty, or the array is being changed"};
}

}  // namespace checkmat::detail
