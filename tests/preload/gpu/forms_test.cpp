#include <array>
#include <cstdlib>
#include <iostream>
#include <random>
#include <string>

#include "preload/child.hpp"
#include "preload/gpu/calls.hpp"

namespace checkmat::test {
namespace {

/// Any form that is to be checked. One in four is large enough for checksums.
GpuForm random_form(std::mt19937& random) {
  const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
  GpuForm f{.entry = below(3) == 0 ? Entry::lt : static_cast<Entry>(below(5))};
  const bool mixed = f.entry >= Entry::ex;
  f.input = std::array{CUDA_R_64F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF}.at(random() % (mixed ? 4 : 2));
  f.result = f.input != CUDA_R_64F && below(4) == 0 ? CUDA_R_32F : f.input;
  if (f.input == CUDA_R_64F) f.compute = CUBLAS_COMPUTE_64F;
  if (f.input == CUDA_R_32F && mixed && below(3) == 0) f.compute = CUBLAS_COMPUTE_32F_FAST_TF32;
  f.math = std::array{CUBLAS_DEFAULT_MATH, CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH,
                      CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION}
               .at(random() % 4);
  if (below(2) == 0) f.algorithm = CUBLAS_GEMM_DEFAULT_TENSOR_OP;

  const bool large = below(4) == 0;
  const int unit = below(4) == 0 ? 1 : 8;
  for (int* side : {&f.m, &f.n, &f.k})
    *side = ((large ? 1800 : 0) + below(large ? 600 : 300)) / unit * unit + unit;
  if (!large && (f.entry == Entry::strided || f.entry >= Entry::strided_ex)) f.batches = 1 + below(4);
  f.padding = unit * below(2);
  f.turn_a = below(2) == 0;
  f.turn_b = below(2) == 0;
  f.repeats_a = below(3) == 0;
  f.alpha = below(2) == 0 ? 1 : -0.7;
  f.beta = below(2) == 0 ? 0 : 1.3;
  f.scalars_on_device = below(4) == 0;
  if (f.entry != Entry::lt) return f;
  f.c_apart = below(2) == 0;
  f.by_rows = below(3) == 0;
  if (!f.by_rows && below(3) > 0) f.epilogue = CUBLASLT_EPILOGUE_BIAS;
  return f;
}

TEST_CASE("random calls to cuBLAS keep their bits, and faults in them are corrected", "[cuda]") {
  const Child child{[] {
    const bool struck = std::getenv("CHECKMAT_PRELOAD_INJECT") != nullptr;
    std::mt19937 random{struck ? 1U : 2U};
    int accepted = 0;
    for (int trial = 0; trial < 150; ++trial) {
      GpuCaller caller{random_form(random)};
      INFO(caller.form.text());
      const std::optional<double> difference = caller.difference();
      // A repaired element differs by the vendor's own rounding, which is that of BF16 or TF32 at worst.
      const double rounding = caller.form.input == CUDA_R_64F    ? 1e-11
                              : caller.form.input == CUDA_R_16BF ? 0.1
                                                                 : 0.02;
      REQUIRE(difference.value_or(0) <= (struck ? rounding : 0));
      accepted += difference ? 1 : 0;
    }
    REQUIRE(accepted > 130);
    std::cout << accepted;
  }};
  const Ending fault_free = child.run();
  CHECK(fault_free.summary().at("clean") == std::stol(fault_free.out));
  CHECK(fault_free.summary().at("calls") == 150);
  CHECK(fault_free.summary().at("checked_share") == 1);

  const Ending struck = child.run({"@INJECT=nan:3"});
  CHECK(struck.summary().at("corrected") == std::stol(struck.out));
  CHECK(std::ssize(struck.events("fault")) == std::stol(struck.out));
  CHECK_THAT(struck.events("fault").at(0).at("uuid").get<std::string>(), Catch::Matchers::StartsWith("GPU-"));
}

/// Makes the call by cuBLAS's own choice, and then by each way to round partial sums, and names those that
/// change under the preload library.
void split_in_every_way(const GpuForm& form) {
  GpuCaller caller{form};
  if (caller.difference() != 0) std::cout << form.text() << '\n';
  caller.form.entry = Entry::lt;
  for (const auto scheme : {CUBLASLT_REDUCTION_SCHEME_INPLACE, CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE}) {
    for (const int parts : {2, 4, form.k / 512 + 3, form.k / 64}) {
      for (const cublasLtMatmulAlgo_t& algorithm : caller.splitting(parts, scheme)) {
        caller.lt_algorithm = &algorithm;
        if (const double gap = caller.difference().value_or(0); gap != 0)
          std::cout << caller.form.text() << ", " << parts << " parts in scheme " << scheme << ": " << gap
                    << '\n';
      }
    }
  }
}

TEST_CASE("partial sums that are rounded to 16 bits raise no alarm, on any data", "[cuda]") {
  const Child child{[] {
    for (std::size_t family = 0; family < detail::family_names.size(); ++family) {
      for (const cudaDataType type : {CUDA_R_16BF, CUDA_R_16F}) {
        for (const int k : {256, 8192}) {
          split_in_every_way({.input = type,
                              .result = type,
                              .m = 96,
                              .n = 64,
                              .k = k,
                              .alpha = 1.0 / 16,
                              .beta = family % 3 == 0 ? 0.5 : 0,
                              .family = static_cast<detail::Family>(family)});
        }
      }
    }
    // The result is zero, and FP16 cannot hold the sum of half of its terms.
    split_in_every_way({.input = CUDA_R_16F,
                        .result = CUDA_R_16F,
                        .m = 96,
                        .n = 64,
                        .k = 8192,
                        .alpha = 256,
                        .family = detail::Family::cancelling});
  }};
  const Ending ending = child.run();
  const nlohmann::json summary = ending.summary();
  INFO(ending.out);
  CHECK(ending.out.empty());
  CHECK(summary.at("clean") > 200);
  CHECK(summary.at("clean") == summary.at("checked_calls"));
  CHECK(unchecked_calls(summary, "not_finite") > 0);
}

/// One with k = 0 or α = 0. Each of six bits makes a choice.
GpuForm form_without_terms(unsigned bits) {
  const auto has = [&](int bit) { return (bits >> bit & 1U) != 0; };
  return {.entry = has(3) ? Entry::lt : Entry::ex,
          .input = has(0) ? CUDA_R_16BF : CUDA_R_32F,
          .result = has(0) ? CUDA_R_16BF : CUDA_R_32F,
          .m = 64,
          .n = 32,
          .k = has(1) ? 0 : 16,
          .padding = 8,
          .alpha = has(1) ? 1.0 : 0.0,
          .beta = has(2) ? 1.3 : 0,
          .c_apart = has(4),
          .epilogue = has(5) ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT};
}

TEST_CASE("a product without terms keeps what cuBLAS makes of C and the bias", "[cuda]") {
  const Child child{[] {
    int accepted = 0;
    for (unsigned bits = 0; bits < 64; ++bits) {
      const GpuForm form = form_without_terms(bits);
      if (form.entry != Entry::lt && (form.c_apart || form.epilogue == CUBLASLT_EPILOGUE_BIAS)) continue;
      GpuCaller caller{form};
      const std::optional<double> difference = caller.difference();
      if (difference.value_or(0) != 0) std::cout << caller.form.text() << '\n';
      accepted += difference ? 1 : 0;
    }
    REQUIRE(accepted >= 20);
  }};
  const Ending ending = child.run();
  INFO(ending.out << ending.err);
  CHECK(ending.out.empty());
  CHECK(ending.summary().at("clean") == 20);  // those with α = 0
  CHECK(unchecked_calls(ending.summary(), "unsupported") > 0);
  CHECK(ending.events("fault").empty());
}

TEST_CASE("what cannot be checked goes to cuBLAS as it came, and is counted", "[cuda]") {
  const Child child{[] {
    const GpuForm plain{.m = 64, .n = 32, .k = 16};
    const auto difference = [&](auto change) {
      GpuForm form = plain;
      change(form);
      return GpuCaller{form}.difference();
    };
    REQUIRE(difference([](GpuForm& f) { f.compute = CUBLAS_COMPUTE_32F_FAST_16BF; }) == 0);
    REQUIRE(difference([](GpuForm& f) { f.math = CUBLAS_TENSOR_OP_MATH; }) == 0);
    REQUIRE(difference([](GpuForm& f) { f.entry = Entry::lt, f.epilogue = CUBLASLT_EPILOGUE_RELU; }) == 0);
    REQUIRE(difference([](GpuForm& f) { f.alpha = INFINITY; }) == 0);
    REQUIRE(difference([](GpuForm& f) { f.alpha = 0, f.beta = 2; }) == 0);
    REQUIRE(!difference([](GpuForm& f) { f.compute = CUBLAS_COMPUTE_64F; }));
    REQUIRE(!difference([](GpuForm& f) { f.padding = -1; }));

    // Only cuBLASLt knows that this algorithm is none, and by then the check has begun.
    GpuCaller large{{.entry = Entry::lt, .m = 1024, .n = 1024, .k = 1024, .beta = 1}};
    const cublasLtMatmulAlgo_t no_algorithm{};
    large.lt_algorithm = &no_algorithm;
    REQUIRE(!large.difference());
    large.lt_algorithm = nullptr;
    REQUIRE(large.difference() == 0);
    large.form.m = 0;
    large.form.entry = Entry::typed;
    REQUIRE(large.difference() == 0);
    const float one = 1;
    REQUIRE(cublasSgemm(nullptr, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, &one, 1, &one, 1, &one, nullptr,
                        1) == CUBLAS_STATUS_NOT_INITIALIZED);
  }};
  const nlohmann::json summary = child.run().summary();
  CHECK(summary.at("clean") == 3);
  CHECK(unchecked_calls(summary, "unsupported") == 3);
  CHECK(unchecked_calls(summary, "not_finite") == 1);
  CHECK(unchecked_calls(summary, "invalid") == 4);
  CHECK(summary.at("calls") == 11);
}

TEST_CASE("the environment's choice of arithmetic is no fault", "[cuda]") {
  const Child child{[] {
    for (const auto math : {CUBLAS_DEFAULT_MATH, CUBLAS_TF32_TENSOR_OP_MATH})
      REQUIRE(
          GpuCaller{{.entry = Entry::typed, .math = math, .m = 1024, .n = 1024, .k = 1024}}.difference() ==
          0);
  }};
  CHECK(child.run({"NVIDIA_TF32_OVERRIDE=1"}).summary().at("clean") == 2);
  CHECK(child.run({"NVIDIA_TF32_OVERRIDE=0"}).summary().at("clean") == 2);
  CHECK(unchecked_calls(child.run({"CUBLAS_EMULATE_SINGLE_PRECISION=1"}).summary(), "unsupported") == 2);
}

}  // namespace
}  // namespace checkmat::test
