// What only a GPU has: graphs, products of real size, and an environment that changes the arithmetic.

#ifdef CHECKMAT_WITH_CUDA

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gemm/fixture/graph.hpp"
#include "gemm/fixture/judge.hpp"
#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

TEST_CASE("gemm: a captured product is checked at each replay, also after its plan has grown",
          "[gemm][cuda]") {
  const auto stream = make_stream();
  const Cuda gpu{stream.get()};
  for (const Method method : methods<Cuda>()) {
    for (const Size batches : {1, 2}) {
      Recipe recipe{
          .method = method, .m = 70, .batches = batches, .alpha = 2, .beta = batches == 1 ? 0 : 0.5};
      INFO(describe(recipe));
      Gemm plan{gpu, method.options()};
      Resident resident{gpu, make_problem(recipe)};
      CHECK(resident.multiply(plan).status == Status::clean);
      Graph graph{stream.get(), [&] { return resident.multiply_async(plan); }};
      CHECK(graph.report().status == Status::unchecked);
      const auto replay = [&](double scale, Status status) {
        ++recipe.seed;
        recipe.scale_a = scale;
        const Problem problem = make_problem(recipe);
        resident.load(problem);
        graph.launch();
        Judge{problem}.expect({graph.report(), resident.result()}, status);
      };
      replay(1.0 / 64, Status::clean);
      replay(64, Status::clean);
      replay(std::numeric_limits<double>::infinity(), Status::unchecked);

      const std::size_t before = plan.workspace_bytes();
      Resident larger{gpu, outline({.method = method, .m = 900, .n = 1100, .k = 300, .beta = 1})};
      CHECK(larger.multiply(plan).status == Status::clean);
      CHECK(plan.workspace_bytes() > before);
      // If the old workspace were freed, these would take its place, and the replay would write to them.
      std::vector<Buffer<std::byte, Device>> squatters;
      const std::vector pattern(before / 4 + 256, std::byte{0xFF});
      squatters.reserve(8);
      for (int k = 0; k < 8; ++k) squatters.push_back(upload(gpu, pattern));
      replay(1, Status::clean);
      for (const auto& squatter : squatters) CHECK((download(gpu, squatter) == pattern));
    }
  }
}

TEST_CASE("gemm: the workspace is at most 5% of the operands, and one C where it must be kept",
          "[gemm][cuda]") {
  const Cuda gpu;
  const std::vector<std::array<Size, 4>> shapes{
      {4096, 4096, 4096, 1}, {2048, 2048, 2048, 1}, {1024, 1024, 1024, 1}, {100000, 64, 64, 1},
      {4096, 4096, 32, 1},   {64, 64, 100000, 1},   {128, 128, 128, 500}};
  for (const Precision precision : precisions<Cuda>()) {
    for (const auto& [m, n, k, batches] : shapes) {
      for (const double beta : {0.0, 1.0}) {
        const Problem problem =
            outline({.method = {precision}, .m = m, .n = n, .k = k, .batches = batches, .beta = beta});
        INFO(describe(problem.recipe));
        Gemm plan{gpu, problem.recipe.method.options()};
        CHECK(Resident{gpu, problem}.multiply(plan).status == Status::clean);
        const Traits& stored = traits(precision);
        const Size operands = (problem.a.extent + problem.b.extent + problem.c.extent) * stored.bytes;
        const Size kept = problem.c.extent * (stored.strict ? 4 : beta != 0 ? stored.bytes : 0);
        CHECK(static_cast<Size>(plan.workspace_bytes()) <= operands / 20 + kept + 16384);
        if (m == 4096 && k == 4096) CHECK(plan.checksums() > 0);
      }
    }
  }
}

TEST_CASE("gemm: a result of more than 2^31 elements is right, and is repaired at its far end",
          "[gemm][cuda]") {
  constexpr Size n = 46400;
  constexpr Size k = 16;
  // Integers up to 3 in size, whose sums BF16 holds exactly.
  Random random{1};
  std::vector<BFloat16> factors(2 * n * k);
  for (BFloat16& element : factors) element = BFloat16{static_cast<float>(random() % 7) - 3};
  const auto factor = [&](Size i) { return static_cast<float>(factors[static_cast<std::size_t>(i)]); };

  Cuda gpu;
  Buffer<BFloat16, Device> c;
  try {
    c = allocate<BFloat16>(gpu, n * n);
  } catch (const OutOfMemory& error) {
    CHECK_THAT(error.what(), Catch::Matchers::ContainsSubstring(std::to_string(2 * n * n)));
    WARN("this GPU is too small for the product");
    return;
  }
  const auto inputs = upload(gpu, factors);
  const auto events = record_events(gpu);
  for (const GemmCheck check : forced_checks) {
    for (const int faults : {0, 1}) {
      CAPTURE(check, faults);
      REQUIRE(cudaMemset(c.data(), 0xFF, c.size_bytes()) == cudaSuccess);
      events->clear();
      gpu.set_injector(nullptr);
      if (faults > 0) inject(gpu, {.kind = FaultKind::nan, .site = Site::output, .element = n * n - 3});
      const Report report = gemm(gpu, 1, {inputs.data(), n, k}, {inputs.data() + n * k, k, n}, 0,
                                 DeviceMatrixView<BFloat16>{c.data(), n, n}, {.check = check});
      CHECK(report.status == (faults == 0 ? Status::clean : Status::corrected));
      for (const Event& event : *events) CHECK(std::array{event.row, event.col} == std::array{n - 3, n - 1});

      for (const Size col : {Size{0}, (Size{1} << 30) / n, (Size{1} << 31) / n, n - 1}) {
        const auto found = download(gpu, DeviceView<BFloat16>{c.data() + col * n, n});
        for (Size row = 0; row < n; ++row) {
          float exact = 0;
          for (Size l = 0; l < k; ++l) exact += factor(row + l * n) * factor(n * k + l + col * k);
          const auto value = static_cast<float>(found[static_cast<std::size_t>(row)]);
          if (value != exact) FAIL("C(" << row << ", " << col << ") is " << value << ", not " << exact);
        }
      }
    }
  }
}

