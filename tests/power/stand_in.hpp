#pragma once

#include <filesystem>
#include <functional>
#include <new>
#include <string>

#include <dlfcn.h>
#include <sys/mman.h>

#include <checkmat/power/nvml.hpp>

#include "stand_in/board.hpp"
#include "support/scratch.hpp"
#include "support/test.hpp"

namespace checkmat::test {

/// Three fresh GPUs behind the stand-in library. No test gives any other library to NvmlLimits.
class StandIn {
 public:
  StandIn() {
    void* const memory =
        mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    board_ = new (memory) Board;
    journal().copy(board_->journal.data(), board_->journal.size() - 1);
    static void* const handle = dlopen(library().c_str(), RTLD_NOW | RTLD_LOCAL);
    REQUIRE(handle != nullptr);
    void* const attach = dlsym(handle, "stand_in_attach");
    REQUIRE(attach != nullptr);
    reinterpret_cast<void (*)(Board*)>(attach)(board_);
  }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() { munmap(board_, sizeof(Board)); }

  [[nodiscard]] static std::filesystem::path library() {
    return std::filesystem::read_symlink("/proc/self/exe").replace_filename("libtest_stand_in_nvml.so");
  }
  [[nodiscard]] static Nvml nvml() { return Nvml{library()}; }
  [[nodiscard]] static std::string uuid(std::size_t gpu) { return "GPU-stand-in-" + std::to_string(gpu); }

  [[nodiscard]] Board& board() const { return *board_; }
  [[nodiscard]] Board::Gpu& gpu(std::size_t index) const { return board_->gpus.at(index); }
  [[nodiscard]] unsigned limit_mw(std::size_t index) const { return gpu(index).limit_mw; }
  [[nodiscard]] std::string journal() const { return scratch_.path("limits"); }
  [[nodiscard]] const Scratch& scratch() const { return scratch_; }

 private:
  Scratch scratch_;
  Board* board_ = nullptr;
};

inline void check_nvml_failure(const std::function<void()>& call, NvmlError::Cause failure,
                               const std::string& cause) {
  try {
    call();
    FAIL("nothing was thrown");
  } catch (const NvmlError& error) {
    CHECK(error.cause() == failure);
    CHECK_THAT(error.what(), Catch::Matchers::ContainsSubstring(cause));
  }
}

}  // namespace checkmat::test
