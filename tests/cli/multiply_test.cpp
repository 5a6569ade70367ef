#include <cmath>
#include <string>
#include <vector>

#include <checkmat/formats/matrix_file.hpp>

#include "cli/grid.hpp"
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

CHECKMAT_DEVICE_TEST(dense, "multiply takes a dense A, in every precision of the device") {
  const Scratch scratch;
  const std::string c = scratch.path("c.mtx");
  for (const Arguments& precision : dense_precisions(device)) {
    const auto result = run_json(
        device, joined({"multiply", scratch.file(two_columns), scratch.file(wide, "b"), "-o", c}, precision));
    CHECK(result.at("status") == "clean");
    CHECK(result.at("format") == "dense");
    CHECK(result.at("sum") == 3);
    CHECK(content_of(c) == "%%MatrixMarket matrix array real general\n3 3\n2\n4\n6\n-4\n-5\n-6\n1\n2\n3\n");
  }
}

CHECKMAT_DEVICE_TEST(dense_faults, "a dense product is repaired, or fails and is not written") {
  const Scratch scratch;
  const std::string c = scratch.path("c.mtx");
  const Arguments arguments{"multiply",
                            scratch.file(two_columns),
                            scratch.file("1\n2\n", "b"),
                            "--inject",
                            "nan",
                            "--site",
                            "output",
                            "-o",
                            c};
  CHECK(run_json(device, joined(arguments, {"--persistent"}), 3).at("status") == "failed");
  CHECK(scratch.file_count() == 2);

  const auto result = run_json(device, arguments);
  CHECK(result.at("status") == "corrected");
  CHECK(result.at("faults_injected") == 1);
  CHECK(result.at("faults_detected") == 1);
  CHECK(read_vector(c) == std::vector<double>{9, 12, 15});
  const auto& event = result.at("events").at(0);
  CHECK(event.at("operation") == "gemm");
  CHECK(event.at("col") == 0);
  CHECK(event.at("elements") == 1);

  CHECK(run_json(device, joined(arguments, {"--no-check"})).at("status") == "unchecked");
  CHECK_FALSE(std::isfinite(read_vector(c).at(event.at("row"))));
}

TEST_CASE("a value that overflows a dense product's precision is refused") {
  const Scratch scratch;
  const auto check = [&](const char* precision, const std::string& value, const std::string& cause) {
    check_refused(
        {"multiply", scratch.file(two_columns), scratch.file("1\n" + value, "b"), "--precision", precision},
        "b: entry (1, 0), counted from 0, is " + cause);
  };
  check("f32", "1e39", "1e+39, which overflows FP32");
  check("f16", "-65520", "-65520, which overflows FP16");
  check("bf16", "3.4e38", "3.4e+38, which overflows BF16");
}

TEST_CASE("a value is rounded to 16 bits in one step") {
  // Each lies just beside a tie, on which a float would land.
  CHECK(cli::rounded(cli::Storage::f16, 65519.9999999) == 65504);
  CHECK(cli::rounded(cli::Storage::f16, 1 + 0x1p-11 + 0x1p-40) == 1 + 0x1p-10);
  CHECK(cli::rounded(cli::Storage::bf16, -1 - 0x3p-8 + 0x1p-40) == -1 - 0x1p-7);
}

TEST_CASE("multiply refuses a B of the wrong shape, and options that do not suit A or the device") {
  const Scratch scratch;
  check_refused({"multiply", scratch.file(wide), scratch.file("1\n2\n", "b")},
                "B has 2 rows, but A has 3 columns");
  const Arguments sparse{"multiply", scratch.file(wide), scratch.file(two_columns, "b")};
  const Arguments dense{"multiply", sparse[2], sparse[1], "--device", "cpu"};
  check_refused({"multiply", sparse[2], sparse[2]}, "B has 3 rows, but A has 2 columns");
  for (const std::string precision : {"tf32", "f16", "bf16"}) {
    check_refused(joined(sparse, {"--precision", precision}),
                  precision + "' is not available for a sparse A");
    check_refused(joined(dense, {"--precision", precision}), precision);
  }
  check_refused(joined(sparse, {"--check", "twice"}), "not available for a sparse A");
  check_refused(joined(dense, {"--strict"}), "--strict: needs --precision f16 or bf16");
  check_refused(joined(dense, {"--format", "csr"}), "'csr' is not available for a dense A");
  check_refused(joined(dense, {"--inject", "bit", "--site", "matrix_index"}),
                "'matrix_index' is not available");
}

}  // namespace checkmat::test
