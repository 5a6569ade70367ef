#pragma once

#include <chrono>
#include <string>
#include <utility>

#include <nlohmann/json.hpp>

#include <checkmat/core/event.hpp>

namespace checkmat::cli {

using Json = nlohmann::ordered_json;

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start_}.count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The result goes to standard output. Everything else goes to standard error.
class Console {
 public:
  explicit Console(bool json);

  [[nodiscard]] bool on_terminal() const { return on_terminal_; }

  /// On a terminal, shows one line that the next output replaces.
  void status(const std::string& text);

  /// Whether a repeated status is worth showing again.
  [[nodiscard]] bool status_is_due() const { return on_terminal_ && since_status_.seconds() > 0.1; }

  void note(const std::string& text);

  /// Prints the event, and keeps it for events(). A rank is given only under MPI.
  void event(const Event& event, int rank = -1);
  [[nodiscard]] const Json& events() const { return events_; }
  void set_events(Json events) { events_ = std::move(events); }

  /// Prints `summary` as JSON, or as text without its arrays. Throws Error if standard output fails.
  void result(const Json& summary);

 private:
  void clear_status();

  bool json_;
  bool on_terminal_;
  bool status_shown_ = false;
  Stopwatch since_status_;
  Json events_ = Json::array();
};

}  // namespace checkmat::cli
