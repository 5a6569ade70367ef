#include "preload/json.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>

namespace checkmat::detail::preload {
namespace {

/// The bytes of the UTF-8 character of several that starts the text; 0 if there is none.
std::size_t wide_character(std::string_view text) {
  const auto byte = [&](std::size_t k) { return unsigned{static_cast<unsigned char>(text[k])}; };
  const std::size_t length = byte(0) >= 0xF8 ? 0 : byte(0) >= 0xF0 ? 4 : byte(0) >= 0xE0 ? 3 : 2;
  if (byte(0) < 0xC0 || length == 0 || length > text.size()) return 0;
  unsigned code = byte(0) & (0x7FU >> length);
  for (std::size_t k = 1; k < length; ++k) {
    if ((byte(k) & 0xC0U) != 0x80) return 0;
    code = code << 6 | (byte(k) & 0x3FU);
  }
  constexpr std::array smallest{0x80U, 0x800U, 0x10000U};
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  return code < smallest.at(length - 2) || code > 0x10FFFF || surrogate ? 0 : length;
}

std::string quoted(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string json = "\"";
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::size_t wide = wide_character(text);
    if (wide > 0) {
      json += text.substr(0, wide);
    } else if (byte >= 0x80) {
      json += "\\ufffd";
    } else if (byte < 0x20 || byte == 0x7F) {
      json += {'\\', 'u', '0', '0', digits[byte / 16U], digits[byte % 16U]};
    } else {
      if (byte == '"' || byte == '\\') json += '\\';
      json += text.front();
    }
    text.remove_prefix(wide > 0 ? wide : 1);
  }
  return json + '"';
}

}  // namespace

JsonObject& JsonObject::text(std::string_view key, std::string_view value) { return put(key, quoted(value)); }

JsonObject& JsonObject::real(std::string_view key, double value) {
  if (!std::isfinite(value)) return put(key, "null");
  std::array<char, 32> digits{};
  return put(key, {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr});
}

JsonObject& JsonObject::put(std::string_view key, std::string_view json) {
  if (!members_.empty()) members_ += ',';
  members_.append(quoted(key)).append(":").append(json);
  return *this;
}

}  // namespace checkmat::detail::preload
