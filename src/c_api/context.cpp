#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <new>
#include <string>
#include <utility>

#include <checkmat/backend/transfer.hpp>

#include "session.hpp"
#include "structs.hpp"

namespace checkmat::c_api {
namespace {

class CallersMemory final : public std::pmr::memory_resource {
 public:
  explicit CallersMemory(const checkmat_context_options& options) : options_{options} {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    void* const address = options_.allocate(bytes, alignment, options_.allocator_data);
    if (address == nullptr) throw std::bad_alloc{};
    if (reinterpret_cast<std::uintptr_t>(address) % alignment == 0) return address;
    do_deallocate(address, bytes, alignment);
    throw CallbackError{"allocate: gave an address that is not aligned to " + std::to_string(alignment)};
  }

  void do_deallocate(void* address, std::size_t bytes, std::size_t /*alignment*/) override {
    options_.deallocate(address, bytes, options_.allocator_data);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  checkmat_context_options options_;
};

checkmat_context_options context_defaults() {
  checkmat_context_options options{};
  options.device = CHECKMAT_DEFAULT;
  return options;
}

AnyContext open_context(checkmat_backend backend, const checkmat_context_options& options,
                        std::pmr::memory_resource* memory) {
  require_code("backend", backend, {"backend", CHECKMAT_BACKEND_CPU, CHECKMAT_BACKEND_CUDA});
  if (backend == CHECKMAT_BACKEND_CPU) {
    if (options.stream != nullptr) throw InvalidArgument{"stream", "is set, and the CPU has none"};
    return Cpu{{options.threads, memory}};
  }
#ifdef CHECKMAT_WITH_CUDA
  return Cuda{CudaOptions{unless_default(options.device), static_cast<CudaStream>(options.stream), memory}};
#else
  throw DeviceError{"this checkmat was built without CUDA"};
#endif
}

}  // namespace

extern "C" {

checkmat_error checkmat_context_options_init(checkmat_context_options* options, size_t size) {
  return initialise(options, size, context_defaults());
}

int32_t checkmat_cuda_device_count() {
#ifdef CHECKMAT_WITH_CUDA
  return Cuda::device_count();
#else
  return 0;
#endif
}

checkmat_error checkmat_context_create(checkmat_backend backend, const checkmat_context_options* options,
                                       checkmat_context** context) {
  return create<Session>("context", context, [&] {
    const auto given = read("options", options, context_defaults());
    std::unique_ptr<std::pmr::memory_resource> memory;
    if (given.allocate != nullptr || given.deallocate != nullptr) {
      required("allocate", given.allocate);
      required("deallocate", given.deallocate);
      memory = std::make_unique<CallersMemory>(given);
    }
    AnyContext opened = open_context(backend, given, memory.get());
    return std::make_shared<Session>(Session{std::move(memory), std::move(opened)});
  });
}

checkmat_error checkmat_context_destroy(checkmat_context* context) {
  return destroy<Session>("context", context);
}

checkmat_error checkmat_context_get_info(const checkmat_context* context, checkmat_context_info* info) {
  return answer("info", info, [&] {
    Session& session = *session_of(context);
    const Size injected =
        session.injected_earlier + (session.injector ? session.injector->faults_injected() : 0);
    return session.visit([&](const Backend auto& on) {
      return checkmat_context_info{0, on.name().c_str(), on.description().c_str(), on.uuid().c_str(),
                                   injected};
    });
  });
}

checkmat_error checkmat_context_set_checking(checkmat_context* context, int32_t on) {
  return guarded([&] { session_of(context)->visit([&](Backend auto& any) { any.set_checking(on != 0); }); });
}

checkmat_error checkmat_context_set_max_retries(checkmat_context* context, int32_t retries) {
  return guarded([&] { session_of(context)->visit([&](Backend auto& on) { on.set_max_retries(retries); }); });
}

checkmat_error checkmat_context_synchronize(checkmat_context* context) {
  return guarded([&] { session_of(context)->visit([](const Backend auto& on) { on.synchronize(); }); });
}

checkmat_error checkmat_allocate(checkmat_context* context, size_t bytes, void** address) {
  return guarded([&] {
    *required("address", address) = nullptr;
    Session& session = *session_of(context);
    if (bytes == 0) return;
    if (bytes > std::size_t{1} << 62)
      throw InvalidArgument{"bytes", std::to_string(bytes) + " is out of range"};
    session.visit([&]<Backend B>(const B& on) {
      const auto buffer = std::make_shared<Buffer<std::byte, typename B::Space>>(
          allocate<std::byte>(on, static_cast<Size>(bytes)));
      session.allocations.emplace(buffer->data(), buffer);
      *address = buffer->data();
    });
  });
}

checkmat_error checkmat_free(checkmat_context* context, void* address) {
  return guarded([&] {
    if (session_of(context)->allocations.erase(address) == 0 && address != nullptr)
      throw InvalidArgument{"address",
                            "is not from checkmat_allocate() on this context, or is freed already"};
  });
}

checkmat_error checkmat_upload(checkmat_context* context, void* to, const void* from, size_t bytes) {
  return guarded([&] {
    session_of(context)->visit([&](const Backend auto& on) {
      auto& runtime = *detail::Access::state(on);
      if (bytes == 0) return;
      runtime.require_reachable("to", required("to", to));
      runtime.upload(to, required("from", from), bytes);
    });
  });
}

checkmat_error checkmat_download(checkmat_context* context, void* to, const void* from, size_t bytes) {
  return guarded([&] {
    session_of(context)->visit([&](const Backend auto& on) {
      const auto& runtime = *detail::Access::state(on);
      if (bytes == 0) return;
      runtime.require_reachable("from", required("from", from));
      runtime.download(required("to", to), from, bytes);
    });
  });
}

}  // extern "C"
}  // namespace checkmat::c_api
