// All that `why` says of a run.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/finding.hpp"
#include "model/measurements.hpp"
#include "trace/import_note.hpp"
#include "trace/trace.hpp"

namespace collsight {

enum class Verdict : std::uint8_t { healthy, findings, undecided };
std::string_view name(Verdict verdict);

/// Where the time in collectives went, as the mean over ranks. The parts add up to `total`. A part that the
/// recording's level cannot show is empty, and its time is in `remainder`.
struct Budget {
  Nanos total{};
  Nanos waiting{};  ///< For the last rank to arrive.
  std::optional<Nanos> launch;
  std::optional<Nanos> gpu;
  std::optional<Nanos> proxy;
  std::optional<Nanos> wire;
  Nanos remainder{};
};

/// Each part under its name in the outputs.
inline std::array<std::pair<std::string_view, std::optional<Nanos>>, 6> parts_of(const Budget& budget) {
  return {{{"waiting", budget.waiting},
           {"launch", budget.launch},
           {"gpu", budget.gpu},
           {"proxy", budget.proxy},
           {"wire", budget.wire},
           {"remainder", budget.remainder}}};
}

struct CollectiveSummary {
  std::uint64_t comm = 0;
  Collective function{};
  std::uint32_t seq = 0;
  std::optional<Bytes> size;
  Algorithm algorithm{};
  Protocol protocol{};
  int last_rank = 0;
  Nanos last_arrival{};
  Budget budget;
};

struct CommunicatorSummary {
  std::uint64_t id = 0;
  std::string name;
  int size = 0;
  std::size_t ops = 0;
  Budget budget;
};

struct RankSummary {
  int rank = 0;
  std::string host;
  std::string gpu;
  Nanos in_collectives{};
  Nanos waited{};        ///< For later ranks.
  Nanos kept_waiting{};  ///< What the others waited for it, on average.
  std::size_t last_arrivals = 0;
  std::optional<Nanos> exposed;  ///< Communication that no compute kernel overlapped.
  /// How long it arrived after the typical rank, summed in each of the run's equal slices of time.
  std::vector<Nanos> lag_by_slice;
};

/// How long one rank waited in collectives at which another arrived last.
struct Wait {
  int waiter = 0;
  int last = 0;
  Nanos time{};
};

struct LinkSummary {
  int sender = 0;
  int receiver = 0;
  Bytes bytes = 0;
  std::size_t steps = 0;
  Nanos busy{};  ///< With at least one step on the wire.
  Nanos median_step{};
};

/// A label and its value.
using Fact = std::pair<std::string, std::string>;

/// What was read, where that was no recording.
struct Origin {
  std::map<std::string, std::size_t> formats;  ///< Files of each.
  std::string judged;                          ///< "68 series".
  std::string files;                           ///< "1 file (nccl-tests)".
};

struct Diagnosis {
  Verdict verdict = Verdict::undecided;
  std::vector<Finding> findings;  ///< Worst first, one per culprit.
  std::vector<ImportNote> import_notes;
  std::vector<std::string> notes;  ///< What could not be judged, and what would allow it.

  std::optional<Origin> origin;
  std::vector<Fact>
      facts;  ///< What other tools' files say beside the verdict, such as versions and transports.

  std::optional<Level> level;
  int ranks = 0;
  std::vector<int> missing_ranks;
  std::size_t ops = 0;  ///< Collectives matched across ranks.
  std::uint64_t dropped = 0;
  Nanos duration{};  ///< Of the run.
  std::vector<HostClock> clocks;

  std::optional<Budget> budget;  ///< Empty where nothing was timed.
  std::vector<CommunicatorSummary> communicators;
  std::vector<CollectiveSummary> costliest;  ///< The few with the largest budgets.
  std::vector<RankSummary> by_rank;
  std::vector<Wait> waits;  ///< The longest first; large jobs keep only the top few thousand.
  std::vector<LinkSummary> links;
};

struct DiagnosisOptions {
  /// Times of the same collectives under other algorithms, for `poor_algorithm`.
  const Measurements* table = nullptr;
  /// How long a job must stand still in a collective before that is a hang. hang.hpp gives the default.
  std::optional<Nanos> hang_after;
  /// The trace is a profiler's: it has only what finished within a window, so it shows no hang or mismatch.
  bool imported = false;
};

Diagnosis diagnose(const Trace& trace, const DiagnosisOptions& options = {});

/// Adds a finding made outside the trace, such as wrong data, and keeps the order and the verdict true.
void add_finding(Diagnosis& diagnosis, Finding finding);

}  // namespace collsight
