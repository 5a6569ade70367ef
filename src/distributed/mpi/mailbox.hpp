#pragma once

// The letters by which a rank that is in trouble reaches the others, wherever they wait.

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <span>

#include "communicator.hpp"
#include "record.hpp"

namespace checkmat::detail {

class Mailbox {
 public:
  /// Its length says what it is, since its words may be damaged.
  struct Letter {
    int from = 0;
    std::size_t length = 0;
    RecordWords words{};
  };

  explicit Mailbox(MPI_Comm original) : communicator_{original} {}

  /// For collectives that must not be mistaken for a solver's.
  [[nodiscard]] MPI_Comm communicator() const { return communicator_.get(); }

  /// Neither of these blocks.
  void post(int to, std::span<const std::uint64_t> words);
  [[nodiscard]] std::optional<Letter> fetch();

  /// Collective. Throws away all letters that are still on their way.
  void drain();

  /// Ends a round in which every letter has been fetched. A rank that is a round ahead is not heard early.
  void close_round();

 private:
  struct Posted {
    RecordWords words{};
    MPI_Request request = MPI_REQUEST_NULL;
  };

  Communicator communicator_;
  int round_ = 0;  ///< 0 or 1: the tag
  std::list<Posted> outgoing_;
  std::map<int, int> posted_;  ///< in this round, by rank
  int fetched_ = 0;
};

}  // namespace checkmat::detail
