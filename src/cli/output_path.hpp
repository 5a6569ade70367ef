#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <system_error>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/matrix_file.hpp>

namespace checkmat::cli {

/// Refuses, before any work, an output that cannot be written or that is an input under any of its names.
inline void require_output(const std::optional<std::string>& output,
                           std::initializer_list<std::optional<std::string>> inputs) {
  if (!output) return;
  if (output->empty()) throw InvalidArgument{"-o", "is empty"};
  if (*output == "-")
    throw InvalidArgument{"-o", "cannot write to standard output; ./- names a file called -"};
  for (const std::optional<std::string>& input : inputs) {
    if (std::error_code absent; input && std::filesystem::equivalent(*input, *output, absent))
      throw InvalidArgument{"-o", "would overwrite the input " + *input};
  }
  require_writable(*output);
}

}  // namespace checkmat::cli
