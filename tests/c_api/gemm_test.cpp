#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <checkmat/core/half.hpp>

#ifdef CHECKMAT_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#include "fixture.hpp"

namespace checkmat::test::c {
namespace {

/// A batch of column-major matrices with padding, as BLAS takes them.
struct Batch {
  Batch(Size rows, Size cols, Size count, bool may_repeat, std::mt19937& random)
      : leading{rows + static_cast<Size>(random() % 3)},
        stride{may_repeat && random() % 4 == 0 ? 0 : leading * cols + static_cast<Size>(random() % 5)},
        values{small_numbers(static_cast<std::size_t>(leading * cols + stride * count + 1), random)} {}

  [[nodiscard]] double& at(Size row, Size col, Size batch, checkmat_operation op = CHECKMAT_OP_N) {
    const Size place = op == CHECKMAT_OP_N ? row + col * leading : col + row * leading;
    return values.at(static_cast<std::size_t>(place + batch * stride));
  }

  Size leading;
  Size stride;
  std::vector<double> values;
};

template <Element T>
void check_random_products(Place& place, checkmat_type type) {
  const auto put = [&](const Batch& batch) {
    std::vector<T> typed;
    typed.reserve(batch.values.size());
    for (const double value : batch.values) typed.push_back(static_cast<T>(static_cast<float>(value)));
    return place.put(typed);
  };
  std::mt19937 random{static_cast<unsigned>(type)};
  const auto below = [&](unsigned limit) { return static_cast<std::int32_t>(random() % limit); };
  for (int trial = 0; trial < 40; ++trial) {
    const int form = trial % 4;
    const Size m = below(12), n = below(12), k = below(12), count = form < 2 ? 1 : below(4);
    const checkmat_operation ta = below(3), tb = below(3);
    const auto alpha = static_cast<float>(below(4) - 1), beta = static_cast<float>(below(3) - 1);
    Batch a{ta == CHECKMAT_OP_N ? m : k, ta == CHECKMAT_OP_N ? k : m, count, true, random};
    Batch b{tb == CHECKMAT_OP_N ? k : n, tb == CHECKMAT_OP_N ? n : k, count, true, random};
    Batch c{m, n, count, false, random};
    auto options = defaults(checkmat_gemm_options_init);
    options.strict = below(2);
    options.check = below(3);
    CAPTURE(type, trial, m, n, k, count, ta, tb, alpha, beta);

    const T *pa = put(a), *pb = put(b);
    T* pc = put(c);
    auto report = sized<checkmat_report>();
    if (form == 3) {
      ok(checkmat_gemm_async(place, ta, tb, m, n, k, alpha, pa, a.leading, a.stride, pb, b.leading, b.stride,
                             beta, pc, c.leading, c.stride, count, type, &options));
      ok(checkmat_gemm_wait(place, &report));
    } else if (form == 2) {
      ok(checkmat_gemm_strided_batched(place, ta, tb, m, n, k, alpha, pa, a.leading, a.stride, pb, b.leading,
                                       b.stride, beta, pc, c.leading, c.stride, count, type, &options,
                                       &report));
    } else if (form == 1 || !Real<T>) {
      ok(checkmat_gemm(place, ta, tb, m, n, k, alpha, pa, a.leading, pb, b.leading, beta, pc, c.leading, type,
                       &options, &report));
    } else if constexpr (std::same_as<T, double>) {
      ok(checkmat_dgemm(place, ta, tb, m, n, k, alpha, pa, a.leading, pb, b.leading, beta, pc, c.leading,
                        &report));
    } else if constexpr (std::same_as<T, float>) {
      ok(checkmat_sgemm(place, ta, tb, m, n, k, alpha, pa, a.leading, pb, b.leading, beta, pc, c.leading,
                        &report));
    }
    CHECK(report.status == CHECKMAT_STATUS_CLEAN);
    CHECK(report.usable == 1);

    for (Size element = 0; element < m * n * count; ++element) {
      const Size i = element % m, j = element / m % n, batch = element / (m * n);
      double sum = 0;
      for (Size l = 0; l < k; ++l) sum += a.at(i, l, batch, ta) * b.at(l, j, batch, tb);
      c.at(i, j, batch) = alpha * sum + beta * c.at(i, j, batch);
    }
    std::vector<double> found;
    for (const T value : place.get(pc, c.values.size())) found.push_back(static_cast<Scalar<T>>(value));
    CHECK(found == c.values);  // the padding too
  }
}

/// C = AA for a 2 × 2 matrix, with one argument at a time replaced.
struct Square {
  explicit Square(Place& place)
      : context{place}, a{place.put<double>({1, 3, 2, 4})}, c{place.put<double>({0, 0, 0, 0})} {}

