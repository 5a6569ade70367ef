#include <memory_resource>

#include <checkmat/backend/detail/cpu_runtime.hpp>

#include "distributed/group/block.hpp"
#include "distributed/group/port.hpp"

namespace checkmat::detail::group {
namespace {

/// A transfer is done when it returns.
class CpuPort final : public PortOn<CpuRuntime> {
 public:
  using PortOn::PortOn;

  [[nodiscard]] Size default_memory_bytes() const override { return Size{1} << 30; }
  void begin() override {}

  Memory allocate_staging(Size bytes) override {
    return memory_from<Host>(unowned(std::pmr::new_delete_resource()), bytes);
  }

  void upload(std::byte* to, ByteSpan from) override { copy_in_tasks(to, from); }
  void download(std::byte* to, ByteSpan from) override { copy_in_tasks(to, from); }
  void wait() override {}
  void take_digest(Subject subject, ByteSpan region) override {
    digests_.at(subject) = digest_in_tasks(region);
  }
  Digests digests() override { return digests_; }

 private:
  Digests digests_{};
};

}  // namespace

std::shared_ptr<Port> make_port(const std::shared_ptr<CpuRuntime>& runtime) {
  return std::make_shared<CpuPort>(runtime);
}

}  // namespace checkmat::detail::group
