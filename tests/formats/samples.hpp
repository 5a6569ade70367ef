#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <zlib.h>

#include <checkmat/formats/csr.hpp>

#include "support/scratch.hpp"

namespace checkmat::test {

inline std::string general(std::string_view body) {
  return std::string{"%%MatrixMarket matrix coordinate real general\n"}.append(body);
}

inline std::string symmetric(std::string_view body) {
  return std::string{"%%MatrixMarket matrix coordinate real symmetric\n"}.append(body);
}

inline std::string array(std::string_view body) {
  return std::string{"%%MatrixMarket matrix array real general\n"}.append(body);
}

/// A 2 x 2 Rutherford-Boeing file with entries (1, 1), (2, 1) and (2, 2), whose fields touch.
inline std::string boeing(const std::string& type, const std::string& format, const std::string& values) {
  return "title\n 3 1 1 1\n" + type + "  2 2 3 0\n(3I1) (3I1) " + format + "\n134\n122\n" + values + "\n";
}

inline std::string gzipped(std::string_view text) {
  const Scratch scratch;
  gzFile file = gzopen(scratch.path("z").c_str(), "wb");
  gzfwrite(text.data(), 1, text.size(), file);
  gzclose(file);
  return content_of(scratch.path("z"));
}

inline bool same_bits(const std::vector<double>& a, const std::vector<double>& b) {
  return std::ranges::equal(a, b, [](double x, double y) {
    return std::bit_cast<std::uint64_t>(x) == std::bit_cast<std::uint64_t>(y);
  });
}

inline bool same_bits(const CsrMatrix<double>& a, const CsrMatrix<double>& b) {
  return a.rows == b.rows && a.cols == b.cols && a.offsets == b.offsets && a.columns == b.columns &&
         same_bits(a.values, b.values);
}

/// Offsets rise from 0 to the number of entries, and each row's columns rise strictly within the shape.
inline bool is_canonical(const CsrMatrix<double>& a) {
  if (std::ssize(a.offsets) != Size{a.rows} + 1 || a.offsets.front() != 0 ||
      !std::ranges::is_sorted(a.offsets) || a.offsets.back() != std::ssize(a.columns) ||
      a.values.size() != a.columns.size()) {
    return false;
  }
  for (auto offset = a.offsets.begin(); offset + 1 != a.offsets.end(); ++offset) {
    Index previous = -1;
    for (auto column = a.columns.begin() + offset[0]; column != a.columns.begin() + offset[1]; ++column) {
      if (*column <= previous || *column >= a.cols) return false;
      previous = *column;
    }
  }
  return true;
}

}  // namespace checkmat::test
