// One thing that is wrong, with who did it, what it cost and how we know. output/text has its words.
#pragma once

#include <variant>

#include "model/cause.hpp"
#include "model/details/expected.hpp"
#include "model/details/gates.hpp"
#include "model/details/history.hpp"
#include "model/details/hosts.hpp"
#include "model/details/pairs.hpp"
#include "model/details/setup.hpp"
#include "model/details/slow.hpp"
#include "model/details/speed.hpp"
#include "model/details/stack.hpp"
#include "model/details/stopped.hpp"
#include "model/note.hpp"

namespace collsight {

/// A finding that is known only from the words in a run folder's verdict.json.
struct StoredWords {
  std::string summary;
  std::vector<std::string> evidence;
  std::string advice;
};

using Detail = std::variant<StoredWords, LateRank, UnevenStages, UnevenWork, SlowerIterations, SlowLink,
                            SlowPorts, StarvedProxy, PoorAlgorithm, Hang, Standstill, CallMismatch,
                            MessageMismatch, RankFailure, BenchmarkFailure, LoggedFailure, RasSuspect,
                            SilentBenchmark, SocketFallback, DifferingSettings, WrongResults, WrongTotals,
                            OddSizes, SlowPairs, LowBandwidth, BelowBaseline, ExpectedSpeed, NoGpuDirect,
                            BuiltWithoutMpi, BadHost, OddRuns, ClusterSlowdown, SlowerPace, DifferingCalls>;

struct Finding {
  Cause cause{};
  std::vector<int> ranks;  ///< Those that it accuses, job-wide and rising. For a link, one end.
  std::optional<int> peer;
  std::string host;  ///< Empty if unknown, as is `gpu`.
  std::string gpu;
  std::optional<std::uint64_t> comm;
  std::optional<Nanos> since;  ///< From the start of the run.
  std::optional<Nanos> lost;
  std::vector<std::string> suspect_hosts;  ///< Those that a rerun could avoid the fault by avoiding.
  Detail detail;
  std::vector<Finding> related;  ///< What the same fault brought on, or how other evidence shows it.
  std::string check;             ///< The run folder that has it, where the paths hold more than that run.
  std::optional<StackEvidence> stack;  ///< What the accused was doing.
  std::optional<Sighting> sighting;

  /// The one that it accuses, if it is only one.
  [[nodiscard]] std::optional<int> rank() const {
    return ranks.size() == 1 ? std::optional(ranks.front()) : std::nullopt;
  }
};

/// Whether the accused keeps the others waiting by what looks like a checkpoint, and is otherwise well.
bool is_saving(const Finding& finding);

enum class Verdict : std::uint8_t { healthy, findings, undecided };
std::string_view name(Verdict verdict);

/// What the analyses of one run add to.
struct Assessment {
  std::vector<Finding> findings;  ///< Worst first.
  std::vector<Note> notes;

  /// Of two findings with the same cause, ranks and peer, the lesser becomes related to the worse.
  void add(Finding finding);
  void add(std::vector<Finding> several);
  void note(Note note) { notes.push_back(std::move(note)); }
};

}  // namespace collsight
