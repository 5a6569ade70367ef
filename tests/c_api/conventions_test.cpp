#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include <checkmat/version.hpp>

#include "fixture.hpp"
#include "support/scratch.hpp"

namespace checkmat::test::c {
namespace {

/// A struct as a later release might have it, and bytes that are not its own.
template <Plain S>
struct Grown {
  S known;
  std::int64_t added;
  std::int64_t beyond;
};

template <Plain S>
void check_growth(checkmat_error (*init)(S*, std::size_t)) {
  Grown<S> grown{};
  std::memset(&grown, 0xFF, sizeof(grown));
  refused(init(nullptr, sizeof(S)), "options");
  refused(init(&grown.known, sizeof(S) - 8), "options");
  ok(init(&grown.known, sizeof(S) + 8));
  CHECK((grown.known.size == sizeof(S) + 8 && grown.added == 0 && grown.beyond == -1));
}

}  // namespace

TEST_CASE("every function refuses NULL and each other type in the place of its handle") {
  Place place{CHECKMAT_BACKEND_CPU};
  const Scratch scratch;
  const auto a = model_problem("poisson2d:2");
  const checkmat_csr csr = described(a);
  Sparse sparse;
  Factor factor;
  Preconditioner m;
  Solver pcg;
  Store store;
  Controller governor;
  ok(checkmat_governor_create(nullptr, governor.anew()));
  ok(checkmat_sparse_create(place, &csr, nullptr, sparse.anew()));
  ok(checkmat_cholesky_create(place, &csr, nullptr, factor.anew()));
  ok(checkmat_preconditioner_create(sparse, CHECKMAT_PRECONDITIONER_JACOBI, nullptr, m.anew()));
  ok(checkmat_pcg_create(sparse, m, nullptr, pcg.anew()));
  ok(checkmat_store_create(place, scratch.path("state").c_str(), nullptr, store.anew()));
  const std::map<std::string, void*> handles{{"", nullptr},        {"context", place},    {"sparse", sparse},
                                             {"cholesky", factor}, {"preconditioner", m}, {"pcg", pcg},
                                             {"store", store},     {"governor", governor}};

  // The other arguments are zeros, or a struct that is blank but for its size.
  const auto check = [&]<class H, class... Rest>(const std::string& name,
                                                 checkmat_error (*function)(H*, Rest...),
                                                 bool destroys = false) {
    std::array<std::size_t, 32> room{};
    [[maybe_unused]] const auto filler = [&]<class T>(T*) -> T {
      if constexpr (std::is_pointer_v<T> && std::is_object_v<std::remove_pointer_t<T>>) {
        room[0] = sizeof(room);
        return reinterpret_cast<T>(room.data());
      } else {
        return {};
      }
    };
    for (const auto& [type, handle] : handles) {
      if (type == name) continue;
      const checkmat_error error = function(static_cast<H*>(handle), filler(static_cast<Rest*>(nullptr))...);
      if (destroys && handle == nullptr) {
        ok(error);
      } else {
        refused(error, name);
      }
    }
  };
  const auto all = [&](const std::string& name, auto destroy, auto... functions) {
    check(name, destroy, true);
    (check(name, functions), ...);
  };
  all("context", checkmat_context_destroy, checkmat_context_get_info, checkmat_context_set_checking,
      checkmat_context_set_max_retries, checkmat_context_synchronize, checkmat_context_on_event,
      checkmat_allocate, checkmat_free, checkmat_upload, checkmat_download, checkmat_rehearsal_begin,
      checkmat_rehearsal_end, checkmat_sgemm, checkmat_dgemm, checkmat_gemm, checkmat_gemm_strided_batched,
      checkmat_gemm_async, checkmat_gemm_wait, checkmat_sparse_create, checkmat_cholesky_create,
      checkmat_store_create);
  all("sparse", checkmat_sparse_destroy, checkmat_sparse_update_values, checkmat_sparse_scrub,
      checkmat_sparse_get_info, checkmat_spmv, checkmat_spmv_async, checkmat_spmv_wait,
      checkmat_preconditioner_create, checkmat_preconditioner_from_callback, checkmat_pcg_create);
  all("cholesky", checkmat_cholesky_destroy, checkmat_cholesky_get_info, checkmat_cholesky_factor,
      checkmat_cholesky_solve, checkmat_preconditioner_from_cholesky);
  all("preconditioner", checkmat_preconditioner_destroy);
  all("pcg", checkmat_pcg_destroy, checkmat_pcg_set_options, checkmat_pcg_solve);
  all("store", checkmat_store_destroy, checkmat_store_add, checkmat_store_save, checkmat_store_save_async,
      checkmat_store_wait, checkmat_store_restore);
  all("governor", checkmat_governor_destroy, checkmat_governor_set_cap, checkmat_governor_add_device,
      checkmat_governor_remove_device, checkmat_governor_get_model, checkmat_governor_step,
      checkmat_governor_get_decision);
  refused(checkmat_sparse_create(place, &csr, nullptr, nullptr), "sparse");
}

TEST_CASE("a later release's structs work until they set what this one lacks") {
  check_growth(checkmat_context_options_init);
  check_growth(checkmat_fault_options_init);
  check_growth(checkmat_gemm_options_init);
  check_growth(checkmat_sparse_options_init);
  check_growth(checkmat_cholesky_options_init);
  check_growth(checkmat_preconditioner_options_init);
  check_growth(checkmat_pcg_options_init);
  check_growth(checkmat_store_options_init);
  check_growth(checkmat_governor_options_init);

  const Place place{CHECKMAT_BACKEND_CPU};
  Grown<checkmat_gemm_options> options{};
  Grown<checkmat_report> report{{sizeof(checkmat_report) + 8, 0, 0, 0, 0}, -1, -1};
  const auto multiply = [&] {
    return checkmat_gemm(place, 0, 0, 0, 0, 0, 1, nullptr, 0, nullptr, 0, 0, nullptr, 0, CHECKMAT_F64,
                         &options.known, &report.known);
  };
  ok(checkmat_gemm_options_init(&options.known, sizeof(options.known) + 8));
  ok(multiply());
  CHECK((report.known.usable == 1 && report.added == 0 && report.beyond == -1));
  options.added = 1;
  refused(multiply(), "options");
  options.added = 0;
  options.known.reserved = 1;
  refused(multiply(), "options");
  report.known.size = 0;
  refused(multiply(), "report");
}

TEST_CASE("each thread has its own last error, which a success leaves alone") {
  refused(checkmat_context_synchronize(nullptr), "context");
  std::string before, after;
  std::thread{[&] {
    before = checkmat_last_error();
    checkmat_pcg_set_options(nullptr, nullptr);
    after = checkmat_last_error();
  }}.join();
  const Place place{CHECKMAT_BACKEND_CPU};
  CHECK(before.empty());
  CHECK(after == "pcg: is a null pointer");
  CHECK(std::string{checkmat_last_error()} == "context: is a null pointer");
}

TEST_CASE("constants have names, and a missing GPU is an error") {
  CHECK(checkmat_version() == version);
  const std::vector<std::string> names{
      checkmat_status_name(CHECKMAT_STATUS_FAILED),      checkmat_status_name(CHECKMAT_STATUS_NONE),
      checkmat_outcome_name(CHECKMAT_OUTCOME_STAGNATED), checkmat_outcome_name(CHECKMAT_STATUS_CLEAN),
      checkmat_site_name(CHECKMAT_SITE_SCALAR),          checkmat_action_name(CHECKMAT_ACTION_ROLLED_BACK)};
  CHECK(names ==
        std::vector<std::string>{"failed", "unknown", "stagnated", "unknown", "scalar", "rolled_back"});

  Place place{CHECKMAT_BACKEND_CPU};
  auto options = defaults(checkmat_context_options_init);
  options.device = checkmat_cuda_device_count();
  CHECK((options.device > 0) == has_gpu());
  CHECK(checkmat_context_create(CHECKMAT_BACKEND_CUDA, &options, place.anew()) == CHECKMAT_ERROR_DEVICE);
  refused(checkmat_context_create(0, nullptr, place.anew()), "backend");
}

TEST_CASE("the caller's allocator gets everything back, in whatever order the handles go") {
  struct Ledger {
    std::map<void*, std::size_t> live;
    bool exhausted = false;
  } ledger;
  auto options = defaults(checkmat_context_options_init);
  options.allocator_data = &ledger;
  options.allocate = [](std::size_t bytes, std::size_t, void* data) -> void* {
    auto& [live, exhausted] = *static_cast<Ledger*>(data);
    return exhausted ? nullptr : live.emplace(operator new(bytes, std::align_val_t{256}), bytes).first->first;
  };
  checkmat_context* none = nullptr;
  refused(checkmat_context_create(CHECKMAT_BACKEND_CPU, &options, &none), "deallocate");
  options.deallocate = [](void* address, std::size_t bytes, void* data) {
    auto& live = static_cast<Ledger*>(data)->live;
    if (live.at(address) == bytes) live.erase(address);
    operator delete(address, std::align_val_t{256});
  };

  const auto a = model_problem("poisson2d:3");
  const checkmat_csr csr = described(a);
  std::array<int, 4> order{0, 1, 2, 3};
  do {
    Place place{CHECKMAT_BACKEND_CPU, &options};
    Sparse sparse;
    Preconditioner m;
    Solver pcg;
    ledger.exhausted = true;
    CHECK(checkmat_sparse_create(place, &csr, nullptr, sparse.anew()) == CHECKMAT_ERROR_OUT_OF_MEMORY);
    ledger.exhausted = false;
    ok(checkmat_sparse_create(place, &csr, nullptr, sparse.anew()));
    ok(checkmat_preconditioner_create(sparse, CHECKMAT_PRECONDITIONER_JACOBI, nullptr, m.anew()));
    ok(checkmat_pcg_create(sparse, m, nullptr, pcg.anew()));
    double* freed = place.put(a.values);
    place.put(a.values);
    ok(checkmat_free(place, freed));
    refused(checkmat_free(place, freed), "address");

    const std::array<std::function<void()>, 4> endings{[&] { place.anew(); }, [&] { sparse.anew(); },
                                                       [&] { m.anew(); }, [&] { pcg.anew(); }};
    for (const int next : order) {
      CHECK_FALSE(ledger.live.empty());
      endings.at(static_cast<std::size_t>(next))();
    }
    CHECK(ledger.live.empty());
  } while (std::next_permutation(order.begin(), order.end()));
}

}  // namespace checkmat::test::c
