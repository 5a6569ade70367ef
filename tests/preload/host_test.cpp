#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <limits>
#include <random>
#include <thread>
#include <vector>

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include <checkmat/core/types.hpp>

#include "preload/child.hpp"
#include "preload/host_blas.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// A random call in either interface, to make with and without the preload library.
template <Real T>
class RandomHostCall {
 public:
  RandomHostCall(std::mt19937& random, int largest, T scale = 1)
      : form_{static_cast<unsigned>(random())},
        m_{1 + static_cast<int>(random() % static_cast<unsigned>(largest))},
        n_{1 + static_cast<int>(random() % static_cast<unsigned>(largest))},
        k_{1 + static_cast<int>(random() % static_cast<unsigned>(largest))},
        leading_{std::max({m_, n_, k_}) + static_cast<int>(random() % 3)},
        alpha_{(form_ & 16U) != 0 ? 1 : static_cast<T>(-0.7)},
        beta_{(form_ & 32U) != 0 ? 0 : static_cast<T>(1.3)} {
    std::normal_distribution<T> normal;
    const auto elements = static_cast<std::size_t>(leading_) * static_cast<std::size_t>(leading_);
    for (std::size_t i = 0; i < elements; ++i) {
      a_.push_back(normal(random) * scale);
      b_.push_back(normal(random));
      c_.push_back(normal(random) * scale);
    }
  }

  /// All of C's array afterwards.
  [[nodiscard]] std::vector<T> result(bool preloaded) const {
    const bool cblas = (form_ & 1U) != 0;
    const std::string name =
        (cblas ? "cblas_" : "") + std::string{sizeof(T) == 8 ? "dgemm" : "sgemm"} + (cblas ? "" : "_");
    void* const gemm = preloaded ? dlsym(RTLD_DEFAULT, name.c_str()) : vendors_own(name.c_str(), "ddot_");
    const int turn_a = static_cast<int>(form_ >> 1 & 1U);
    const int turn_b = static_cast<int>(form_ >> 2 & 1U);
    std::vector<T> c = c_;
    if (cblas) {
      using Gemm = void(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int);
      reinterpret_cast<Gemm*>(gemm)((form_ & 8U) != 0 ? 101 : 102, 111 + turn_a, 111 + 2 * turn_b, m_, n_, k_,
                                    alpha_, a_.data(), leading_, b_.data(), leading_, beta_, c.data(),
                                    leading_);
    } else {
      using Gemm = void(const char*, const char*, const int*, const int*, const int*, const T*, const T*,
                        const int*, const T*, const int*, const T*, T*, const int*, std::size_t, std::size_t);
      reinterpret_cast<Gemm*>(gemm)(turn_a != 0 ? "t" : "N", turn_b != 0 ? "C" : "n", &m_, &n_, &k_, &alpha_,
                                    a_.data(), &leading_, b_.data(), &leading_, &beta_, c.data(), &leading_,
                                    1, 1);
    }
    return c;
  }

  [[nodiscard]] bool keeps_its_bits() const {
    const std::vector<T> plain = result(false);
    return std::memcmp(plain.data(), result(true).data(), plain.size() * sizeof(T)) == 0;
  }

  /// Within the floor of docs/gemm.md.
  [[nodiscard]] bool stays_right() const {
    const double floor = (sizeof(T) == 8 ? 1e-11 : 1e-3) * std::sqrt(k_);
    return std::ranges::equal(result(false), result(true),
                              [&](T x, T y) { return std::fabs(x - y) <= floor; });
  }

  [[nodiscard]] double flops() const { return 2.0 * m_ * n_ * k_; }

 private:
  unsigned form_;
  int m_;
  int n_;
  int k_;
  int leading_;
  T alpha_;
  T beta_;
  std::vector<T> a_;
  std::vector<T> b_;
  std::vector<T> c_;
};

constexpr int host_pairs = 24;

TEST_CASE("random calls keep their bits, and each is checked and counted once") {
  const Child child{[] {
    std::mt19937 random{1};
    double flops = 0;
    for (int pair = 0; pair < host_pairs; ++pair) {
      const RandomHostCall<double> wide{random, 160};
      const RandomHostCall<float> narrow{random, 160};
      REQUIRE((wide.keeps_its_bits() && narrow.keeps_its_bits()));
      flops += wide.flops() + narrow.flops();
    }
    std::cout << std::llround(flops);
  }};
  const Ending ending = child.run();
  const nlohmann::json summary = ending.summary();
  CHECK(summary.at("clean") == 2 * host_pairs);
  CHECK(summary.at("calls") == 2 * host_pairs);
  CHECK(summary.at("checked_flops") == std::stod(ending.out));
  CHECK_THAT(ending.err, ContainsSubstring("checked 48 of 48 calls and 100% of"));
}

