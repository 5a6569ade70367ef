#include <iomanip>
#include <numeric>
#include <sstream>

#include <checkmat/checkmat.hpp>

#include "clusters.hpp"
#include "support/scratch.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

std::vector<double> trace_of(std::string_view text, const TableOptions& options = {}) {
  const Scratch scratch;
  return read_load_trace(scratch.file(text, "trace.csv"), options);
}

TEST_CASE("a trace is read however it was saved") {
  for (const char* text : {
           "time_s,load\n0,1.5\n1,0\n2,1250\n",
           "\xEF\xBB\xBFtime_s,load\r\n0,1.5\r\n1,0\r\n2,1250",
           "sep=;\rTime (s);Load\r0;1,5\r1;0\r2;1.250\r;\r",
           "Load over time\n\nload\tnote\ttime\n\t\ts\n1.5\tx, y; z\t0\n0\t\t1\n1,250\t\t2\n",
           "\"\",\"time_s\",\"load\",note\n1, 100 ,\"1,5\",\"two\n\"\"lines\"\"\"\n2,101,0,\n3,102,1 250,\n",
           "# time_s load\n0   1.5e0\n# a comment\n1  +0\n2  1.25E+3\n",
           "0,1.5\n#####\n#0.5,7\n1,0\n2,1250\n",
           "time_s,load,,\n1700000002,1250,,\n1700000001,0\ntime_s,load\n1700000000,150%\n",
       }) {
    CAPTURE(text);
    CHECK(trace_of(text) == std::vector<double>{1.5, 0, 1250});
  }
}

TEST_CASE("a load holds until the next row, and its work is kept whatever the times") {
  CHECK(trace_of("time_s,load\n0,4\n0.5,2\n2.5,6\n3,1\n") == std::vector<double>{3, 2, 4, 0.5});
  CHECK(trace_of("time_s,load\n7,3\n") == std::vector<double>{3});
  std::mt19937 random{4};
  for (int trial = 0; trial < 30; ++trial) {
    std::ostringstream text;
    text << std::setprecision(17) << "time_s,load\n";
    double time_s = draw(random, -100, 100);
    double work = 0;
    for (int row = 0; row < 40; ++row) {
      const double load = draw(random, 0, 9);
      const double seconds = std::pow(10.0, draw(random, -2, 1));
      text << time_s << ',' << load << '\n';
      time_s += seconds;
      work += load * seconds;
    }
    text << time_s << ",0\n";
    const std::vector<double> load = trace_of(text.str());
    CHECK(std::accumulate(load.begin(), load.end(), 0.0) == Catch::Approx(work).epsilon(1e-10));
  }
}

TEST_CASE("a number that may be read in two ways needs the decimal mark") {
  constexpr const char* text = "time_s;load\n0;2\n1;1.250\n";
  CHECK_THROWS_WITH(trace_of(text), Catch::Matchers::ContainsSubstring("trace.csv:3: '1.250' may hold"));
  CHECK(trace_of(text, {'.'}).back() == 1.25);
  CHECK(trace_of(text, {','}).back() == 1250);
  CHECK(trace_of("time_s,load\n0,1.250\n").back() == 1.25);
}

