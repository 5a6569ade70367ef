#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <checkmat/core/types.hpp>

#include "io/line_reader.hpp"

namespace checkmat::detail {

/// A Fortran format of one repeated field, such as (16I5), (1P,4D20.12) or (3(1X,E25.16E3)).
struct FortranFormat {
  Size per_line = 1;
  Size skip = 0;  ///< blanks before each field
  Size width = 1;
  Size decimals = 0;  ///< implied in a real that has no point
  Size scale = 0;     ///< the power of ten that divides a real that has no exponent
};

/// Parses the parenthesised format at the front of `line`, and removes it. `what` names it in a failure.
[[nodiscard]] FortranFormat take_format(std::string_view& line, const char* what, const LineReader& reader);

/// A block of `count` numbers that starts on a new line. `what` names one of them in a failure.
class FortranFields {
 public:
  FortranFields(LineReader& reader, const FortranFormat& format, Size count, const char* what)
      : reader_{&reader}, format_{format}, left_{count}, what_{what} {}

  [[nodiscard]] Size integer(Size low, Size high);
  [[nodiscard]] double real();

 private:
  std::string_view next();
  void split_line();

  LineReader* reader_;
  FortranFormat format_;
  Size left_;  ///< on the lines not yet read
  const char* what_;
  std::vector<std::string_view> fields_;
  std::size_t taken_ = 0;
};

}  // namespace checkmat::detail
