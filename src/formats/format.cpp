#include <checkmat/formats/format.hpp>

#include "core/name_of.hpp"

namespace checkmat {

std::string_view to_string(Format format) {
  return detail::name_of(format, std::array{"automatic", "hyb", "csr"});
}

}  // namespace checkmat
