// One rank's ops of all its communicators, in the order in which it enqueued them.
#pragma once

#include <map>
#include <vector>

#include "analysis/matching/matches.hpp"

namespace collsight {

/// An op, or with no `op` a hole in the recording.
struct RankOp {
  Nanos queued{};
  const Op* op = nullptr;
  const Communicator* comm = nullptr;
  Nanos end = kUnknownTime;         ///< Of its kernel.
  Nanos open_until = kUnknownTime;  ///< It cannot have ended before its peers had called.
  Nanos call_lag{};                 ///< How long after all its peers it was called.
  bool judged = false;              ///< Its times and its peers' show who waited for whom.
};

/// A graph replay has no call.
inline Nanos call_time(const Op& op) { return known(op.called) ? op.called : op.enqueued; }

class RankOps {
 public:
  RankOps(const Trace& trace, const Matches& matches);

  /// `rank` is an index into the trace's.
  [[nodiscard]] std::vector<RankOp> of(std::size_t rank) const;
  /// True only if all its ops are judged.
  [[nodiscard]] bool is_plain(std::size_t rank) const;

 private:
  struct LastCalls {
    Nanos last = kUnknownTime;
    Nanos second = kUnknownTime;  ///< Unknown unless every rank's call is.
  };
  struct Rounds {
    std::span<const Match> matches;
    std::vector<LastCalls> calls;  ///< Beside `matches`. Empty if all are timed.
  };
  struct Place {
    std::size_t comm = 0;
    std::size_t member = 0;
  };

  static LastCalls last_calls_of(const Match& match);
  void add_collectives(Place place, std::vector<RankOp>& ops) const;
  void add_messages(Place place, std::vector<RankOp>& ops) const;

  const Trace& trace_;
  std::vector<Rounds> rounds_;                                      ///< By communicator.
  std::vector<std::vector<Place>> places_;                          ///< By rank.
  std::map<const Member*, std::vector<const MessagePair*>> pairs_;  ///< Beside its messages.
};

}  // namespace collsight
