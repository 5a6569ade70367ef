#pragma once

// A checked halo exchange: its lists, its buffers and its two halves.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <checkmat/backend/detail/crew.hpp>

#include "distributed/spread/programs.hpp"

namespace checkmat::detail {

/// The injector's stages around a rank's block, whose own is 0.
struct SpreadStage {
  static constexpr int sending = -1;
  static constexpr int receiving = -2;
  static constexpr int boundary = -3;
  static constexpr int adding = -4;
  static constexpr int scaling = -5;
  static constexpr int first_channel = -6;  ///< those of the reductions run down from here
};

[[nodiscard]] inline Strikes at_stage(Strikes strikes, int stage) {
  strikes.stage = stage;
  return strikes;
}

inline constexpr Finding bad_halo{.evidence = Evidence::message, .site = Site::halo};
inline constexpr Finding bad_list{.evidence = Evidence::matrix_digest, .site = Site::matrix_index};

/// A short list in the back end's memory, which is repaired from a copy on the host.
template <Backend B>
class KeptList {
 public:
  KeptList(const B& context, std::vector<Index> list) : own_{std::move(list)}, list_{upload(context, own_)} {
    for (std::size_t k = 0; k < own_.size(); ++k) digest_ += list_digest(static_cast<Size>(k), own_[k]);
  }

  [[nodiscard]] const Index* data() const { return list_.data(); }
  [[nodiscard]] Index size() const { return static_cast<Index>(own_.size()); }
  [[nodiscard]] Digest digest() const { return digest_; }

  [[nodiscard]] Target target() const {
    Target target = memory_target(Site::matrix_index, data(), size());
    target.weight = static_cast<double>(list_.size_bytes());
    return target;
  }

  [[nodiscard]] bool whole(const B& context) const { return download(context, list_) == own_; }

  /// The finding is empty if nothing was damaged.
  Finding scrub(const B& context) {
    if (whole(context)) return {};
    checkmat::copy(context, own_, list_);
    return {.evidence = Evidence::stored_data, .site = Site::matrix_index, .action = Action::restored};
  }

 private:
  std::vector<Index> own_;
  Buffer<Index, typename B::Space> list_;
  Digest digest_ = 0;
};

/// So many bytes, which both the back end's kernels and the peers can reach.
using MessageMemory = std::function<std::shared_ptr<void>(std::size_t bytes)>;

template <Backend B, Real T>
class Halo {
 public:
  Halo(const B& context, const HaloPattern& pattern, Index rows, const MessageMemory& memory)
      : rows_{rows},
        sent_rows_{context, pattern.sent_rows},
        sent_starts_{context, pattern.sent_starts},
        ghost_starts_{context, pattern.ghost_starts},
        ghosts_{allocate<T>(context, pattern.ghost_starts.back())},
        crew_{vector_crew(context, std::max<Size>(sent_rows_.size(), ghosts_.size()))},
        outgoing_{memory(sizeof(T) * static_cast<std::size_t>(length(sent_rows_.size())))},
        incoming_{memory(sizeof(T) * static_cast<std::size_t>(length(ghosts_.size())))} {}

  [[nodiscard]] const T* ghosts() const { return ghosts_.data(); }
  [[nodiscard]] Crew<B>& crew() { return crew_; }

  [[nodiscard]] std::size_t workspace_bytes() const {
    return sizeof(T) * static_cast<std::size_t>(length(sent_rows_.size()) + length(ghosts_.size())) +
           ghosts_.size_bytes();
  }

  /// The messages are on their way when this returns, fault or not.
  Finding begin(Peers& peers, const T* x, const Strikes& strikes) {
    salt_ = scramble(static_cast<Digest>(peers.exchanges()) + 1);
    HaloSums packed;
    if (neighbours() > 0) {
      packed = crew_.run(
          PackHalo<T>{sent(), sent_rows_.data(), x, rows_, at_stage(strikes, SpreadStage::sending)});
    }
    peers.begin_exchange(static_cast<std::byte*>(outgoing_.get()), static_cast<std::byte*>(incoming_.get()));
    return packed.list == sent_rows_.digest() ? Finding{} : bad_list;
  }

  /// After Peers::end_exchange(). The digest is that of the ghosts.
  Applied unpack(const Strikes& strikes) {
    if (neighbours() == 0) return {};
    const HaloMessages<T> received{static_cast<T*>(incoming_.get()), ghost_starts_.data(), neighbours(),
                                   static_cast<Index>(ghosts_.size()), salt_};
    const HaloSums sums =
        crew_.run(UnpackHalo<T>{received, ghosts_.data(), at_stage(strikes, SpreadStage::receiving)});
    return {sums.wrong == 0 ? Finding{} : bad_halo, sums.written};
  }

  /// Whether the latest messages lie where the neighbours take them from, and still match their trailers.
  [[nodiscard]] bool left_whole() {
    return sent_starts_.whole(crew_.context()) && crew_.run(UnpackHalo<T>{sent()}).wrong == 0;
  }

  void scrub(std::vector<Finding>& damage) {
    for (KeptList<B>* list : {&sent_rows_, &sent_starts_, &ghost_starts_})
      damage.push_back(list->scrub(crew_.context()));
  }

  void offer(std::vector<Target>& targets) const {
    if (neighbours() == 0) return;
    for (const auto& [stage, elements] : {std::pair{SpreadStage::sending, Size{sent_rows_.size()}},
                                          std::pair{SpreadStage::receiving, ghosts_.size()}})
      targets.push_back(
          {.site = Site::halo, .hook = Hook::output, .length = length(elements), .stage = stage});
    for (const KeptList<B>* list : {&sent_rows_, &sent_starts_, &ghost_starts_})
      targets.push_back(list->target());
  }

 private:
  [[nodiscard]] Index neighbours() const { return sent_starts_.size() - 1; }
  [[nodiscard]] Size length(Size elements) const { return elements + Size{halo_trailer} * neighbours(); }

  [[nodiscard]] HaloMessages<T> sent() const {
    return {static_cast<T*>(outgoing_.get()), sent_starts_.data(), neighbours(), sent_rows_.size(), salt_};
  }

  Index rows_;
  KeptList<B> sent_rows_;
  KeptList<B> sent_starts_;
  KeptList<B> ghost_starts_;
  Buffer<T, typename B::Space> ghosts_;
  Crew<B> crew_;
  std::shared_ptr<void> outgoing_;
  std::shared_ptr<void> incoming_;
  Digest salt_ = 0;
};

}  // namespace checkmat::detail
