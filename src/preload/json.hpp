#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace checkmat::detail::preload {

/// A JSON object on one line, whatever the program's locale.
class JsonObject {
 public:
  /// Bytes that are not UTF-8 become U+FFFD.
  JsonObject& text(std::string_view key, std::string_view value);

  /// NaN and Inf become null.
  JsonObject& real(std::string_view key, double value);

  JsonObject& whole(std::string_view key, std::integral auto value) {
    return put(key, std::to_string(value));
  }
  JsonObject& flag(std::string_view key, bool value) { return put(key, value ? "true" : "false"); }
  JsonObject& object(std::string_view key, const JsonObject& value) { return put(key, value.str()); }

  [[nodiscard]] std::string str() const { return '{' + members_ + '}'; }

 private:
  JsonObject& put(std::string_view key, std::string_view json);

  std::string members_;
};

}  // namespace checkmat::detail::preload
