#include <bit>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <random>
#include <thread>
#include <vector>

#include <sys/resource.h>
#include <sys/stat.h>

#include <checkmat/core/error.hpp>
#include <checkmat/formats/matrix_file.hpp>

#include "samples.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

/// The ends of the range, and then random bit patterns.
template <Real T, class Bits>
std::vector<T> awkward_values(unsigned seed) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{
      T{0},         -T{0}, Limits::max(), Limits::denorm_min(), -Limits::infinity(), Limits::quiet_NaN(),
      7.038531e-26F};
  std::mt19937_64 random{seed};
  while (values.size() < 30'000) {
    if (const auto value = std::bit_cast<T>(static_cast<Bits>(random())); !std::isnan(value))
      values.push_back(value);
  }
  return values;
}

TEST_CASE("written values read back bit for bit") {
  const Scratch scratch;
  const std::string path = scratch.path(GENERATE("x.mtx", "x.mtx.gz"));
  const auto doubles = awkward_values<double, std::uint64_t>(1);
  write_vector(path, doubles);
  CHECK(same_bits(read_vector(path), doubles));
  CHECK(content_of(path).starts_with(path.ends_with(".gz") ? "\x1f\x8b" : array("30000 1\n0\n-0\n")));

  const auto floats = awkward_values<float, std::uint32_t>(2);
  write_dense(path, DenseMatrix<float>{.rows = 100, .cols = 300, .values = floats});
  const auto read = read_dense(path);
  CHECK(read.rows == 100);
  CHECK(read.cols == 300);
  CHECK(same_bits(read.values, {floats.begin(), floats.end()}));
  CHECK(scratch.file_count() == 1);
}

TEST_CASE("a write that fails leaves the old file and nothing else") {
  const Scratch scratch;
  const std::string path = scratch.file("old");
  const std::vector<double> values(100'000, 0.1);
  rlimit before{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &before) == 0);
  const rlimit small{.rlim_cur = 100'000, .rlim_max = before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  REQUIRE(setrlimit(RLIMIT_FSIZE, &small) == 0);
  std::string message;
  try {
    write_vector(path, values);
  } catch (const FileError& error) {
    message = error.what();
  }
  REQUIRE(setrlimit(RLIMIT_FSIZE, &before) == 0);
  REQUIRE(std::signal(SIGXFSZ, handler) != SIG_ERR);
  CHECK_THAT(message, ContainsSubstring("a.mtx: cannot write: File too large"));
  CHECK_THROWS_AS(write_dense(path, DenseMatrix<double>{.rows = 2, .cols = 2, .values = {1}}),
                  InvalidArgument);
  CHECK(content_of(path) == "old");
  CHECK(scratch.file_count() == 1);
}

TEST_CASE("an unwritable path is found without writing") {
  const Scratch scratch;
  CHECK_THROWS_WITH(require_writable(scratch.path("absent/x.mtx")), ContainsSubstring("cannot write"));
  CHECK_THROWS_AS(require_writable(scratch.path("")), FileError);
  CHECK_THROWS_AS(require_writable(""), FileError);
  require_writable(scratch.path("x.mtx"));
  CHECK(scratch.file_count() == 0);
}

TEST_CASE("a write keeps the link and the permissions of what it replaces") {
  const Scratch scratch;
  const std::string path = scratch.file("old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, scratch.path("link"));
  write_vector(scratch.path("link"), std::vector{2.0F});
  CHECK(content_of(path) == array("1 1\n2\n"));
  CHECK(fs::is_symlink(scratch.path("link")));
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("a pipe is written to and read from") {
  const Scratch scratch;
  const std::string path = scratch.path("pipe");
  REQUIRE(mkfifo(path.c_str(), 0600) == 0);
  require_writable(path);
  const std::vector<double> values(100'000, 0.1);
  const std::jthread writer{[&] { write_vector(path, values); }};
  CHECK(same_bits(read_vector(path), values));
  CHECK(fs::is_fifo(path));
}

}  // namespace
}  // namespace checkmat::test
