#include "link.hpp"

#include <bit>
#include <cstring>
#include <exception>
#include <list>
#include <string>
#include <utility>

namespace checkmat::detail {
namespace {

/// Unwinds a rank that has heard an alarm. No handler of an Error may take it.
struct Alarm {};

/// The lengths of the letters. An answer has that of a record.
constexpr std::size_t alarm_words = 0;
constexpr std::size_t question_words = 1;

/// How often a rank is asked for one share.
constexpr int most_questions = 4;

constexpr int halo_tag = 0;

// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void merge_records(void* from, void* into, int* count, MPI_Datatype* /*type*/) {
  for (std::size_t at = 0; at < static_cast<std::size_t>(*count) * sizeof(Record); at += sizeof(Record)) {
    Record left;
    Record right;
    std::memcpy(&left, static_cast<std::byte*>(from) + at, sizeof(Record));
    std::memcpy(&right, static_cast<std::byte*>(into) + at, sizeof(Record));
    right.merge(left);
    std::memcpy(static_cast<std::byte*>(into) + at, &right, sizeof(Record));
  }
}

int parity_of(Size number) { return static_cast<int>(number & 1); }

}  // namespace

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): requests outlive the functions that start them
Link::Link(MPI_Comm communicator)
    : data_{communicator},
      mailbox_{communicator},
      rank_{rank_in(communicator)},
      ranks_{ranks_in(communicator)} {
  MPI_Type_contiguous(Record::words, MPI_UINT64_T, &type_);
  MPI_Type_commit(&type_);
  MPI_Op_create(merge_records, 1, &merge_);
}

Link::~Link() {
  if (mpi_has_ended()) return;
  MPI_Op_free(&merge_);
  MPI_Type_free(&type_);
}

void Link::set_neighbours(std::vector<Neighbour> neighbours) {
  neighbours_ = std::move(neighbours);
  requests_.reserve(2 * neighbours_.size() + 1);  // so that an exchange is begun whole or not at all
}

void Link::together(const std::function<void()>& work) {
  if (busy_) throw InvalidArgument{"matrix", "is in use: a callback must not call it, or a solver over it"};
  if (mpi_has_ended()) throw InvalidArgument{"matrix", "can be used only before MPI_Finalize"};
  busy_ = true;
  std::exception_ptr own;
  bool ended = false;
  try {
    work();
    begin_barrier();
    wait();
    ended = true;
  } catch (const Alarm&) {
    ended = false;
  } catch (...) {
    own = std::current_exception();
  }
  watcher_ = {};
  busy_ = false;
  if (!ended) wind_down(static_cast<bool>(own));
  mailbox_.close_round();
  if (!ended) share_failure(mailbox_.communicator(), own);
}

Share Link::reduce(const Share& share) {
  const Size number = begun_.reductions;
  const int parity = parity_of(number);
  Record& own = shares_[static_cast<std::size_t>(parity)] = Record{share, rank_, number};
  const auto words = std::bit_cast<RecordWords>(own);
  sent_ = words;
  strike(parity, sent_);
  if (sent_ != words) own.mark();
  begin_reduction(sent_, received_);
  wait();
  strike(2 + parity, received_);

  const auto result = std::bit_cast<Record>(received_);
  if (result.whole() && !result.marked() && result.number() == number) return result.share();
  const Record again = ask_again(number);
  // Damage that no rank finds in its own buffers was done on the way, and counts for each that it reached.
  if (own.marked() || !result.whole() || !again.marked()) report_damage(number, Action::replayed);
  return again.share();
}

