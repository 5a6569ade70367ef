#include <string>
#include <vector>

#include <checkmat/formats/matrix_file.hpp>

#include "program.hpp"

namespace checkmat::test {

static constexpr const char* wide =
    "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 2\n1 3 1\n2 2 -1\n";
static constexpr const char* two_columns =
    "%%MatrixMarket matrix array real general\n3 2\n1\n2\n3\n4\n5\n6\n";

CHECKMAT_DEVICE_TEST(columns, "multiply takes a vector or several columns") {
  const Scratch scratch;
  const std::string a = scratch.file(wide);
  const std::string c = scratch.path("c.mtx");
  for (const char* precision : {"f64", "f32"}) {
    CHECK(run_json(device, {"multiply", a, scratch.file(two_columns, "b"), "--precision", precision, "-o", c})
              .at("status") == "clean");
    CHECK(content_of(c) == "%%MatrixMarket matrix array real general\n2 2\n5\n-2\n14\n-5\n");
  }
  for (const char* vector : {"1\n2\n3\n", "%%MatrixMarket matrix array real general\n1 3\n1\n2\n3\n"}) {
    run_json(device, {"multiply", a, scratch.file(vector, "b"), "-o", c});
    CHECK(read_vector(c) == std::vector<double>{5, -2});
  }
}

CHECKMAT_DEVICE_TEST(repairs, "multiply repairs injected faults, unless checking is off") {
  const Scratch scratch;
  const std::string c = scratch.path("c.mtx");
  Arguments arguments{"multiply",
                      scratch.file(wide),
                      scratch.file(two_columns, "b"),
                      "--inject",
                      "nan:1",
                      "--site",
                      "output",
                      "-o",
                      c};
  const auto result = run_json(device, arguments);
  CHECK(result.at("status") == "corrected");
  CHECK(result.at("faults_injected") == 1);
  CHECK(result.at("faults_detected") == 1);
  CHECK(result.at("events").size() == 1);
  CHECK(read_dense(c).values == std::vector<double>{5, -2, 14, -5});

  arguments.emplace_back("--no-check");
  CHECK(run_json(device, arguments).at("status") == "unchecked");
  CHECK(read_dense(c).values != std::vector<double>{5, -2, 14, -5});
}

CHECKMAT_DEVICE_TEST(fails, "a product that cannot be repaired is not written") {
  const Scratch scratch;
  const auto result =
      run_json(device,
               {"multiply", scratch.file(wide), scratch.file(two_columns, "b"), "--inject", "nan:6", "--site",
                "matrix_value", "--persistent", "-o", scratch.path("c.mtx")},
               3);
  CHECK(result.at("status") == "failed");
  CHECK(scratch.file_count() == 2);
}

TEST_CASE("multiply refuses a dense A and a B of the wrong shape") {
  const Scratch scratch;
  check_refused({"multiply", scratch.file(two_columns), scratch.file("1\n2\n", "b")},
                "a.mtx: A is a dense array");
  check_refused({"multiply", scratch.file(wide), scratch.file("1\n2\n", "b")},
                "B has 2 rows, but A has 3 columns");
}

}  // namespace checkmat::test
