#pragma once

// Peers over MPI. No call blocks inside MPI while another rank may be in trouble: each is started, and then
// polled beside the mailbox. There a rank hears two things.
//
//   A question.  Its sender got a reduction that was damaged, and asks every rank for its share again. Nobody
//                can be more than one reduction further on, so two shares are kept.
//   An alarm.    Its sender has thrown. All ranks then start whatever any has started, so that every request
//                ends, and throw too. The link is as good as new afterwards.

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "mailbox.hpp"

namespace checkmat::detail {

/// A rank that this one exchanges halos with, and the bytes of their two messages.
struct Neighbour {
  int rank = 0;
  int sent = 0;
  int received = 0;
};

class Link final : public Peers {
 public:
  explicit Link(MPI_Comm communicator);
  Link(const Link&) = delete;
  Link(Link&&) = delete;
  Link& operator=(const Link&) = delete;
  Link& operator=(Link&&) = delete;
  ~Link() override;

  /// For the collectives of a set-up, outside together().
  [[nodiscard]] MPI_Comm communicator() const { return data_.get(); }
  void set_neighbours(std::vector<Neighbour> neighbours);

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int ranks() const override { return ranks_; }
  [[nodiscard]] Size message_words() const override { return Record::words; }
  [[nodiscard]] Size exchanges() const override { return begun_.exchanges; }

  void together(const std::function<void()>& work) override;
  void watch(Watcher watcher) override { watcher_ = std::move(watcher); }
  Share reduce(const Share& share) override;
  void begin_exchange(const std::byte* outgoing, std::byte* incoming) override;
  void end_exchange() override { wait(); }

 private:
  /// What has been started on the data's communicator. All ranks start the same, in the same order.
  struct Begun {
    Size exchanges = 0;
    Size reductions = 0;
    Size barriers = 0;
  };

  void begin_reduction(const RecordWords& share, RecordWords& result);
  void begin_barrier();
  void wait();
  void listen();
  void strike(int channel, RecordWords& words) const;
  void report_damage(Size number, Action action);
  Record ask_again(Size number);
  void wind_down(bool raising);

  Communicator data_;
  Mailbox mailbox_;
  int rank_;
  int ranks_;
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
  MPI_Op merge_ = MPI_OP_NULL;
  std::vector<Neighbour> neighbours_;

  bool busy_ = false;
  Watcher watcher_;
  Begun begun_;
  std::vector<MPI_Request> requests_;
  std::array<Record, 2> shares_;  ///< by the parity of their number; marked if the copy that left was damaged
  RecordWords sent_{};
  RecordWords received_{};
  std::vector<Mailbox::Letter> answers_;
  Size first_damaged_ = 0;  ///< the latest run of damaged reductions
  std::optional<Size> last_damaged_;
};

}  // namespace checkmat::detail