TEST_CASE("faults of every kind are corrected in random calls, and logged") {
  const Child child{[] {
    std::mt19937 random{2};
    for (int pair = 0; pair < host_pairs / 4; ++pair)
      REQUIRE((RandomHostCall<double>{random, 130}.stays_right() &&
               RandomHostCall<float>{random, 130}.stays_right()));
  }};
  for (const std::string kind : {"bit:20", "zero:3", "random", "nan", "burst:4", "tile"}) {
    const Ending ending = child.run({"@INJECT=" + kind});
    const nlohmann::json summary = ending.summary();
    CHECK(summary.at("corrected") == host_pairs / 2);
    CHECK(summary.at("faults_injected") >= host_pairs / 2);
    REQUIRE(ending.events("fault").size() == host_pairs / 2);
    const nlohmann::json fault = ending.events("fault").front();
    CHECK((fault.at("status") == "corrected" && fault.at("uuid") == "cpu" && fault.at("precision") == "f64"));
    CHECK((fault.at("row") >= 0 && fault.at("row") < fault.at("m") && fault.at("col") < fault.at("n")));
  }
}

TEST_CASE("a failed product ends the program before it has the result, unless it is told to go on") {
  const Child child{[] { std::cout << (squares_exactly(70) ? "right" : "wrong") << std::flush; }};
  const Ending aborted = child.run({"@INJECT=persistent"});
  CHECK(aborted.signal == SIGABRT);
  CHECK(aborted.out.find("wrong") == std::string::npos);
  CHECK_THAT(aborted.err, ContainsSubstring("failed: dgemm_ of 70 x 70 x 70 on cpu"));
  CHECK(aborted.events("fault").at(0).at("action") == "gave_up");
  CHECK(aborted.events("summary").at(0).at("failed") == 1);

  const Ending warned = child.run({"@INJECT=persistent", "@ON_FAILED=continue"});
  CHECK(warned.summary().at("failed") == 1);
  CHECK(warned.out == "wrong");
}

TEST_CASE("a call without a verdict is counted under its reason") {
  const Child child{[] {
    REQUIRE(squares_exactly(10));
    REQUIRE(squares_exactly(9));
    REQUIRE(squares_exactly(20, std::numeric_limits<double>::infinity()));
    std::fesetround(FE_UPWARD);
    REQUIRE(squares_exactly(30));
    REQUIRE(std::fegetround() == FE_UPWARD);
    std::fesetround(FE_TONEAREST);

    const int n = 1;
    const std::array x{1.0, 2.0};
    std::array z{0.0, 0.0};
    zgemm_("N", "N", &n, &n, &n, x.data(), x.data(), &n, x.data(), &n, x.data(), z.data(), &n, 1, 1);
    REQUIRE(z == std::array{-11.0, -2.0});
  }};
  const nlohmann::json summary = child.run({"@MIN_SIZE=10"}).summary();
  CHECK(summary.at("checked_flops") == 2000);
  CHECK(summary.at("unchecked").at("too_small").at("flops") == 2 * 729);
  CHECK(summary.at("unchecked").at("not_finite").at("flops") == 16000);
  CHECK(summary.at("unchecked").at("unsupported").at("flops") == 54000 + 8);
  CHECK(summary.at("checked_share") == 2000.0 / (2000 + 1458 + 16000 + 54008));
}

TEST_CASE("sampling and the rate of faults pick a share of the products, by the seed") {
  const Child child{[] {
    for (int k = 0; k < 1000; ++k) REQUIRE(squares_exactly(4));
  }};
  const auto outcome = [&](const std::string& seed) {
    const nlohmann::json s =
        child.run({"@SAMPLE=0.3", "@INJECT=zero", "@INJECT_RATE=0.5", "@SEED=" + seed}).summary();
    CHECK(unchecked_calls(s, "not_sampled") == Catch::Approx(700).margin(60));
    CHECK(s.at("corrected").get<double>() == Catch::Approx(150).margin(50));
    return std::array<long, 2>{s.at("clean"), s.at("corrected")};
  };
  const auto first = outcome("5");
  CHECK(first == outcome("5"));
  CHECK(first != outcome("6"));
}

TEST_CASE("threads are checked side by side, and the child of a fork counts for itself") {
  const Child child{[] {
    std::atomic<int> right;
    std::vector<std::jthread> threads(4);
    for (int t = 0; std::jthread& thread : threads) {
      thread = std::jthread([&, n = 5 + 30 * t++] {
        for (int k = 0; k < 10; ++k) right += squares_exactly(n) ? 1 : 0;
      });
    }
    threads.clear();
    REQUIRE((right == 40 && squares_exactly(300)));
    if (fork() == 0) std::exit(squares_exactly(300) ? 0 : 1);
    if (fork() == 0) std::exit(0);
    for (int status = 0; wait(&status) > 0;) REQUIRE(status == 0);
  }};
  // With sleeping threads, the check itself is parallel even at these sizes.
  const Ending ending = child.run({"@INJECT=tile", "OMP_WAIT_POLICY=passive", "ASAN_OPTIONS=detect_leaks=0"});
  INFO(ending.out << ending.err);
  const std::vector<nlohmann::json> summaries = ending.events("summary");
  REQUIRE((ending.exit_code == 0 && summaries.size() == 2));
  CHECK((summaries[0].at("calls") == 1 && summaries[0].at("corrected") == 1));
  CHECK((summaries[1].at("calls") == 41 && summaries[1].at("corrected") == 41));
  CHECK(summaries[0].at("pid") != summaries[1].at("pid"));
}

