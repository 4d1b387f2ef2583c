// All that is said of a run: every command that gives a verdict shows this one value.
#pragma once

#include "analysis/diagnose/hosts/hosts.hpp"
#include "analysis/diagnose/slow/saving.hpp"
#include "analysis/diagnose/speed/slow_pairs.hpp"
#include "analysis/diagnose/speed/speed.hpp"
#include "analysis/iterations/iterations.hpp"
#include "analysis/matching/budget.hpp"
#include "analysis/matching/links.hpp"
#include "import/run.hpp"

namespace collsight {

struct CommunicatorSummary {
  std::uint64_t id = 0;
  std::string name;
  int size = 0;
  std::vector<int> members;  ///< Job-wide, of those that were recorded.
  Role role = Role::unknown;
  std::optional<int> stage;  ///< From 0, if it lies within one of several.
  std::size_t ops = 0;
  std::size_t messages = 0;
  Budget budget;
};

struct RankSummary {
  int rank = 0;
  std::string host;
  std::string gpu;
  int stage = 0;
  std::optional<Nanos> work;  ///< In an iteration.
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

struct ProfiledCalls {
  std::size_t calls = 0;
  Nanos time{};
  std::optional<Bytes> largest;
};

/// The ranks whose dumps end in the same call, or in none.
struct Standing {
  std::optional<CallPlace> call;
  std::vector<int> ranks;
};

/// What a run's files say beside the verdict.
struct Contents {
  std::map<std::string, std::size_t> formats;  ///< Files of each.
  std::size_t files = 0;
  std::size_t profiled_ranks = 0;
  std::size_t dumps = 0;
  std::optional<std::size_t> series;
  std::size_t benchmark_runs = 0;
  std::map<Collective, ProfiledCalls> calls;  ///< In a profile.
  std::vector<Standing> standings;            ///< The largest first.
  std::map<std::string, std::string> setup;   ///< Of the measurements.
  DebugLog log;
};

/// Which parts of a long run were judged, and by what.
struct Coverage {
  TimeSpans in_detail;
  TimeSpans by_summary;
  TimeSpans unseen;
  std::size_t windows = 0;
  std::optional<TimeSpan> shown;  ///< The window with the worst finding, or else the last.
};

struct Diagnosis : Assessment {
  Verdict verdict = Verdict::undecided;
  bool imported = false;  ///< It rests on neither a recording nor a run of `check`.
  std::vector<ImportNote> import_notes;
  Contents contents;

  std::optional<Level> level;
  int ranks = 0;
  std::vector<int> missing_ranks;
  std::size_t ops = 0;       ///< Collectives matched across ranks.
  std::size_t messages = 0;  ///< Sends matched with their receives, outside all-to-alls.
  std::uint64_t dropped = 0;
  Nanos duration{};                ///< Of the run.
  Nanos steady_time{};             ///< Of the run after warm-up, which costs are a share of.
  Nanos last_call = Nanos::min();  ///< Of those that are counted.
  std::int64_t began_unix_ns = 0;
  std::optional<Coverage> coverage;  ///< Empty if all of the run was read at once.
  std::vector<HostClock> clocks;

  std::optional<Iterations> iterations;
  int stages = 1;
  std::vector<Saving> savings;

  std::optional<Budget> budget;  ///< Empty where nothing was timed.
  std::vector<CommunicatorSummary> communicators;
  std::vector<CollectiveSummary> costliest;  ///< The few with the largest budgets.
  std::vector<RankSummary> by_rank;
  std::vector<Wait> waits;  ///< The longest first; large jobs keep only the top few thousand.
  std::vector<LinkSummary> links;

  std::vector<ExpectedSpeed> speeds;
  std::optional<HostSurvey> hosts;
  std::optional<PairVerdict> pairs;  ///< None without a finished pairwise pass.
  bool speed_judged = false;         ///< Whether a whole sweep was held against thresholds or its hardware.

  /// The wall clock at a time of the run, if that is known.
  [[nodiscard]] std::optional<std::int64_t> unix_ns(Nanos time) const {
    return began_unix_ns > 0 ? std::optional(began_unix_ns + time.count()) : std::nullopt;
  }
};

struct DiagnosisOptions {
  /// Times of the same collectives under other algorithms, for `poor_algorithm`.
  const Measurements* table = nullptr;
  /// How long a job must stand still in a collective before that is a hang. hang.hpp gives the default.
  std::optional<Nanos> hang_after;
};

Diagnosis diagnose(const Run& run, const DiagnosisOptions& options = {});

/// Of a run of which there is only a recording.
Diagnosis diagnose(const Trace& recording, const DiagnosisOptions& options = {});

}  // namespace collsight
