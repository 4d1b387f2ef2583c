// Every collective of a run with its ranks side by side, and every send beside its receive.
#pragma once

#include <compare>
#include <span>
#include <vector>

#include "trace/rounds.hpp"

namespace collsight {

/// Collectives of one kind should take about the same time.
struct Kind {
  std::size_t comm = 0;  ///< An index into the trace's communicators.
  Collective function{};
  Algorithm algorithm{};
  Protocol protocol{};
  int size_class = 0;  ///< Four to a doubling.

  auto operator<=>(const Kind&) const = default;
};

struct Match {
  const Communicator* comm = nullptr;
  Round ops;
  const Op* any = nullptr;  ///< One of `ops` that is there.
  Kind kind;
  std::size_t earlier_of_kind = 0;

  /// Whether every recorded rank finished it, at times that can all be true. The next four need that.
  bool timed = false;
  std::size_t last = 0;  ///< The member that arrived last.
  Nanos last_arrival{};
  Nanos end{};
  /// What it took the rank that spends least in this communicator. That rank waits for no late one, so this
  /// is the collective's own cost, with the skew that it leaves.
  Nanos own_time{};

  /// How many collectives of its kind it is one of, where only some were timed.
  int stands_for = 1;

  /// Whether no rank can leave it before all have come. One that shares a kernel with an earlier collective
  /// of its group only marks that kernel's end.
  [[nodiscard]] bool binds() const { return synchronises(any->function) && any->start != any->end; }
  /// The first of a kind makes connections and loads kernels.
  [[nodiscard]] bool steady() const { return timed && earlier_of_kind > 0; }
  /// What it took once every rank was there.
  [[nodiscard]] Nanos moving_time() const { return end - last_arrival; }
};

struct MessagePair {
  const Communicator* comm = nullptr;
  const Member* sender = nullptr;
  const Member* receiver = nullptr;
  const Op* send = nullptr;
  const Op* receive = nullptr;
  bool in_all_to_all = false;
};

class Matches {
 public:
  explicit Matches(const Trace& trace);
  Matches(const Matches&) = delete;
  Matches& operator=(const Matches&) = delete;
  ~Matches() = default;

  /// A communicator at a time, each in the order of its calls.
  [[nodiscard]] std::span<const Match> all() const { return all_; }
  /// The steady ones, by last arrival.
  [[nodiscard]] std::span<const Match* const> steady() const { return steady_; }
  /// By communicator, sender, receiver and order.
  [[nodiscard]] std::span<const MessagePair> messages() const { return messages_; }

  /// From the first steady collective or timed message to the end of the last: what shares are taken of.
  [[nodiscard]] Nanos steady_time() const { return steady_time_; }
  /// Where that begins. Unknown if there is none.
  [[nodiscard]] Nanos steady_from() const { return steady_from_; }
  /// How many collectives each timed one stands for.
  [[nodiscard]] int sample() const { return sample_; }

 private:
  void add_collectives(const Trace& trace, std::size_t index);
  void add_messages(const Communicator& comm);

  std::vector<const Op*> ops_;
  std::vector<Match> all_;
  std::vector<const Match*> steady_;
  std::vector<MessagePair> messages_;
  Nanos steady_from_ = kUnknownTime;
  Nanos steady_time_{};
  int sample_ = 1;
};

/// False if NCCL may have numbered the collectives differently on each rank, which it does where only some
/// graph replays are counted.
bool numbered_alike(const Communicator& comm);

}  // namespace collsight
