#pragma once

#include <cstddef>
#include <memory_resource>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/core/detail/team.hpp>

namespace checkmat::detail {

/// The Runtime of the CPU. Work is done, not enqueued, when a call returns.
class CpuRuntime {
 public:
  using Space = Host;

  CpuRuntime(int threads, std::pmr::memory_resource* memory);

  Settings settings;

  [[nodiscard]] std::pmr::memory_resource* memory() const { return memory_; }
  static void upload(void* to, const void* from, std::size_t bytes) { copy(to, from, bytes); }
  static void download(void* to, const void* from, std::size_t bytes) { copy(to, from, bytes); }
  static void copy(void* to, const void* from, std::size_t bytes);
  static void zero(void* to, std::size_t bytes);
  static void synchronize() {}
  static void require_reachable(const char* /*argument*/, const void* /*address*/) {}

  [[nodiscard]] static int lane_bits(Format /*format*/, Size /*rows*/, Size /*entries*/) { return 0; }
  [[nodiscard]] Shape shape(Size lanes, Size entries) const;

  template <Program P>
  void launch(const P& program, Shape shape, std::byte* scratch) const;

 private:
  int threads_;
  std::pmr::memory_resource* memory_;

 public:
  Attachments attachments;  ///< last, so that they go first
};

}  // namespace checkmat::detail
