#include <cmath>
#include <limits>
#include <string>
#include <variant>
#include <vector>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/matrix_file.hpp>

#include "samples.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Values = std::vector<double>;

Values dense_values(const std::string& text) { return read_dense(Scratch{}.file(text)).values; }

/// `message` starts at the line number.
void check_refused(const std::string& text, const std::string& message) {
  const Scratch scratch;
  CHECK_THROWS_WITH(read_matrix(scratch.file(text)), ContainsSubstring("a.mtx:" + message));
}

TEST_CASE("numbers are read as C and Fortran spell them") {
  CHECK(dense_values("+1.5\n1.5D+02\n1.5d2\n.5E1\n5.\n1.5-300\n-1.5+300\n4.9e-324\n1e-400\n-Inf\n") ==
        Values{1.5, 150, 150, 5, 5, 1.5e-300, -1.5e300, std::numeric_limits<double>::denorm_min(), 0,
               -std::numeric_limits<double>::infinity()});
  CHECK(std::isnan(dense_values("NaN").at(0)));
  CHECK(dense_values(general("2.0 1 +1\n2.000000e+00 1. 7")) == Values{0, 7});
  for (const char* word : {"1,5", "1.5.2", "0x10", "1e", "--1", "+-1", "1-2", "1.5f", "+"}) {
    check_refused(general("1 1 1\n1 1 ") + word, std::string{"3: '"} + word + "' is not a number");
  }
}

TEST_CASE("a stored triangle is mirrored") {
  CHECK(dense_values(symmetric("2 2 2\n1 1 4\n2 1 3")) == Values{4, 3, 3, 0});
  CHECK(dense_values(symmetric("2 2 2\n1 1 4\n1 2 3")) == Values{4, 3, 3, 0});
  CHECK(dense_values("%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 3") ==
        Values{0, 3, -3, 0});
  CHECK(dense_values("%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2\n3") ==
        Values{0, 1, 2, -1, 0, 3, -2, -3, 0});
  CHECK(dense_values("%%MatrixMarket matrix array integer symmetric\n2 2\n1\n2\n3") == Values{1, 2, 2, 3});
}

TEST_CASE("a sparse file keeps its zeros and an array drops them") {
  const Scratch scratch;
  CHECK(read_matrix(scratch.file(general("2 2 2\n1 2 0\n2 1 5"))).values == Values{0, 5});
  const auto a = read_matrix(scratch.file(array("2 3\n1\n0\n0\n4\n5\n6")));
  CHECK(a.offsets == std::vector<Size>{0, 2, 4});
  CHECK(a.columns == std::vector<Index>{0, 2, 1, 2});
  CHECK(a.values == Values{1, 5, 4, 6});
  CHECK(is_canonical(read_matrix(scratch.file(general("0 0 0")))));
  CHECK(is_canonical(read_matrix(scratch.file(array("0 5")))));
}

TEST_CASE("an array is told from a sparse file") {
  const Scratch scratch;
  CHECK(std::holds_alternative<DenseMatrix<double>>(read_as_stored(scratch.file(array("1 1\n2")))));
  CHECK(std::holds_alternative<CsrMatrix<double>>(read_as_stored(scratch.file(general("1 1 1\n1 1 2")))));
}

TEST_CASE("a vector is a row, a column or plain numbers") {
  const Scratch scratch;
  for (const std::string& text :
       {array("3 1\n1\n0\n3"), array("1 3\n1 0 3"), general("1 3 2\n1 3 3\n1 1 1"),
        general("3 1 2\n1 1 1\n3 1 3"), std::string{"\xEF\xBB\xBF# b\r\n1\r\n\r\n0\r\n\t3"},
        gzipped("1\n0\n3\n")}) {
    CHECK(read_vector(scratch.file(text)) == Values{1, 0, 3});
  }
  CHECK_THROWS_WITH(read_vector(scratch.file(array("2 2\n1\n2\n3\n4"))),
                    ContainsSubstring(":2: a vector must"));
  CHECK_THROWS_WITH(read_vector(scratch.file("1\n2 3\n")), ContainsSubstring(":2: unexpected '3'"));
  CHECK_THROWS_WITH(read_vector(scratch.file("# b\n")), ContainsSubstring("no numbers"));
  CHECK_THROWS_WITH(read_vector(scratch.file("%%MatrixMarkt vector array real general\n1\n5\n")),
                    ContainsSubstring("no banner"));
}

TEST_CASE("Harwell-Boeing fields follow their Fortran format") {
  const Values expected{1.5, -20, 0, 0.25};
  CHECK(dense_values(boeing("RUA", "(3D8.2)", "0.15D+01-.20D+020.25D+00")) == expected);
  CHECK(dense_values(boeing("rua", "(1P,2E9.2)", " 1.50E 00-2.00E+01\n 2.50E-01")) == expected);
  CHECK(dense_values(boeing("RRA", "(3F5.2)", "  150-2000   25")) == expected);
  CHECK(dense_values(boeing("RUA", "(1P3F6.1)", "  15.0-200.0   2.5")) == expected);
  CHECK(dense_values(boeing("RUA", "(3(1X,ES8.1E2))", "  1.5E+00 -2.0E+01  2.5E-01")) == expected);
  CHECK(dense_values(boeing("RUA", "(3E25.16)", "1.5 -20.0 0.25")) == expected);
  CHECK(dense_values(boeing("RSA", "(3F4.1)", " 1.0 2.0 3.0")) == Values{1, 2, 2, 3});
  CHECK(dense_values(boeing("IZA", "(3I2)", " 0 2 0")) == Values{0, 2, -2, 0});
  CHECK(dense_values(boeing("PSA", "", "")) == Values{1, 1, 1, 1});
  CHECK(dense_values("with a right-hand side\n4 1 1 1 1\nRUA 1 1 1 0\n(2I2) (1I2) (1F4.1) (1F4.1)\nF 1 0\n"
                     " 1 2\n 1\n 7.0\n 9.0\n") == Values{7});
}

