// What is kept of each job in a folder once it has been judged, and the hosts that several of them blame.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"

namespace collsight::jobs {

struct IterationFigures {
  std::size_t count = 0;
  Nanos median{};
  Nanos newest{};
  std::optional<Nanos> balanced;
  std::optional<Breakdown> breakdown;
};

struct RankWait {
  int rank = 0;
  std::string host;
  Nanos kept_waiting{};
};

/// The part of a diagnosis that the list and the metrics show.
struct Figures {
  Verdict verdict = Verdict::undecided;
  std::vector<Finding> findings;
  bool running = false;
  std::vector<std::string> hosts;
  int ranks = 0;
  std::size_t missing_ranks = 0;
  std::size_t collectives = 0;
  std::uint64_t dropped = 0;
  std::optional<std::int64_t> began_unix_ns;
  Nanos duration{};
  std::optional<IterationFigures> iterations;
  std::optional<Budget> budget;
  std::vector<RankWait> waits;

  /// To all the findings. It is unknown if none has a cost, unless the job is healthy.
  [[nodiscard]] std::optional<Nanos> lost() const;
};

Figures figures_of(const Diagnosis& diagnosis, bool running);

/// One start of a job, a run of `check`, or files that cannot be read.
struct ListedRun {
  std::string id;      ///< The scheduler's, or empty.
  std::string name;    ///< The id, or else the folder, or else a process.
  std::string folder;  ///< That holds its files.
  /// What `--run` needs to find it there. It is "" for nothing, and unknown for some in a shared folder.
  std::optional<std::string> choice;
  bool is_check = false;
  std::string
      key;  ///< The same at each look, though its name and folder can change as other jobs come and go.
  std::size_t job = 0;  ///< A number that the starts of one job share.
  int start = 1;        ///< Counts from the job's oldest.
  int starts = 1;
  std::string error;  ///< Why some or all of it cannot be read. It is then not healthy.
  Figures figures;
};

struct HostRecord {
  std::string host;
  std::size_t jobs = 0;                ///< That ran on it.
  std::vector<std::string> blamed_by;  ///< Names of jobs, the newest first.
  std::set<Cause> causes;
};

struct JobList {
  std::vector<ListedRun> runs;    ///< The newest first.
  std::vector<HostRecord> hosts;  ///< Those that any job blames, the most blamed first.

  [[nodiscard]] bool has_finding() const;
  /// The hosts that several jobs blame.
  [[nodiscard]] std::span<const HostRecord> repeat_suspects() const;
};

/// A job counts once, however often it was restarted: a fault of its own comes back with it.
std::vector<HostRecord> blamed_hosts(std::span<const ListedRun> runs);

}  // namespace collsight::jobs