  [[nodiscard]] checkmat_error multiply() {
    return checkmat_gemm_strided_batched(context, transa, CHECKMAT_OP_N, m, 2, 2, alpha, a, 2, stride_a, a,
                                         ldb, 0, 0, c, 2, 0, batch_count, type, &options, &report);
  }

  [[nodiscard]] checkmat_error enqueue() const {
    return checkmat_gemm_async(context, transa, CHECKMAT_OP_N, 2, 2, 2, alpha, a, 2, 0, a, 2, 0, 0, c, 2, 0,
                               1, type, nullptr);
  }

  checkmat_context* context;
  double* a;
  double* c;
  checkmat_operation transa = CHECKMAT_OP_N;
  Size m = 2, ldb = 2, stride_a = 0, batch_count = 1;
  double alpha = 1;
  checkmat_type type = CHECKMAT_F64;
  checkmat_gemm_options options = defaults(checkmat_gemm_options_init);
  checkmat_report report = sized<checkmat_report>();
};

const std::vector<double> squared{7, 15, 10, 22};

}  // namespace

CHECKMAT_C_TEST(random_products, "every form of dense product follows BLAS for any shape and layout") {
  Place place{backend};
  check_random_products<double>(place, CHECKMAT_F64);
  check_random_products<float>(place, CHECKMAT_F32);
  if (backend == CHECKMAT_BACKEND_CPU) return;
  check_random_products<Half>(place, CHECKMAT_F16);
  check_random_products<BFloat16>(place, CHECKMAT_BF16);
}

CHECKMAT_C_TEST(tf32_is_passed_on, "the option tf32 reaches the back end") {
  constexpr Size n = 512;
  Place place{backend};
  const float* a = place.put(std::vector<float>(n * n, 1 + 0x1p-13F));  // which TF32 rounds to 1
  float* c = place.put(std::vector<float>(n * n));
  auto options = defaults(checkmat_gemm_options_init);
  options.tf32 = 1;
  auto report = sized<checkmat_report>();
  const checkmat_error error =
      checkmat_gemm(place, 0, 0, n, n, n, 1, a, n, a, n, 0, c, n, CHECKMAT_F32, &options, &report);
  if (backend == CHECKMAT_BACKEND_CPU) {
    refused(error, "precision");
  } else {
    CHECK(report.status == CHECKMAT_STATUS_CLEAN);
    CHECK(place.get(c, 1).front() == n);
  }
}

CHECKMAT_C_TEST(verdicts, "a fault is in the report and the events, and is an error if it is not repaired") {
  Place place{backend};
  Square product{place};
  struct Heard {
    checkmat_event event;
    std::string operation, device;
  };
  std::vector<Heard> heard;
  const auto listen = [](const checkmat_event* event, void* list) {
    static_cast<std::vector<Heard>*>(list)->push_back({*event, event->operation, event->uuid});
  };
  ok(checkmat_context_on_event(place, listen, &heard));

  auto fault = defaults(checkmat_fault_options_init);
  fault.site = CHECKMAT_SITE_OUTPUT;
  fault.element = 2;
  fault.bit = 52;
  ok(checkmat_rehearsal_begin(place, &fault));
  ok(product.multiply());
  CHECK(product.report.status == CHECKMAT_STATUS_CORRECTED);
  CHECK(product.report.usable == 1);
  CHECK(product.report.faults_detected == 1);
  CHECK(place.get(product.c, 4) == squared);
  REQUIRE(heard.size() == 1);
  const checkmat_event first = heard[0].event;
  CHECK(heard[0].operation == "gemm");
  CHECK(std::array{first.row, first.col, first.batch, first.iteration, first.elements} ==
        std::array<Size, 5>{0, 1, 0, -1, 1});
  CHECK(first.gap == 10);  // the lowest bit of its exponent doubles 10
  CHECK(first.action == CHECKMAT_ACTION_RECOMPUTED);
  CHECK(first.persistent == 0);

  place.strike(CHECKMAT_FAULT_NAN, CHECKMAT_SITE_OUTPUT, true);
  unusable(product.multiply(), CHECKMAT_ERROR_FAULT, "could not be repaired");
  CHECK(product.report.status == CHECKMAT_STATUS_FAILED);
  CHECK(product.report.usable == 0);
  CHECK(heard.back().event.persistent == 1);
  CHECK(heard.back().event.action == CHECKMAT_ACTION_GAVE_UP);

  ok(checkmat_context_on_event(place, nullptr, nullptr));
  ok(product.enqueue());
  ok(checkmat_rehearsal_end(place));
  ok(product.enqueue());
  ok(product.multiply());  // which must not take their verdict away
  CHECK(checkmat_gemm_wait(place, &product.report) == CHECKMAT_ERROR_FAULT);
  CHECK(product.report.status == CHECKMAT_STATUS_FAILED);  // the worst of the two
  ok(product.enqueue());
  ok(checkmat_gemm_wait(place, &product.report));
  CHECK(product.report.status == CHECKMAT_STATUS_CLEAN);
  CHECK(heard.size() == 2);

  auto info = sized<checkmat_context_info>();
  ok(checkmat_context_get_info(place, &info));
  CHECK(info.faults_injected == 3);
  CHECK(info.uuid == heard[0].device);

  ok(checkmat_context_set_checking(place, 0));
  ok(product.multiply());
  CHECK(product.report.status == CHECKMAT_STATUS_UNCHECKED);
}

CHECKMAT_C_TEST(bad_products, "a bad argument of a dense product is refused by name, and blanks the report") {
  Place place{backend};
  Square good{place};
  ok(good.multiply());
  auto unused = sized<checkmat_report>();
  refused(checkmat_gemm_wait(place, &unused), "context");
  const auto check = [&](const std::string& argument, void (*spoil)(Square&)) {
    Square bad = good;
    bad.alpha = 2;
    spoil(bad);
    refused(bad.multiply(), argument);
    CHECK(bad.report.usable == 0);
    CHECK(bad.report.status == CHECKMAT_STATUS_NONE);
  };
  check("context", [](Square& s) { s.context = nullptr; });
  check("transa", [](Square& s) { s.transa = 'T'; });
  check("m", [](Square& s) { s.m = -1; });
  check("m", [](Square& s) { s.m = Size{1} << 32; });
  check("ldb", [](Square& s) { s.ldb = 1; });
  check("stride_a", [](Square& s) { s.stride_a = -4; });
  check("batch_count", [](Square& s) { s.batch_count = -1; });
  check("c", [](Square& s) { s.batch_count = 2; });
  check("a", [](Square& s) { s.a = nullptr; });
  check("c", [](Square& s) { s.c = s.a; });
  check("type", [](Square& s) { s.type = 0; });
  check("type", [](Square& s) { s.type = CHECKMAT_I8; });
  check("check", [](Square& s) { s.options.check = 3; });
  check("options", [](Square& s) { s.options.size = 0; });
  check("alpha", [](Square& s) { s.type = CHECKMAT_F32, s.alpha = 1e39; });
  refused(checkmat_dgemm(place, 0, 0, 2, 2, 2, 2, good.a, 2, good.a, 2, 0, good.c, 2, nullptr), "report");
  CHECK(place.get(good.c, 4) == squared);
}

#ifdef CHECKMAT_WITH_CUDA
TEST_CASE("a product on the caller's stream and memory can be captured in a graph", "[cuda]") {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  {
    auto options = defaults(checkmat_context_options_init);
    options.stream = stream;
    Place place{CHECKMAT_BACKEND_CUDA, &options};
    Square product{place};
    REQUIRE(cudaMalloc(reinterpret_cast<void**>(&product.c), 4 * sizeof(double)) == cudaSuccess);
    ok(product.enqueue());

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    ok(product.enqueue());
    REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    REQUIRE(cudaGraphInstantiate(&replay, graph, 0) == cudaSuccess);
    for (const double corner : {1.0, std::nan("")}) {
      ok(checkmat_upload(place, product.a, &corner, sizeof(corner)));
      REQUIRE(cudaMemsetAsync(product.c, 0, 4 * sizeof(double), stream) == cudaSuccess);
      REQUIRE(cudaGraphLaunch(replay, stream) == cudaSuccess);
      ok(checkmat_gemm_wait(place, &product.report));
      CHECK(product.report.status == (corner == 1 ? CHECKMAT_STATUS_CLEAN : CHECKMAT_STATUS_UNCHECKED));
      CHECK(place.get(product.c, 4).back() == squared.back());
    }
    cudaGraphExecDestroy(replay);
    cudaGraphDestroy(graph);
    cudaFree(product.c);
  }
  cudaStreamDestroy(stream);
}
#endif

}  // namespace checkmat::test::c
