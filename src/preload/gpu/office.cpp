#include "preload/gpu/office.hpp"

#include <algorithm>
#include <new>
#include <string>

#include <cuda.h>
#include <dlfcn.h>

#include "preload/gpu/count_launch.hpp"
#include "preload/gpu/own_cublas.hpp"

namespace checkmat::detail::preload {
namespace {

constexpr std::size_t most_desks = 256;

/// Unlike its address, this is never used again. The runtime has no call for it.
unsigned long long current_context_id() {
  static const auto get_id = [] {
    void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return reinterpret_cast<decltype(&cuCtxGetId)>(driver != nullptr ? dlsym(driver, "cuCtxGetId") : nullptr);
  }();
  unsigned long long id = 0;
  if (get_id == nullptr || get_id(nullptr, &id) != CUDA_SUCCESS)
    throw DeviceError{"the driver does not name the current CUDA context"};
  return id;
}

}  // namespace

Office& Office::current() {
  static thread_local Office* latest = nullptr;
  const unsigned long long context = current_context_id();
  if (latest != nullptr && latest->context_ == context) return *latest;

  // Never destroyed: nothing tells when a context has gone, and with it all that its office holds.
  static auto& offices = *new std::vector<Office*>;
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  const auto known = std::ranges::find(offices, context, &Office::context_);
  latest = known != offices.end() ? *known : offices.emplace_back(new Office{context});
  return *latest;
}

Office::Office(unsigned long long context) : context_{context} {
  int device = 0;
  check(cudaGetDevice(&device), "to find a GPU");
  check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, device),
        "to read the GPU's properties");
  check(cudaDeviceGetAttribute(&generation_, cudaDevAttrComputeCapabilityMajor, device),
        "to read the GPU's properties");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "to create a stream");
  quiet_.reset(stream);
}

std::unique_lock<std::mutex> Office::take_turn(cudaStream_t stream) {
  if (stream == cudaStreamPerThread) return {};
  std::unique_lock lock{turns_mutex_};
  std::mutex& turn = turns_[stream == cudaStreamLegacy ? nullptr : stream];
  lock.unlock();
  return std::unique_lock{turn};
}

std::unique_ptr<Desk, Office::Release> Office::reserve(cudaStream_t stream, const Capture& capture,
                                                       const void* caller) {
  const std::scoped_lock lock{mutex_};
  auto desk =
      std::ranges::find_if(desks_, [&](auto& d) { return !d->is_claimed() && d->serves(stream, capture); });
  if (desk == desks_.end())
    desk = std::ranges::find_if(desks_, [&](auto& d) { return !d->is_claimed() && d->is_free_for(capture); });
  if (desk == desks_.end()) {
    if (desks_.size() == most_desks)
      throw Error{"more than " + std::to_string(most_desks) + " streams and graphs have products to check"};
    borrow_cublas(caller);
    if (!cublas_) cublas_ = std::make_unique<CommonHandle>();
    std::pmr::memory_resource* const zeros = this;
    desk = desks_.insert(desks_.end(),
                         std::make_unique<Desk>(quiet_.get(), zeros, *cublas_, static_cast<bool>(capture)));
  }
  (*desk)->claim(stream, capture);
  return std::unique_ptr<Desk, Release>{desk->get()};
}

void Office::count_each_launch(cudaStream_t stream, Fate fate, double flops) {
  const std::scoped_lock lock{mutex_};
  if (unchecked_launches_ == nullptr) unchecked_launches_ = open_account("", true).unchecked_on_device;
  launch_count(unchecked_launches_ + static_cast<std::size_t>(fate), flops, stream);
}

void* Office::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  void* address = nullptr;
  if (cudaMalloc(&address, bytes) != cudaSuccess) {
    cudaGetLastError();
    throw std::bad_alloc{};
  }
  check(cudaMemsetAsync(address, 0, bytes, quiet_.get()), "to clear memory");
  check(cudaStreamSynchronize(quiet_.get()), "to clear memory");
  return address;
}

void Office::do_deallocate(void* address, std::size_t /*bytes*/, std::size_t /*alignment*/) {
  cudaFree(address);
}

}  // namespace checkmat::detail::preload
