#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include "preload/child.hpp"
#include "preload/gpu/calls.hpp"

namespace checkmat::test {
namespace {

/// Its sums are exact, so a repair gives the same bits.
GpuForm exact_form(int n) { return {.m = n, .n = n, .k = n, .family = detail::Family::identity}; }

std::string bad_cublas() { return built_file("lib/libpreload_bad_cublas.so"); }

/// Captured in the mode that forbids most, to every thread.
std::shared_ptr<CUgraphExec_st> graph_of(cudaStream_t stream, const std::function<void()>& enqueue) {
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue();
  cudaGraph_t graph = nullptr;
  must(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  must(cudaGraphInstantiate(&executable, graph, 0));
  must(cudaGraphDestroy(graph));
  return {executable, cudaGraphExecDestroy};
}

TEST_CASE("a graph checks, repairs and counts its products at each launch, with no warm-up", "[cuda]") {
  const Child child{[] {
    GpuCaller large{exact_form(1024)};
    GpuCaller small{exact_form(8)};
    small.form.entry = Entry::typed;
    REQUIRE((large.call(false) == CUBLAS_STATUS_SUCCESS && small.call(false) == CUBLAS_STATUS_SUCCESS));
    const std::vector<double> right = large.output();
    const auto checked = graph_of(large.stream, [&] {
      REQUIRE(large.call() == CUBLAS_STATUS_SUCCESS);
      const cublasLtMatmulAlgo_t no_algorithm{};
      large.lt_algorithm = &no_algorithm;
      large.form.entry = Entry::lt;
      REQUIRE(large.call() != CUBLAS_STATUS_SUCCESS);
      large.form.entry = Entry::ex;
      REQUIRE(large.call() == CUBLAS_STATUS_SUCCESS);
    });
    const auto unchecked = graph_of(small.stream, [&] { REQUIRE(small.call() == CUBLAS_STATUS_SUCCESS); });
    for (int launch = 0; launch < 5; ++launch) {
      must(cudaGraphLaunch(checked.get(), large.stream));
      must(cudaGraphLaunch(unchecked.get(), large.stream));
      REQUIRE((large.output() == right));
    }
  }};
  const nlohmann::json sound = child.run({"@MIN_SIZE=9"}).summary();
  CHECK(sound.at("clean") == 10);
  CHECK(sound.at("unchecked").at("too_small").at("flops") == 5 * 2 * 512);
  CHECK(sound.at("calls") == 16);
  CHECK(child.run({"@MIN_SIZE=9"}, bad_cublas()).summary().at("corrected") == 10);
}

TEST_CASE("graphs and streams that are gone leave their memory to later ones", "[cuda]") {
  const Child child{[] {
    GpuCaller caller{exact_form(64)};
    caller.form.entry = Entry::lt;
    REQUIRE(caller.call(false) == CUBLAS_STATUS_SUCCESS);
    std::vector<cudaStream_t> streams(300);
    for (cudaStream_t& stream : streams) {
      must(cudaStreamSynchronize(caller.stream));
      must(cudaStreamCreateWithFlags(&caller.stream, cudaStreamNonBlocking));
      stream = caller.stream;
      REQUIRE(caller.call() == CUBLAS_STATUS_SUCCESS);
      must(cudaGraphLaunch(graph_of(stream, [&] { REQUIRE(caller.call() == CUBLAS_STATUS_SUCCESS); }).get(),
                           stream));
    }
  }};
  CHECK(child.run().summary().at("clean") == 600);
}

TEST_CASE("threads and streams are checked side by side, while another thread captures", "[cuda]") {
  const Child child{[] {
    std::vector<std::unique_ptr<GpuCaller>> callers;
    std::vector<std::vector<double>> right;
    for (const int n : {40, 900, 2048, 2056, 2064}) {
      GpuForm form = exact_form(n);
      if (n > 1000) form.input = form.result = CUDA_R_16BF;  // cuBLAS forms their checksums too
      callers.push_back(std::make_unique<GpuCaller>(form));
      REQUIRE(callers.back()->call(false) == CUBLAS_STATUS_SUCCESS);
      right.push_back(callers.back()->output());
    }
    std::atomic<int> accepted;
    GpuCaller& captured = *callers.back();
    const auto graph = graph_of(captured.stream, [&] {
      std::vector<std::jthread> threads;
      threads.reserve(callers.size());
      for (const auto& caller : callers) {
        threads.emplace_back([&] {
          for (int k = 0; k < 20; ++k) accepted += caller->call() == CUBLAS_STATUS_SUCCESS ? 1 : 0;
        });
      }
    });
    must(cudaGraphLaunch(graph.get(), captured.stream));
    REQUIRE(accepted == 100);
    for (std::size_t k = 0; k < callers.size(); ++k) REQUIRE((callers[k]->output() == right[k]));
  }};
  CHECK(child.run().summary().at("clean") == 100);
  CHECK(child.run({}, bad_cublas()).summary().at("corrected") == 100);
}

TEST_CASE("each device and each context is checked, and its verdicts outlast it", "[cuda]") {
  const Child child{[] {
    int devices = 0;
    must(cudaGetDeviceCount(&devices));
    void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
    const auto create =
        reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(dlsym(driver, "cuCtxCreate_v2"));
    const auto destroy = reinterpret_cast<CUresult (*)(CUcontext)>(dlsym(driver, "cuCtxDestroy_v2"));
    for (int turn = 0; turn < 2 * devices; ++turn) {
      CUcontext context = nullptr;
      REQUIRE(create(&context, 0, turn % devices) == CUDA_SUCCESS);
      REQUIRE(GpuCaller{exact_form(900)}.difference() == 0);
      REQUIRE(destroy(context) == CUDA_SUCCESS);
    }
    std::cout << 2 * devices;
  }};
  const Ending ending = child.run({"@INJECT=tile"});
  CHECK(ending.summary().at("corrected") == std::stol(ending.out));
}

TEST_CASE("products are checked before and after a reset of the device", "[cuda]") {
  const Child child{[] {
    for (int turn = 0; turn < 2; ++turn) {
      REQUIRE(GpuCaller{exact_form(900)}.difference() == 0);
      must(cudaDeviceReset());
    }
  }};
  CHECK(child.run({"@INJECT=tile"}).summary().at("corrected") == 2);
}

TEST_CASE("threads that share the name of a default stream each get their verdicts", "[cuda]") {
  const Child child{[] {
    GpuForm form = exact_form(900);
    form.entry = Entry::lt;
    form.beta = 1;
    std::array callers{GpuCaller{form}, GpuCaller{form}, GpuCaller{form}};
    REQUIRE(callers[0].call(false) == CUBLAS_STATUS_SUCCESS);
    const std::vector<double> right = callers[0].output();
    std::atomic<int> agreed;
    for (cudaStream_t stream : {cudaStream_t{}, cudaStreamPerThread}) {
      std::vector<std::jthread> threads;
      threads.reserve(callers.size());
      for (GpuCaller& caller : callers) {
        threads.emplace_back([&] {
          cudaStream_t own = std::exchange(caller.stream, stream);
          for (int k = 0; k < 20; ++k) agreed += caller.call() == CUBLAS_STATUS_SUCCESS ? 1 : 0;
          agreed += caller.output() == right ? 1 : 0;
          caller.stream = own;
        });
      }
    }
    REQUIRE(agreed == 126);
  }};
  CHECK(child.run().summary().at("clean") == 120);
}

TEST_CASE("threads that add their products to one C on one stream lose none of them", "[cuda]") {
  const Child child{[] {
    constexpr int n = 128;
    std::vector<float> values(std::size_t{2} * n * n, 1);
    const std::size_t bytes = values.size() * sizeof(float);
    void* memory = nullptr;
    must(cudaMalloc(&memory, bytes));
    must(cudaMemcpy(memory, values.data(), bytes, cudaMemcpyHostToDevice));
    auto* const a = static_cast<float*>(memory);
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([a] {
        const float one = 1;
        cublasHandle_t handle = nullptr;
        cublasCreate(&handle);
        for (int k = 0; k < 200; ++k)
          cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &one, a + Size{n} * n, n);
        cublasDestroy(handle);
      });
    }
    threads.clear();
    must(cudaMemcpy(values.data(), memory, bytes, cudaMemcpyDeviceToHost));
    REQUIRE(std::ranges::count(values, float{1 + 800 * n}) == Size{n} * n);
  }};
  CHECK(child.run().summary().at("clean") == 800);
  const nlohmann::json sampled = child.run({"@SAMPLE=0.5"}).summary();
  CHECK(sampled.at("clean").get<long>() + unchecked_calls(sampled, "not_sampled") == 800);
}

TEST_CASE("a workspace can grow while another stream is being captured", "[cuda]") {
  const Child child{[] {
    std::array callers{GpuCaller{exact_form(64)}, GpuCaller{exact_form(900)}, GpuCaller{exact_form(1400)}};
    for (GpuCaller& caller : callers) {
      caller.form.entry = Entry::lt;
      caller.form.beta = 1;
      REQUIRE(caller.call(false) == CUBLAS_STATUS_SUCCESS);
      must(cudaStreamSynchronize(caller.stream));
    }
    cudaStream_t own = std::exchange(callers[2].stream, callers[1].stream);
    const auto graph = graph_of(callers[0].stream, [&] {
      for (GpuCaller& caller : callers) REQUIRE(caller.call() == CUBLAS_STATUS_SUCCESS);
    });
    callers[2].stream = own;
    must(cudaGraphLaunch(graph.get(), callers[0].stream));
    must(cudaDeviceSynchronize());
  }};
  CHECK(child.run().summary().at("clean") == 3);
}

TEST_CASE("products that are under way at exit still get their verdicts, once", "[cuda]") {
  const Child child{[] {
    GpuCaller caller{{.m = 4096, .n = 4096, .k = 4096}};
    for (int k = 0; k < 40; ++k) REQUIRE(caller.call() == CUBLAS_STATUS_SUCCESS);
    if (fork() == 0) std::exit(0);
    std::exit(0);
  }};
  CHECK(child.run().summary().at("clean") == 40);
}

TEST_CASE("a failed product holds its stream until the program has been ended", "[cuda]") {
  const Child child{[] {
    GpuCaller caller{exact_form(900)};
    REQUIRE(caller.call() == CUBLAS_STATUS_SUCCESS);
    must(cudaStreamSynchronize(caller.stream));
    std::cout << "went on" << std::flush;
  }};
  const Ending aborted = child.run({"@INJECT=persistent"});
  CHECK(aborted.signal == SIGABRT);
  CHECK(aborted.out.find("went on") == std::string::npos);
  CHECK_THAT(aborted.err,
             Catch::Matchers::ContainsSubstring("failed: cublasGemmEx of 900 x 900 x 900 on GPU-"));
  CHECK(aborted.events("summary").at(0).at("failed") == 1);

  const Ending warned = child.run({"@INJECT=persistent", "@ON_FAILED=continue"});
  CHECK(warned.summary().at("failed") == 1);
  CHECK(warned.out == "went on");
}

}  // namespace
}  // namespace checkmat::test