TEST_CASE("a thread that is cancelled finishes its product first") {
  const Child child{[] {
    bool right = false;
    int state = PTHREAD_CANCEL_DISABLE;
    std::thread{[&] {
      pthread_cancel(pthread_self());
      right = squares_exactly(300);
      pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    }}.join();
    REQUIRE((right && state == PTHREAD_CANCEL_ENABLE));
  }};
  const Words environment{"@INJECT=tile", "OMP_WAIT_POLICY=passive", "OPENBLAS_NUM_THREADS=1"};
  CHECK(child.run(environment).summary().at("corrected") == 1);
}

TEST_CASE("memory that the program's own handler pages in can be read by the check's threads") {
  const Child child{[] {
    constexpr int n = 512;
    constexpr std::size_t elements = std::size_t{n} * n;
    static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    struct sigaction pager{};
    pager.sa_flags = SA_SIGINFO;
    pager.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
      auto* const byte = static_cast<char*>(info->si_addr);
      mprotect(byte - reinterpret_cast<std::uintptr_t>(byte) % page, page, PROT_READ | PROT_WRITE);
    };
    sigaction(SIGSEGV, &pager, nullptr);
    auto* const c = static_cast<double*>(
        mmap(nullptr, elements * sizeof(double), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    const std::vector<double> a(elements, 1);
    const double one = 1;
    dgemm_("N", "N", &n, &n, &n, &one, a.data(), &n, a.data(), &n, &one, c, &n, 1, 1);
    REQUIRE(std::all_of(c, c + elements, [](double x) { return x == n; }));
  }};
  CHECK(child.run({"OMP_WAIT_POLICY=passive"}).summary().at("clean") == 1);
}

TEST_CASE("the program's traps and flags see only its own arithmetic") {
  const Child child{[] {
    std::feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO);
    REQUIRE(squares_exactly(70, 0x1p400));  // the squares in its checksums overflow
    REQUIRE(std::fetestexcept(FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID) == 0);
    fedisableexcept(FE_ALL_EXCEPT);
    REQUIRE(squares_exactly(3, 0x1p600));
    REQUIRE(std::fetestexcept(FE_OVERFLOW) != 0);
  }};
  const nlohmann::json summary = child.run({"OPENBLAS_NUM_THREADS=1"}).summary();
  CHECK((summary.at("clean") == 1 && unchecked_calls(summary, "not_finite") == 1));
}

#ifdef __SSE__
TEST_CASE("a program that flushes subnormal numbers to zero raises no alarm") {
  const Child child{[] {
    std::mt19937 random{3};
    for (int k = 0; k < 6; ++k) {
      const RandomHostCall<float> call{random, 80, 0x1p-126F};
      const unsigned mode = _mm_getcsr();
      _mm_setcsr(mode | 0x8040U);
      REQUIRE(call.keeps_its_bits());
      _mm_setcsr(mode);
    }
  }};
  CHECK(child.run().summary().at("clean") == 6);
}

TEST_CASE("a directed rounding that only the vector unit knows of is left alone") {
  const Child child{[] {
    std::mt19937 random{4};
    const unsigned nearest = _mm_getcsr();
    for (const unsigned direction : {0x2000U, 0x4000U, 0x6000U}) {
      const RandomHostCall<float> call{random, 80};
      _mm_setcsr(nearest | direction);
      REQUIRE(call.keeps_its_bits());
      _mm_setcsr(nearest);
    }
  }};
  CHECK(unchecked_calls(child.run({"OPENBLAS_NUM_THREADS=1"}).summary(), "unsupported") == 3);
}
#endif

TEST_CASE("alpha = 0 with NaN in A gives what the BLAS gives") {
  const Child child{[] {
    const int n = 3;
    const std::vector<double> a(9, std::nan(""));
    const double zero = 0;
    const double two = 2;
    std::array<std::vector<double>, 2> c{std::vector<double>(9, 1), std::vector<double>(9, 1)};
    reinterpret_cast<decltype(&dgemm_)>(vendors_own("dgemm_", "ddot_"))(
        "N", "N", &n, &n, &n, &zero, a.data(), &n, a.data(), &n, &two, c[0].data(), &n, 1, 1);
    dgemm_("N", "N", &n, &n, &n, &zero, a.data(), &n, a.data(), &n, &two, c[1].data(), &n, 1, 1);
    REQUIRE(std::ranges::equal(
        c[0], c[1], [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); }));
  }};
  const nlohmann::json summary = child.run().summary();
  CHECK(summary.at("clean").get<long>() + unchecked_calls(summary, "not_finite") == 1);
}

}  // namespace
}  // namespace checkmat::test