TEST_CASE("a bad file gets its cause and line") {
  check_refused("", " the file is empty");
  check_refused(std::string{"\xFF\xFE%\0%\0", 6}, "1: not ASCII or UTF-8");
  check_refused(general("% note\r\n\r\n2 2 1\r\n3 1 1\r\n"), "5: the row index '3' is out of range");
  check_refused(general("2 2 1\r1 0 1\r"), "3: the column index '0' is out of range");
  check_refused(general("2 2 1\n1.5 1 1"), "3: the row index '1.5' is not a whole number");
  check_refused(general("2 2 1\n1 1"), "3: the value is missing");
  check_refused(general("2 2 1\n1 1 1 0"), "3: unexpected '0'");
  check_refused(general("2 2 1\n1 1 1e309"), "3: '1e309' overflows");
  check_refused(general("2 2 2\n1 1 1"), "3: the file is truncated");
  check_refused(general("2 2 1\n1 1 1\n2 2 1"), "4: more entries");
  check_refused(symmetric("2 3 0"), "2: a symmetric or skew-symmetric matrix must be square");
  check_refused(symmetric("2 2 2\n2 1 5\n1 2 5"), "4: entry (1, 2) and its mirror image");
  check_refused(array("2 2\n1 2\n3 4"), "3: unexpected '2': an array has one value a line");
  check_refused(boeing("CUA", "(3F4.1)", ""), "3: complex");
  check_refused(boeing("RSE", "(3F4.1)", ""), "3: elemental");
  check_refused(boeing("RUA", "(3A4)", ""), "4: the Fortran format '(3A4)'");
  check_refused(boeing("RUA", "(3F4.1)", " 1.0 2.0"), "7: the value is missing");
  check_refused(boeing("RUA", "(2F4.1)", " 1.0 2.0"), "7: the file is truncated");

  const Scratch scratch;
  CHECK_THROWS_WITH(read_matrix(scratch.path("absent")), ContainsSubstring("absent: cannot open"));
  CHECK_THROWS_WITH(read_matrix(scratch.path("")), ContainsSubstring("cannot read"));
}

TEST_CASE("a header that promises too much is refused on its own line") {
  for (const std::string& text : {general("9 9 1000000000\n1 1 1"), general("2000000000 2000000000 1\n1 1 1"),
                                  general("100000000 1 1\n1 1 1"), array("2000000000 2000000000\n1")}) {
    check_refused(text, "2: the header promises");
    check_refused(gzipped(text), "2: the header promises");
  }
  check_refused("title\n3 1 1 1\nRUA 9 9 99999999999 0\n(3I1) (3I1) (3F4.1)\n", "3: the header promises");
  CHECK_THROWS_WITH(dense_values(general("9000000 9000000 0")), ContainsSubstring("GB of memory"));
}

TEST_CASE("damaged gzip data is never read as a matrix") {
  for (const std::string& text : {general("2 2 1\n1 1 1.25\n"), boeing("RUA", "(3F4.1)", " 1.0 2.0 3.0")}) {
    std::string packed = gzipped(text);
    for (std::size_t length = 2; length < packed.size(); ++length) {
      check_refused(packed.substr(0, length), " the gzip data is truncated");
    }
    packed[packed.size() - 6] ^= 1;  // in the CRC
    check_refused(packed, " the gzip data is corrupt");
  }
  std::string packed = gzipped(general("1 1 1\ngarbled") + std::string(1'000'000, '\n'));
  packed[packed.size() - 6] ^= 1;
  check_refused(packed, " the gzip data is corrupt");
  CHECK(dense_values(gzipped(array("2 1\n1")) + gzipped("2\n3\n")) == Values{12, 3});
}

TEST_CASE("lines are counted across buffers, whatever ends them") {
  constexpr int count = 200'000;
  for (const std::string padding : {"%", "% ", "%  "}) {  // puts a buffer's end at each byte of "1\r\n"
    for (const std::string end : {"\n", "\r\n", "\r"}) {
      std::string text = array(padding + end + "200001 1").append(end);
      for (int k = 0; k < count; ++k) text.append("1").append(end);
      check_refused(text + "x", std::to_string(count + 4) + ": 'x' is not a number");
    }
  }
  CHECK(dense_values(array(std::string(1'000'000, '%') + "\n1 1\n5")) == Values{5});
}

TEST_CASE("conversion to float rounds, and refuses an overflow") {
  CsrMatrix<double> a{
      .rows = 3, .cols = 3, .offsets = {0, 1, 1, 3}, .columns = {0, 1, 2}, .values = {0.1, 1e-60, 3e38}};
  const auto single = convert<float>(a);
  CHECK(single.values == std::vector{0.1F, 0.0F, 3e38F});
  CHECK(single.offsets == a.offsets);
  CHECK(single.columns == a.columns);
  a.values[1] = -1e39;
  CHECK_THROWS_WITH(convert<float>(a), ContainsSubstring("entry (2, 1)"));
  CHECK(same_bits(convert<double>(a), a));
  CHECK_THROWS_AS(convert<float>(Values{1e39}), InvalidArgument);
  CHECK(std::isinf(convert<float>(Values{std::numeric_limits<double>::infinity()})[0]));
}

}  // namespace
}  // namespace checkmat::test