TEST_CASE("a bad trace is refused with its line and cause") {
  using namespace std::string_view_literals;
  for (const auto& [text, cause] : std::initializer_list<std::pair<std::string_view, const char*>>{
           {"", "the file has no rows"},
           {"time_s,load\n", "the trace has no rows"},
           {"time_ms,load\n0,1\n", "it starts with 'time_ms,load'"},
           {"time_s,load,load\n0,1,2\n", ":1: two columns are named 'load'"},
           {"time_s,load\nms,\n0,1\n", ":2: the time_s 'ms' is not a finite number"},
           {"time_s,load\n0,1\n1,\n", ":3: the load is missing"},
           {"time_s,load\n0,1\n#N/A,1\n", ":3: the time_s '#N/A'"},
           {"time_s;load\n0;1\n#NV;1\n", ":3: the time_s '#NV'"},
           {"time_s,load\n0,1\n#####,1\n", ":3: the time_s '#####'"},
           {"time,load\n1700000000000,1\n1700000001000,2\n", ":2: the time looks like milliseconds"},
           {"45000.25,1\n45000.26,2\n", ":1: the time looks like a spreadsheet's days"},
           {"time_s,load\n0,nan\n", ":2: the load 'nan'"},
           {"time_s,load\n0,-1\n", ":2: the load '-1' is not between"},
           {"time_s,load\n12:00:01,1\n", ":2: the time_s '12:00:01'"},
           {"time_s,load\n0,1,5\n", ":2: the row has 3 fields"},
           {"time_s;load\n0;1,5\n1;2.5\n", ":3: the load '2.5' is not a finite number with this file's"},
           {"time_s,load\n0,1\n1,2\n0,3\n", ":4: the time_s is that of line 2"},
           {"time_s,load\n0,1\n1e15,2\n", ":3: the trace is longer than 31 days"},
           {"time_s,load,note\n0,1,\"open\n1,2,\n", ":2: a quote is never closed"},
           {"\xFF\xFEt\0i\0m\0e\0"sv, "not UTF-8"},
       }) {
    CHECK_THROWS_WITH(trace_of(text), Catch::Matchers::ContainsSubstring(cause));
  }
}

TEST_CASE("a mutated trace is read or refused, and nothing worse") {
  std::mt19937 random{6};
  constexpr std::string_view alphabet = "0123456789.,;\"\t \r\n#%-e\xC2\xA0";
  int read = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string text = "time_s,load,note\n0,1.5,a\n1,\"2\",b\n2,3,c\n";
    for (int edit = 0; edit <= trial % 4; ++edit) {
      const std::size_t at = random() % text.size();
      text[at] = alphabet[random() % alphabet.size()];
    }
    try {
      for (const double load : trace_of(text)) REQUIRE((load >= 0 && std::isfinite(load)));
      ++read;
    } catch (const FileError& error) {
      REQUIRE_THAT(error.what(), Catch::Matchers::ContainsSubstring("trace.csv"));
    }
  }
  CHECK(read > 20);
}

TEST_CASE("the measured curves are read, and the built-in one is the A100's", "[data]") {
  using Catch::Matchers::ContainsSubstring;
  const auto same = [](const PowerState& a, const PowerState& b) {
    return a.power_w == b.power_w && a.throughput == b.throughput && a.limit_w == b.limit_w;
  };
  CHECK(
      std::ranges::equal(read_power_curve(data_path("power/gpu_clock_a100.csv")), a100_clock_curve(), same));

  const std::string zeus = data_path("power/gpu_power_limit_zeus.csv");
  const std::vector<PowerState> curve = read_power_curve(zeus, {"V100", "imagenet/resnet50"});
  REQUIRE(curve.size() == 7);
  CHECK(same(curve[1], {119.76, 0.684, 125}));
  CHECK_THROWS_WITH(read_power_curve(zeus, {"a40"}), ContainsSubstring("name the gpu and the workload"));
  CHECK_THROWS_WITH(read_power_curve(zeus, {"h100"}), ContainsSubstring("gpu 'p100'"));
}

TEST_CASE("a curve is put in order, and one with a zero, a repeated setting or too many states is refused") {
  using Catch::Matchers::ContainsSubstring;
  const Scratch scratch;
  CHECK(read_power_curve(scratch.file("throughput;power_w\n2;90,5\n1;60\n")).back().power_w == 90.5);
  CHECK_THROWS_WITH(read_power_curve(scratch.file("power_w,throughput\n90,0\n")), ContainsSubstring(":2: "));
  CHECK_THROWS_WITH(read_power_curve(scratch.file("clock_mhz,power_w,throughput\n900,90,1\n900,91,1\n")),
                    ContainsSubstring(":3: the limit or clock is that of line 2"));
  std::string text = "power_w,throughput\n";
  for (int state = 0; state < 40; ++state) text += "90,1\n";
  CHECK_THROWS_WITH(read_power_curve(scratch.file(text)), ContainsSubstring("at most 32"));
}

}  // namespace
}  // namespace checkmat::test
