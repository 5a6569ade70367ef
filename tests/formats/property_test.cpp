// Seeded random files: every spelling of a matrix reads the same, and no damage does worse than a FileError.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/matrix_file.hpp>

#include "samples.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_{seed} {}

  std::size_t below(std::size_t n) { return engine_() % n; }
  bool one_in(std::size_t n) { return below(n) == 0; }
  std::string among(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }
  double number() {
    return std::normal_distribution{}(engine_)*std::pow(10.0, static_cast<double>(below(41)) - 20);
  }

 private:
  std::mt19937_64 engine_;
};

std::string spell(double value, Dice& dice) {
  std::array<char, 32> digits{};
  std::string text = value > 0 && dice.one_in(4) ? "+" : "";
  text.append(digits.data(),
              std::to_chars(digits.begin(), digits.end(), value, std::chars_format::scientific).ptr);
  std::ranges::replace(text, 'e', dice.among({"e", "E", "d", "D"}).front());
  return text;
}

using Entries = std::map<std::pair<std::size_t, std::size_t>, double>;

CsrMatrix<double> to_csr(std::size_t rows, std::size_t cols, const Entries& entries) {
  CsrMatrix<double> a;
  a.rows = static_cast<Index>(rows);
  a.cols = static_cast<Index>(cols);
  a.offsets.resize(rows + 1);
  for (const auto& [place, value] : entries) {
    ++a.offsets[place.first + 1];
    a.columns.push_back(static_cast<Index>(place.second));
    a.values.push_back(value);
  }
  std::partial_sum(a.offsets.begin(), a.offsets.end(), a.offsets.begin());
  return a;
}

/// Joins fields into a file, in one of the ways that people and their editors do.
std::string lay_out(const std::vector<std::vector<std::string>>& lines, Dice& dice) {
  const std::string end = dice.among({"\n", "\r\n", "\r"});
  std::string text = dice.among({"", "\xEF\xBB\xBF"});
  for (const auto& line : lines) {
    if (dice.one_in(8)) text += dice.among({"", " \t", "% a comment"}) + end;
    text += dice.among({"", " ", "\t"});
    for (const std::string& field : line) text += field + dice.among({" ", "\t", "   "});
    if (dice.one_in(2)) text.erase(text.find_last_not_of(" \t") + 1);
    text += end;
  }
  if (dice.one_in(2)) text.resize(text.size() - end.size());
  return dice.one_in(4) ? gzipped(text) : text;
}

TEST_CASE("every spelling of a random matrix reads as that matrix") {
  const Scratch scratch;
  for (unsigned seed = 0; seed < 400; ++seed) {
    INFO("seed " << seed);
    Dice dice{seed};
    const bool mirrored = dice.one_in(2);
    const std::size_t rows = 1 + dice.below(20);
    const std::size_t cols = mirrored ? rows : 1 + dice.below(100);
    const std::size_t count = dice.below(400);
    std::vector<std::vector<std::string>> lines{
        {dice.among({"%%MatrixMarket", "%%MATRIXMARKET"}), dice.among({"matrix", "Matrix"}), "coordinate",
         dice.among({"real", "DOUBLE"}), mirrored ? "Symmetric" : "general"},
        {std::to_string(rows), std::to_string(cols), std::to_string(count)}};
    Entries expected;
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t i = dice.below(rows);
      const std::size_t j = dice.below(mirrored ? i + 1 : cols);
      const double value = dice.number();
      expected[{i, j}] += value;
      if (mirrored) expected[{j, i}] = expected[{i, j}];
      lines.push_back({std::to_string(i + 1), std::to_string(j + 1), spell(value, dice)});
    }
    REQUIRE(same_bits(read_matrix(scratch.file(lay_out(lines, dice))), to_csr(rows, cols, expected)));
  }
}

void mutate(std::string& text, Dice& dice) {
  const std::size_t at = dice.below(text.size() + 1);
  switch (dice.below(6)) {
    case 0:
      text.replace(at, 1, 1, static_cast<char>(dice.below(256)));
      break;
    case 1:
      text.replace(at, 1, 1, static_cast<char>('0' + dice.below(10)));
      break;
    case 2:
      text.erase(at, dice.one_in(8) ? text.size() : 1 + dice.below(4));
      break;
    case 3:
      text.insert(at, text.substr(dice.below(text.size() + 1), dice.below(12)));
      break;
    case 4:
      text.insert(at, dice.among({"\n", "\r", " ", "%", "-", "+", ".", "e", "D", "(", ")", "P", ","}));
      break;
    default:
      text.replace(at, dice.below(3),
                   dice.among({"0", "-1", "2147483647", "2147483648", "9223372036854775807",
                               "99999999999999999999", "1e999", "1e-999", "nan", "inf"}));
  }
}

TEST_CASE("a mutated file gives a sound matrix or a FileError") {
  const std::vector<std::string> originals{
      general("% note\n3 4 4\n1 1 1.5\n3 4 -2e3\n2 2 1D-2\n1 1 4\n"),
      symmetric("3 3 4\n1 1 4\n2 1 -1\n2 3 -1\n3 3 4\n"),
      "%%MatrixMarket matrix coordinate pattern skew-symmetric\r\n3 3 2\r\n2 1\r\n3 1\r\n",
      "%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n3\n",
      "%%MatrixMarket vector coordinate integer general\n4 2\n1 7\n4 8\n",
      array("2 2\n1\n2\n3\n4\n"),
      boeing("RSA", "(1P,2E9.2)", " 1.50E 00-2.00E+01\n 2.50E-01"),
      boeing("RUA", "(3(1X,F5.2))", "   150 -2000    25"),
      boeing("PUA", "", "")};
  constexpr unsigned trials = 30'000;
  const Scratch scratch;
  unsigned accepted = 0;
  for (unsigned seed = 0; seed < trials; ++seed) {
    INFO("seed " << seed);
    Dice dice{seed};
    const bool column = dice.one_in(10);
    std::string text = column ? "# b\n1.5\n-2D+01\n3\n" : dice.among(originals);
    if (dice.one_in(30)) text = gzipped(text);
    for (std::size_t left = 1 + dice.below(3); left > 0; --left) mutate(text, dice);
    try {
      const std::string path = scratch.file(text);
      const bool sound = column ? !read_vector(path).empty() : is_canonical(read_matrix(path));
      REQUIRE(sound);
      ++accepted;
    } catch (const FileError& error) {
      REQUIRE(std::ranges::all_of(std::string{error.what()}.substr(scratch.path("").size()),
                                  [](char c) { return c >= ' ' && c <= '~'; }));
    }
  }
  // Both ends are well exercised.
  CHECK(accepted > trials / 50);
  CHECK(accepted < trials / 2);
}

}  // namespace
}  // namespace checkmat::test