/// The product is deep enough for a whole strip of tiles to be split. Its sums are small integers, so a
/// repair has the fault-free bits.
template <class T>
void repair_a_deep_strip(GemmOptions options) {
  constexpr Size m = 3176;
  constexpr Size n = 2200;
  constexpr Size k = 20008;
  Random random{2};
  const std::array signs{T{-1.0F}, T{0.0F}, T{1.0F}};
  std::vector<T> factors(m * k);
  for (T& element : factors) element = signs.at(random() % 3);
  Cuda gpu;
  const auto inputs = upload(gpu, factors);
  auto c = allocate<T>(gpu, m * n);
  for (const int mix : {0, 1, 2, 3}) {
    CAPTURE(sizeof(T), mix);
    const auto operand = [&](Size rows, Size cols, bool by_rows) {
      return by_rows ? DeviceMatrixView<const T>{inputs.data(), cols, rows}.transposed()
                     : DeviceMatrixView<const T>{inputs.data(), rows, cols};
    };
    const auto multiply = [&](Status status) {
      CHECK(gemm(gpu, 1, operand(m, k, mix % 2 == 1), operand(k, n, mix / 2 == 1), 0,
                 DeviceMatrixView<T>{c.data(), m, n}, options)
                .status == status);
      return download(gpu, c);
    };
    gpu.set_injector(nullptr);
    const std::vector<T> healthy = multiply(Status::clean);
    for (const Size element : {300 * m + 200, m * n - 1}) {
      inject(gpu, {.kind = FaultKind::nan, .site = Site::output, .element = element});
      CHECK(std::ranges::equal(multiply(Status::corrected), healthy, [](T one, T other) {
        return static_cast<float>(one) == static_cast<float>(other);
      }));
    }
  }
}

TEST_CASE("gemm: a deep product is repaired in any layout, also in its last rows and columns",
          "[gemm][cuda]") {
  repair_a_deep_strip<Half>({.strict = true});
  repair_a_deep_strip<float>({});
}

/// cuBLAS reads its environment once. So unless the variable has this value already, the running test is
/// started again in a process where it has, and this returns false.
bool has_tf32_override(const std::string& value) {
  const char* current = std::getenv("NVIDIA_TF32_OVERRIDE");
  if (current != nullptr && current == value) return true;
  std::array<std::string, 4> words{"env", "NVIDIA_TF32_OVERRIDE=" + value,
                                   std::filesystem::read_symlink("/proc/self/exe").string(),
                                   Catch::getResultCapture().getCurrentTestName()};
  std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(), words[3].data(), nullptr};
  pid_t child = 0;
  int status = -1;
  REQUIRE(posix_spawnp(&child, "env", nullptr, nullptr, arguments.data(), environ) == 0);
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  return false;
}

/// Clean, as accurate as the precision that was asked for, and still able to see a fault.
void check_arithmetic(Precision precision) {
  const Cuda gpu;
  for (const Size batches : {1, 2}) {
    Problem problem = make_problem({.method = {precision}, .m = 512, .n = 384, .k = 32, .batches = batches});
    const Judge judge{problem};
    for (const GemmCheck check : forced_checks) {
      problem.recipe.method.check = check;
      judge.expect(run(gpu, problem), Status::clean);
      judge.expect(run(gpu, problem, sign_flip(problem, judge.largest({}, 9, 9))), Status::corrected);
    }
  }
}

TEST_CASE("gemm: FP32 stays clean and accurate when the environment forces TF32", "[gemm][cuda]") {
  if (has_tf32_override("1")) check_arithmetic(Precision::f32);
}

TEST_CASE("gemm: TF32 stays clean when the environment forbids it", "[gemm][cuda]") {
  if (has_tf32_override("0")) check_arithmetic(Precision::tf32);
}

}  // namespace
}  // namespace checkmat::test

#endif
