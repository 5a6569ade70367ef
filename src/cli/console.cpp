#include "console.hpp"

#include <algorithm>
#include <cstddef>
#include <iomanip>
#include <iostream>
#include <sstream>

#include <unistd.h>

#include <checkmat/core/error.hpp>

namespace checkmat::cli {
namespace {

constexpr int key_width = 30;

std::string spaced(std::string key) {
  std::ranges::replace(key, '_', ' ');
  return key;
}

std::string as_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_null()) return "-";
  if (!value.is_number_float()) return value.dump();
  std::ostringstream text;
  text << std::setprecision(10) << value.get<double>();
  return text.str();
}

void print_row(const std::string& label, const Json& row, bool heading) {
  std::cout << std::left << std::setw(key_width) << label << std::right;
  for (const auto& [key, value] : row.items()) {
    const auto width = static_cast<int>(std::max<std::size_t>(key.size(), 10));
    std::cout << ' ' << std::setw(width) << (heading ? spaced(key) : as_text(value));
  }
  std::cout << '\n';
}

void print_pair(const std::string& label, const Json& value) {
  std::cout << std::left << std::setw(key_width) << label << ' ' << as_text(value) << '\n';
}

/// An object of objects is a table, and any other object an indented list.
void print_section(const std::string& title, const Json& section) {
  std::cout << '\n';
  if (section.front().is_object()) {
    print_row(title, section.front(), true);
    for (const auto& [key, row] : section.items()) print_row(std::string{"  "} + key, row, false);
  } else {
    std::cout << title << '\n';
    for (const auto& [key, value] : section.items()) print_pair(std::string{"  "} + spaced(key), value);
  }
}

}  // namespace

Console::Console(bool json) : json_{json}, on_terminal_{isatty(STDERR_FILENO) != 0} {}

void Console::status(const std::string& text) {
  if (!on_terminal_) return;
  std::cerr << std::string{"\r"} + text + "\033[K";
  status_shown_ = true;
  since_status_ = {};
}

void Console::clear_status() {
  if (status_shown_) std::cerr << "\r\033[K";
  status_shown_ = false;
}

void Console::note(const std::string& text) {
  clear_status();
  std::cerr << "checkmat: " + text + '\n';
}

void Console::event(const Event& event, int rank) {
  std::ostringstream text;
  text << (event.persistent ? "persistent" : "transient") << " fault in " << event.operation;
  if (rank >= 0) text << " on rank " << rank;
  if (event.iteration >= 0) text << " at iteration " << event.iteration;
  text << ": " << event.message << " (" << spaced(std::string{to_string(event.action)}) << ')';
  note(text.str());
  const auto if_known = [](Size place) { return place < 0 ? Json{} : Json(place); };
  events_.push_back({{"operation", event.operation},
                     {"site", to_string(event.site)},
                     {"action", to_string(event.action)},
                     {"persistent", event.persistent},
                     {"row", if_known(event.row)},
                     {"col", if_known(event.col)},
                     {"elements", event.elements > 0 ? Json(event.elements) : Json{}},
                     {"iteration", if_known(event.iteration)},
                     {"gap", event.gap},
                     {"threshold", event.threshold},
                     {"uuid", event.uuid},
                     {"message", event.message}});
  if (rank >= 0) events_.back()["rank"] = rank;
}

void Console::result(const Json& summary) {
  clear_status();
  if (json_) {
    std::cout << summary.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  } else {
    for (const auto& [key, value] : summary.items()) {
      if (value.is_primitive() && !value.is_null()) print_pair(spaced(key), value);
    }
    for (const auto& [key, value] : summary.items()) {
      if (value.is_object() && !value.empty()) print_section(spaced(key), value);
    }
  }
  if (!std::cout.flush()) throw Error{"cannot write to standard output"};
}

}  // namespace checkmat::cli
