#pragma once

// Groups on the dense products' problems, which are judged by their long double reference.

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "distributed/group/port.hpp"
#include "gemm/fixture/judge.hpp"
#include "support/fixtures.hpp"
#include "support/test.hpp"

namespace checkmat::test::group {

inline constexpr std::array schedules{GroupSchedule::fixed, GroupSchedule::stealing};
inline constexpr Size least_memory = Size{2} << 20;

/// A GPU's has a stream of its own, which lasts as long as the program.
template <Backend B>
[[nodiscard]] B new_context();

template <>
Cpu new_context<Cpu>();
#ifdef CHECKMAT_WITH_CUDA
template <>
Cuda new_context<Cuda>();
#endif

/// Two contexts of a back end, on one GPU if it is Cuda, and the CPU. Their shares are equal.
template <Backend B>
struct Trio {
  B first = new_context<B>();
  B second = new_context<B>();
  Cpu cpu;

  [[nodiscard]] DeviceGroup group(const GroupOptions& options,
                                  const GroupMemberOptions& each = {.share = 1}) const {
    DeviceGroup made{options};
    made.add(first, each);
    made.add(second, each);
    made.add(cpu, each);
    return made;
  }
};

struct Multiplied {
  GroupReport report;
  std::vector<double> c;  ///< the whole array
  bool inputs_intact = true;

  [[nodiscard]] std::vector<Size> panels() const;
  [[nodiscard]] Size all_panels() const;
};

/// It asserts nothing, so any thread may call it.
[[nodiscard]] Multiplied multiply(DeviceGroup& group, const Problem& problem);

/// Multiplies, and asserts the status, intact inputs and, unless it is `failed`, the result.
Multiplied expect(DeviceGroup& group, const Problem& problem, Status status,
                  Within within = Within::rounding);

[[nodiscard]] bool same_bits(const std::vector<double>& x, const std::vector<double>& y);

/// Small, with any layouts, padding and batching.
[[nodiscard]] Recipe draw_recipe(std::mt19937_64& random, const std::vector<Precision>& precisions);

/// Stands between a group and a context. Each transfer happens as late as it may and, on the CPU, its
/// destination is NaN until then. So memory that is used too early or reused too soon spoils the result.
class Meddler final : public detail::group::Port {
 public:
  /// Gets a transfer's number, from 0, and its bytes in staging. It may change them, or throw.
  using Hook = std::function<void(Size, std::span<std::byte>)>;

  template <Backend B>
  static std::shared_ptr<Meddler> add(DeviceGroup& group, const B& context) {
    auto port = std::make_shared<Meddler>(detail::group::make_port(detail::Access::state(context)));
    detail::Access::state(group)->add(port, {.share = 1});
    return port;
  }

  explicit Meddler(std::shared_ptr<Port> inner) : inner_{std::move(inner)} {}

  Hook before_upload;
  Hook after_download;
  std::pair<Size, detail::group::Subject> rot{-1, {}};  ///< a word of this slot is zeroed after this step
  Size steps = 0;
  Size uploads = 0;
  Size downloads = 0;
  Size busiest_steps = 0;  ///< those with both an upload and a download under way

  detail::Settings& settings() override { return inner_->settings(); }
  [[nodiscard]] bool is_gpu() const override { return true; }
  [[nodiscard]] Size default_memory_bytes() const override { return inner_->default_memory_bytes(); }
  void begin() override { inner_->begin(); }
  std::shared_ptr<detail::GemmPlan> make_plan() override { return inner_->make_plan(); }
  detail::group::Memory allocate(Size bytes) override { return inner_->allocate(bytes); }
  detail::group::Memory allocate_staging(Size bytes) override { return inner_->allocate_staging(bytes); }
  void upload(std::byte* to, detail::ByteSpan from) override;
  void download(std::byte* to, detail::ByteSpan from) override;
  void wait() override;
  detail::group::Digests digests() override;

  void take_digest(detail::group::Subject subject, detail::ByteSpan region) override {
    regions_.at(subject) = region;
    inner_->take_digest(subject, region);
  }

 private:
  struct Transfer {
    std::byte* to;
    detail::ByteSpan from;
  };

  std::shared_ptr<Port> inner_;
  std::array<detail::ByteSpan, detail::group::subjects> regions_;
  std::vector<Transfer> up_;
  std::vector<Transfer> down_;
};

}  // namespace checkmat::test::group
