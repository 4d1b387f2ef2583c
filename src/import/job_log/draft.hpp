// One start of a job, as the lines of one file tell it so far.
#pragma once

#include "base/text.hpp"
#include "import/job_log/recent_output.hpp"
#include "import/streams/log_line.hpp"
#include "import/streams/pattern_set.hpp"
#include "trace/job_log.hpp"

namespace collsight::imports {

/// A line that a pattern fits.
struct FittedLine {
  LogEvent event;         ///< Its text is the line's from the pattern on, or without its prefixes.
  std::string_view all;   ///< The whole line.
  std::string_view rest;  ///< From where the rule's pattern begins.
  std::string_view text;  ///< Without prefixes.
  const KnownError* known = nullptr;
  PatternMatch captured;  ///< By the known error's pattern.

  [[nodiscard]] std::string_view before() const { return all.substr(0, all.size() - rest.size()); }
};

/// A `JobLog` with what is needed to join it to those of other files, and to tell who spoke.
struct LogPart {
  JobLog log;
  std::set<std::string> files;
  std::map<std::string, std::optional<int>> rank_of_tag;  ///< Empty for a tag that several ranks have.
  std::set<std::pair<std::string, int>> launched;         ///< The processes that torchrun names.
  std::size_t begun = 0;      ///< The processes or agents that a launcher says it started.
  std::size_t successes = 0;  ///< Those that it says ended well.
  bool goes_on = false;       ///< After its last sign of a good ending.
  std::size_t launchers = 0;  ///< How many torchruns failed or were stopped.
  std::size_t starts = 1;     ///< In its files.
};

/// Each list holds at most this many, and the rest are counted. Errors have so many of each weight.
constexpr std::size_t kMostLogEvents = 16'384;

class LogDraft {
 public:
  LogPart part;
  bool others_are_stopped = false;  ///< The launcher is ending the job.

  void see_rank(int rank, std::string_view tag);
  /// Ordinary output shows that the job is running.
  void see_output(std::uint64_t lines = 1) { output_ += lines; }
  void see_output_line(std::string_view text);
  /// Nothing shows that this exception ended a process. The job may have caught it, or print it as data.
  /// After that of a snippet, one line of its usual output shows as much.
  void see_unmarked(const LoggedError& exception, bool is_of_a_snippet);
  /// A line of `dmesg` without `-T` begins with the time since the host started.
  void see_uptime(std::string_view line);
  /// A time-out or an exit. What follows is no sign that the job got over earlier errors.
  void see_ending();
  /// A communicator was destroyed, or a process ended well.
  void see_good_sign() { output_at_good_sign_ = output_; }
  /// The process made a communicator, so its doubtful errors so far did not stop it.
  void see_recovery(const Speaker& process);

  /// Of the line's known error, or else of an unknown one with that weight. Null if it is not kept.
  LoggedError* add_error(const FittedLine& line, ErrorWeight if_unknown);
  void add_exit(LoggedExit exit);
  /// Null if there is no room.
  WatchdogReport* add_report(WatchdogReport report);

  /// The last report of that process, or null.
  WatchdogReport* last_report_of(const Speaker& by, int group_rank);
  /// The report that a line quotes again, or null.
  WatchdogReport* same_report(const WatchdogReport& again);
  [[nodiscard]] bool has_ended() const { return output_at_ending_.has_value(); }
  /// Whether a launcher has seen an exit, and the job has run again since.
  [[nodiscard]] bool runs_again() const;

  LogPart take();

 private:
  struct Repeats {
    std::size_t error = 0;
    std::uint64_t output = 0;                    ///< At the last.
    std::optional<std::chrono::seconds> uptime;  ///< Likewise.
  };
  using ReportKey = std::tuple<int, std::optional<std::int64_t>, std::optional<Nanos>>;

  [[nodiscard]] std::uint64_t long_output() const;

  std::uint64_t output_ = 0;
  std::optional<std::uint64_t> output_at_ending_;
  std::optional<std::uint64_t> output_at_exit_;
  std::optional<std::uint64_t> output_at_good_sign_;
  std::map<std::pair<Speaker, std::string>, Repeats> repeats_;
  std::map<ErrorWeight, std::size_t> errors_of_weight_;
  std::map<std::pair<std::optional<int>, int>, std::size_t> last_reports_;
  std::multimap<ReportKey, std::size_t> reports_;
  RecentOutput recent_;
  std::map<std::size_t, std::uint64_t> unmarked_;  ///< Such errors, and the output at the last of each.
  std::uint64_t output_at_resuming_ = 0;
  std::optional<std::chrono::seconds> uptime_;
  std::vector<bool> seen_;  ///< By rank.
};

/// The whole number that follows the first `mark`, after any blanks.
template <class Number = std::int64_t>
std::optional<Number> number_after(std::string_view text, std::string_view mark) {
  const std::string_view rest = trimmed(text_after(text, mark).value_or(""));
  return to_number<Number>(
      rest.substr(0, rest.find_first_not_of("0123456789", rest.starts_with('-') ? 1 : 0)));
}

/// The same, if it can be a rank.
std::optional<int> rank_after(std::string_view text, std::string_view mark);

/// For a message. Tracebacks and warnings can be long.
inline std::string quotation(std::string_view text) { return excerpt(text, 300); }

}  // namespace collsight::imports
