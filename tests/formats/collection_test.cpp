// Public files against figures that other software took from them.

#include <cmath>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/matrix_file.hpp>

#include "samples.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

using Record = std::map<std::string, std::string>;

std::vector<Record> read_table(const std::string& folder) {
  std::ifstream file{data_path(folder + "/expected.tsv")};
  std::string heading;
  std::getline(file, heading);
  std::vector<Record> records;
  for (std::string line; std::getline(file, line);) {
    std::istringstream names{heading};
    std::istringstream cells{line};
    Record& record = records.emplace_back();
    for (std::string name; std::getline(names, name, '\t');) std::getline(cells, record[name], '\t');
  }
  REQUIRE(!records.empty());
  return records;
}

void check_figures(const CsrMatrix<double>& a, const Record& expected, const std::string& nonzeros_key) {
  long double sum = 0;
  long double squares = 0;
  for (const long double value : a.values) {
    sum += value;
    squares += value * value;
  }
  const double frobenius = std::stod(expected.at("frobenius"));
  CHECK(is_canonical(a));
  CHECK(a.rows == std::stoi(expected.at("rows")));
  CHECK(a.cols == std::stoi(expected.at("cols")));
  CHECK(std::ssize(a.values) - std::ranges::count(a.values, 0.0) == std::stol(expected.at(nonzeros_key)));
  CHECK(std::abs(sum - std::stod(expected.at("sum"))) <= 1e-11 * frobenius);
  CHECK(std::abs(std::sqrt(squares) - frobenius) <= 1e-12 * frobenius);
}

TEST_CASE("every reader case gives its expected result", "[data]") {
  for (const Record& expected : read_table("formats")) {
    const std::string path = data_path("formats/" + expected.at("file"));
    INFO(path);
    REQUIRE(std::filesystem::exists(path));
    if (expected.at("field") == "complex") {
      CHECK_THROWS_WITH(read_matrix(path), Catch::Matchers::ContainsSubstring("complex matrices are not"));
    } else if (expected.at("verdict") == "reject" || expected.at("note").ends_with("(invalid by the spec)")) {
      CHECK_THROWS_WITH(read_matrix(path), Catch::Matchers::Matches(R"(.*\.mtx:[1-9]\d*: .+)"));
    } else {
      check_figures(read_matrix(path), expected, "nonzeros");
    }
  }
}

TEST_CASE("the general matrices have their published figures", "[data]") {
  for (const Record& expected : read_table("general")) {
    INFO(expected.at("name"));
    check_figures(read_matrix(data_path("general/" + expected.at("name") + ".mtx.gz")), expected, "nnz_full");
  }
}

TEST_CASE("the positive definite matrices have their published sizes", "[data]") {
  for (const Record& expected : read_table("spd")) {
    INFO(expected.at("name"));
    const auto a = read_matrix(data_path("spd/" + expected.at("name") + ".mtx.gz"));
    CHECK(is_canonical(a));
    CHECK(a.rows == std::stoi(expected.at("rows")));
    CHECK(std::ssize(a.values) == std::stol(expected.at("nnz_full")));  // stored zeros included
  }
}

}  // namespace
}  // namespace checkmat::test
