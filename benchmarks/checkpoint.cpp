#include "checkpoint.hpp"

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/checkpoint/store.hpp>

#include "gpu.hpp"

namespace checkmat::bench {
namespace {

/// 4 GiB of random words on the device, the same in pinned memory, and a folder that goes away with them.
class SavedState {
 public:
  static constexpr Size words = Size{1} << 29;
  static constexpr std::size_t bytes = 8 * words;

  SavedState(const Cuda& gpu, const std::filesystem::path& parent)
      : gpu_{gpu}, device_{allocate<std::uint64_t>(gpu, words)}, folder_{parent / "checkmat-bench-XXXXXX"} {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, bytes));
    pinned_.reset(static_cast<std::uint64_t*>(memory));
#pragma omp parallel for
    for (Size i = 0; i < words; ++i) host()[i] = word(i);
    copy(device_.data(), host());
    gpu.synchronize();
    verify(mkdtemp(folder_.data()) != nullptr, "the benchmark", "cannot make a folder in " + parent.string());
  }

  SavedState(const SavedState&) = delete;
  SavedState& operator=(const SavedState&) = delete;
  ~SavedState() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::uint64_t* host() const { return pinned_.get(); }

  void copy(void* to, const void* from) const {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu_.stream()));
  }
  void copy_to(void* to) const { copy(to, device_.data()); }

  [[nodiscard]] CheckpointStore<Cuda> open(std::optional<Size> max_device_bytes) {
    CheckpointStore store{gpu_, folder_, {.keep = 1, .max_device_bytes = max_device_bytes}};
    store.add("state", device_);
    return store;
  }

  /// Returns the milliseconds of a restore.
  double verify_saved(CheckpointStore<Cuda>& store) {
    check(cudaMemsetAsync(device_.data(), 0, bytes, gpu_.stream()));
    const Stopwatch watch;
    verify(store.restore().restored, "checkmat", "there is no checkpoint");
    const double ms = watch.ms();
    copy_to(host());
    gpu_.synchronize();
    Size wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
    for (Size i = 0; i < words; ++i) wrong += host()[i] == word(i) ? 0 : 1;
    verify(wrong == 0, "checkmat", "the restored state differs");
    return ms;
  }

  /// From host memory into a new file, which is removed outside the time.
  [[nodiscard]] double plain_write_ms() const {
    const std::string path = folder_ + "/plain";
    const Stopwatch watch;
    const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    std::size_t done = 0;
    for (ssize_t count = 1; count > 0 && done < bytes;
         done += count > 0 ? static_cast<std::size_t>(count) : 0)
      count = write(file, reinterpret_cast<const std::byte*>(host()) + done, bytes - done);
    const bool written = file >= 0 && done == bytes && fsync(file) == 0;
    close(file);
    const double ms = watch.ms();
    verify(written, "write-fsync", "cannot write " + path);
    std::filesystem::remove(path);
    return ms;
  }

 private:
  static std::uint64_t word(Size i) { return detail::scramble(static_cast<std::uint64_t>(i)); }

  Cuda gpu_;
  Buffer<std::uint64_t, Device> device_;
  Owned<std::uint64_t*, cudaFreeHost> pinned_;
  std::string folder_;
};

/// The stall does not depend on the disk, so these saves go to memory where they can.
Result stall_case(benchmark::State& state, const Cuda& gpu, bool spare) {
  SavedState saved{gpu, std::filesystem::exists("/dev/shm") ? "/dev/shm" : "."};
  auto store = saved.open(spare ? std::nullopt : std::optional<Size>{0});
  auto twin = allocate<std::uint64_t>(gpu, spare ? SavedState::words : 0);
  const auto save = [&] {
    const double ms = device_ms(gpu.stream(), [&] { store.save_async(0); });
    verify(store.wait().saved, "checkmat", "the save was not made");
    return ms;
  };
  const auto copy = [&] {
    return device_ms(gpu.stream(), [&] { saved.copy_to(spare ? twin.data() : saved.host()); });
  };
  const double first_ms = save();
  static_cast<void>(copy());
  const std::vector<Timing> timings = race(
      state, {plain_entrant("checkmat", save), plain_entrant(spare ? "device-copy" : "pinned-copy", copy)});
  saved.verify_saved(store);
  return {.ours = timings[0],
          .peers = {timings[1]},
          .figures = {{"times_copy", timings[0].ms / timings[1].ms}, {"first_ms", first_ms}}};
}

Result blocking_case(benchmark::State& state, const Cuda& gpu) {
  SavedState saved{gpu, "."};
  auto store = saved.open({});
  const auto save = [&] {
    const Stopwatch watch;
    verify(store.save(0).saved, "checkmat", "the save was not made");
    return watch.ms();
  };
  const std::vector<Timing> timings =
      race(state, {plain_entrant("checkmat", save),
                   plain_entrant("write-fsync", [&] { return saved.plain_write_ms(); })});
  return {.ours = timings[0], .peers = {timings[1]}, .figures = {{"restore_ms", saved.verify_saved(store)}}};
}

}  // namespace

std::vector<ContextBenchmark> checkpoint_benchmarks() {
  const auto stall = [](bool spare) {
    return [spare](benchmark::State& state, const Cuda& gpu) { return stall_case(state, gpu, spare); };
  };
  return {{"checkpoint/async/spare-memory", "The stall of an asynchronous save of 4 GiB, on the device", 3,
           stall(true)},
          {"checkpoint/async/no-spare-memory", "The same through pinned memory", 3, stall(false)},
          {"checkpoint/blocking", "A blocking save of 4 GiB", 3, blocking_case}};
}

}  // namespace checkmat::bench
