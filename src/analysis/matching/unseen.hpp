// When each rank may have been waiting without a sign of for whom: in an op with no times, in one whose peers
// have none, or in a hole of its recording. That time is neither work nor health.
#pragma once

#include <vector>

#include "analysis/matching/matches.hpp"

namespace collsight {

/// A rank's time between two meetings of one group.
struct UnseenTime {
  /// An untimed collective of the group's own communicator made its ranks leave together. Then the figures
  /// count from the last such.
  bool evened = false;
  Nanos at_most{};
  Nanos at_least{};
  /// How long after all its peers it called the first unseen collective, with its earlier ops over.
  Nanos call_lag{};
};

class Unseen {
 public:
  Unseen(const Trace& trace, const Matches& matches);

  struct Question {
    std::size_t rank = 0;  ///< An index into the trace's.
    Nanos from{};
    Nanos to{};
    const Communicator* comm = nullptr;
    const Member* partner = nullptr;  ///< The other end, if the group is a sender and a receiver.
    /// No other rank of the group is late, so it cannot have waited for one in a broadcast or a reduce.
    bool late_alone = false;
  };
  [[nodiscard]] UnseenTime between(const Question& question) const;

  /// The most that one rank may have waited after warm-up, in ops that no timed ones are a sample of.
  [[nodiscard]] Nanos unsampled() const { return unsampled_; }
  /// What that is a part of.
  [[nodiscard]] Nanos run_time() const { return run_time_; }

  enum class Sight : std::uint8_t {
    judged,  ///< It is timed, and so are its peers' ops.
    timed,
    none,
  };
  struct Stretch {
    Nanos from{};
    Nanos to{};
    Nanos reach{};  ///< The latest `to` of this one and all before it.
    Nanos call_lag{};
    const Communicator* comm = nullptr;  ///< Null for a hole, and for a kernel with no op.
    int peer = -1;                       ///< Of a message.
    Collective function = Collective::unknown;
    Sight sight = Sight::none;
  };

 private:
  std::vector<std::vector<Stretch>> stretches_;  ///< Each rank's, by `from`.
  Nanos unsampled_{};
  Nanos run_time_{};
};

}  // namespace collsight