Record Link::ask_again(Size number) {
  const std::array question{static_cast<std::uint64_t>(number)};
  const int parity = parity_of(number);
  Record all = shares_[static_cast<std::size_t>(parity)];
  std::vector<int> missing;
  for (int other = 0; other < ranks_; ++other) {
    if (other != rank_) missing.push_back(other);
  }
  for (int round = 0; round < most_questions && !missing.empty(); ++round) {
    answers_.clear();
    for (const int other : missing) mailbox_.post(other, question);
    while (answers_.size() < missing.size()) listen();
    missing.clear();
    for (Mailbox::Letter& answer : answers_) {
      strike(2 + parity, answer.words);
      if (const auto part = std::bit_cast<Record>(answer.words); part.whole() && part.number() == number) {
        all.merge(part);
      } else {
        missing.push_back(answer.from);
      }
    }
  }
  if (missing.empty() && all.whole() && all.number() == number) return all;
  report_damage(number, Action::gave_up);
  throw LostRank{rank_, "a reduction between ranks keeps arriving damaged, on rank " + std::to_string(rank_)};
}

void Link::report_damage(Size number, Action action) {
  if (!last_damaged_ || number - *last_damaged_ > 2) first_damaged_ = number;
  last_damaged_ = number;
  if (!watcher_.found) return;
  watcher_.found({.evidence = Evidence::message,
                  .site = Site::reduction,
                  .action = action,
                  .persistent = action == Action::gave_up,
                  .place = action == Action::gave_up ? -1 : first_damaged_});
}

void Link::strike(int channel, RecordWords& words) const {
  if (watcher_.strike) watcher_.strike(channel, words);
}

void Link::begin_reduction(const RecordWords& share, RecordWords& result) {
  MPI_Iallreduce(share.data(), result.data(), 1, type_, merge_, data_.get(), &requests_.emplace_back());
  ++begun_.reductions;
}

void Link::begin_barrier() {
  MPI_Ibarrier(data_.get(), &requests_.emplace_back());
  ++begun_.barriers;
}

/// Without `outgoing` it sends empty messages.
void Link::begin_exchange(const std::byte* outgoing, std::byte* incoming) {
  for (const Neighbour& neighbour : neighbours_) {
    MPI_Irecv(incoming, neighbour.received, MPI_BYTE, neighbour.rank, halo_tag, data_.get(),
              &requests_.emplace_back());
    incoming += neighbour.received;
  }
  for (const Neighbour& neighbour : neighbours_) {
    const int bytes = outgoing != nullptr ? neighbour.sent : 0;
    MPI_Isend(outgoing, bytes, MPI_BYTE, neighbour.rank, halo_tag, data_.get(), &requests_.emplace_back());
    outgoing += bytes;
  }
  ++begun_.exchanges;
}

void Link::wait() {
  while (true) {
    int done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
    if (done != 0) break;
    listen();
  }
  requests_.clear();
}

void Link::listen() {
  const auto letter = mailbox_.fetch();
  if (!letter) return;
  if (letter->length == alarm_words) throw Alarm{};  // NOLINT(bugprone-std-exception-baseclass)
  if (letter->length == question_words) {
    mailbox_.post(letter->from, std::bit_cast<RecordWords>(shares_[letter->words[0] & 1U]));
  } else {
    answers_.push_back(*letter);
  }
}

void Link::wind_down(bool raising) {
  for (int other = 0; raising && other < ranks_; ++other) {
    if (other != rank_) mailbox_.post(other, {});
  }
  std::array most{begun_.exchanges, begun_.reductions, begun_.barriers};
  MPI_Allreduce(MPI_IN_PLACE, most.data(), 3, MPI_INT64_T, MPI_MAX, mailbox_.communicator());

  // On the host, since the device may be what has failed.
  std::size_t bytes = 0;
  for (const Neighbour& neighbour : neighbours_) bytes += static_cast<std::size_t>(neighbour.received);
  std::list<std::vector<std::byte>> halos;
  std::list<RecordWords> results;
  const RecordWords nothing{};
  while (begun_.exchanges < most[0]) begin_exchange(nullptr, halos.emplace_back(bytes).data());
  while (begun_.reductions < most[1]) begin_reduction(nothing, results.emplace_back());
  while (begun_.barriers < most[2]) begin_barrier();
  MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  requests_.clear();
  mailbox_.drain();
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace checkmat::detail
