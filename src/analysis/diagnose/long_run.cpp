// Judges a run that is too long to hold in memory, or of which only parts are kept: its events a window at a
// time, and all of it by the ranks' summaries.
#include "analysis/diagnose/history/history.hpp"
#include "analysis/diagnose/parts.hpp"
#include "analysis/diagnose/slow/episode.hpp"
#include "analysis/diagnose/window_figures.hpp"
#include "analysis/diagnose/window_findings.hpp"
#include "base/error.hpp"
#include "trace/windows.hpp"

namespace collsight {
namespace {

/// About two minutes of reading. With more, the summaries choose the windows.
constexpr double kMostBytesRead = 32.0 * (1U << 30U);
/// A window with fewer calls is only the edge of what some rank kept.
constexpr double kFewestCallsToJudge = 64;
/// Time that could not be judged leaves the verdict open from this share of the run on.
constexpr double kLeastUnjudgedShare = 0.1;
/// As for a short run.
constexpr double kLeastSharePaused = 0.25;
/// Two windows' fits of the hosts' clocks put a call this far apart.
constexpr Nanos kFitsApart = std::chrono::microseconds{10};

/// The last, then those in which the pace fell most, and then others at even distances.
std::vector<TimeSpan> choose_windows(const RecordedJob& job, std::vector<TimeSpan> windows) {
  double bytes = 0;
  const double bytes_per_call = job.bytes_per_call();
  for (const TimeSpan& window : windows) bytes += job.calls().in(window)*bytes_per_call;
  if (bytes <= kMostBytesRead) return windows;
  const auto most =
      static_cast<std::size_t>(std::max(2.0, static_cast<double>(windows.size()) * kMostBytesRead / bytes));
  const auto time_of_call = [&](std::size_t at) {
    return to_us(windows[at].within({Nanos{}, job.outline().end()}).length()) /
           (job.calls().in(windows[at]) + 1);
  };
  std::vector<std::pair<double, std::size_t>> falls;
  for (std::size_t at = 1; at < windows.size(); ++at)
    falls.emplace_back(time_of_call(at) / (time_of_call(at - 1) + 1e-9), at);
  std::ranges::sort(falls, std::greater<>());
  std::set<std::size_t> chosen{windows.size() - 1};
  for (const auto& [fall, at] : std::span(falls).first(std::min(falls.size(), most / 2))) chosen.insert(at);
  for (std::size_t part = 0, parts = most - chosen.size(); part < parts; ++part)
    chosen.insert(part * windows.size() / parts);
  std::vector<TimeSpan> kept;
  for (const std::size_t at : chosen) kept.push_back(windows[at]);
  return kept;
}

/// Those on the files hold for the whole run. The others say what one window could not show.
bool is_of_files(const Note& note) {
  return note.code <= NoteCode::sampled || note.code == NoteCode::stacks_unreadable;
}

void add_new_notes(std::span<const Note> notes, std::vector<Note>& all) {
  constexpr std::ptrdiff_t kMostOfACode = 8;
  for (const Note& note : notes) {
    const auto is_same = [&note](const Note& each) {
      return each.code == note.code && each.subject == note.subject;
    };
    if (note.code != NoteCode::lost_beginning && std::ranges::none_of(all, is_same) &&
        std::ranges::count(all, note.code, &Note::code) < kMostOfACode)
      all.push_back(note);
  }
}

/// How much longer than the median they took, in all.
Nanos excess_before(const Iterations& iterations, Nanos time) {
  const Loop& loop = iterations.loop;
  Nanos excess{};
  for (std::size_t at = loop.first_steady; at < loop.count() && loop.bounds[at] < time; ++at)
    excess += loop.times[at] - iterations.median;
  return excess;
}

/// A span that ends after the job's last call ends in its hang, if it has one.
TimeSpan with_last_standstill(const RecordedJob& job, const TimeSpan& span) {
  const std::vector<RankStretch>& stretches = job.busiest().stretches;
  return stretches.empty() || span.until >= stretches.back().last ? TimeSpan{.from = span.from} : span;
}

class LongRunJudge {
 public:
  LongRunJudge(const LongRun& run, const DiagnosisOptions& options)
      : job_(*run.job),
        asked_(with_last_standstill(job_, run.span)),
        bounds_(asked_.within({Nanos{}, job_.outline().end()})),
        options_(options),
        figures_(job_.calls()) {}

  /// Gives the last one's trace.
  Trace judge_windows() {
    const TimeSpans held = within(job_.held_by_all(), asked_);
    plan_ = plan_windows(job_, held);
    std::vector<TimeSpan> windows = plan_.windows;
    std::erase_if(windows, [this](const TimeSpan& each) {
      return each.until != asked_.until && job_.calls().in(each) < kFewestCallsToJudge;
    });
    Trace trace = job_.outline();
    for (const TimeSpan& own : choose_windows(job_, std::move(windows))) {
      const TimeSpan read = with_overlap(job_, own, held);
      // Two windows are never held at once.
      trace = {};
      trace = job_.read(read, own.until == Nanos::max());
      judge_window(trace, read, own);
    }
    return trace;
  }

  bool finish(Diagnosis& diagnosis) {
    const Trace& outline = job_.outline();
    HistoryVerdict history = judge_history(job_, asked_, figures_.usual_iteration());
    for (Finding& finding : history.findings) findings_.add_from_summaries(std::move(finding));
    describe_run(outline, diagnosis);
    Coverage& coverage = diagnosis.coverage.emplace(coverage_of(history));
    const Nanos summarised = length_of(coverage.by_summary);
    diagnosis.steady_time = findings_.steady_time() + summarised + length_of(coverage.unseen);
    figures_.move_into(diagnosis, share(findings_.steady_time() + summarised, findings_.steady_time()));
    diagnosis.add(findings_.take(diagnosis.steady_time, summarised));
    const auto worst =
        diagnosis.findings.empty() ? std::nullopt : findings_.window_of(diagnosis.findings.front());
    if (!reads_.empty()) coverage.shown = reads_[worst.value_or(reads_.size() - 1)];
    std::erase_if(diagnosis.savings, [&](const Saving& each) {
      return share(each.time, diagnosis.steady_time) < kLeastRunShare;
    });

    const bool windows_decide =
        !last_is_open_ && share(open_time_, length_of(coverage.in_detail)) < kLeastUnjudgedShare;
    add_new_notes(notes_, diagnosis.notes);
    add_new_notes(last_notes_, diagnosis.notes);
    if (!windows_decide) add_new_notes(open_notes_, diagnosis.notes);
    Diagnosis gaps{.missing_ranks = diagnosis.missing_ranks};
    note_gaps(outline, gaps);
    add_new_notes(gaps.notes, diagnosis.notes);

    const Nanos unseen = length_of(coverage.unseen);
    const bool sees_enough = share(unseen, bounds_.length()) < kLeastUnjudgedShare;
    if (!sees_enough)
      diagnosis.note({.code = NoteCode::span_unjudged, .time = unseen, .whole = bounds_.length()});
    if (reads_.empty()) {
      diagnosis.note({NoteCode::only_summaries});
      for (const Rank& rank : outline.ranks) diagnosis.by_rank.push_back({rank.rank, rank.host, rank.gpu});
    }
    return note_pauses(history, diagnosis) && windows_decide && sees_enough && !reads_.empty();
  }

 private:
  void judge_window(const Trace& trace, const TimeSpan& read, const TimeSpan& own) {
    const bool is_last = own.until == Nanos::max();
    Diagnosis window;
    bool decided = judge_trace(trace, true, options_, window, {counted_from_, !is_last});
    if (window.iterations && is_part_of_iteration(window.iterations->loop, job_, plan_))
      decided = judge_trace(trace, false, options_, window = {}, {counted_from_, !is_last});
    counted_from_ = std::max(counted_from_, window.last_call + kFitsApart);
    JudgedWindow judged{read.within(bounds_), own.within(bounds_)};
    const double own_share = share(judged.own.length(), judged.read.length());
    judged.steady_time = scaled(window.steady_time, own_share);
    if (window.iterations) judged.overlap_excess = excess_before(*window.iterations, own.from);
    judged.earlier_iterations = figures_.add(window, own_share, !is_last);
    findings_.add(judged, std::move(window.findings));
    reads_.push_back(read);

    const auto of_files = std::ranges::stable_partition(window.notes, std::not_fn(is_of_files));
    add_new_notes(of_files, notes_);
    last_notes_.assign(window.notes.begin(), of_files.begin());
    if (!decided) add_new_notes(last_notes_, open_notes_);
    if (!decided) open_time_ += judged.own.length();
    last_is_open_ = !decided;
  }

  [[nodiscard]] Coverage coverage_of(const HistoryVerdict& history) const {
    Coverage coverage{within(united(reads_), bounds_), {}, {}, reads_.size()};
    for (const TimeSpan& rest : without(bounds_, coverage.in_detail)) {
      std::ranges::copy(within(history.judged, rest), std::back_inserter(coverage.by_summary));
      std::ranges::copy(without(rest, history.judged), std::back_inserter(coverage.unseen));
    }
    return coverage;
  }

  /// False if a job that trains stood for so long that it may be a fault. A server stands when it is idle.
  bool note_pauses(const HistoryVerdict& history, Diagnosis& diagnosis) const {
    if (history.pauses.empty()) return true;
    const Nanos paused = length_of(history.pauses);
    const TimeSpan longest = std::ranges::max(history.pauses, {}, &TimeSpan::length);
    diagnosis.note({.code = NoteCode::long_pauses,
                    .count = history.pauses.size(),
                    .time = longest.from,
                    .whole = paused});
    const bool trains = std::ranges::any_of(diagnosis.communicators, [](const CommunicatorSummary& comm) {
      return comm.role == Role::data || comm.role == Role::pipeline;
    });
    return !trains || share(paused, bounds_.length()) < kLeastSharePaused;
  }

  RecordedJob& job_;
  TimeSpan asked_;
  TimeSpan bounds_;  ///< The same, with no open end.
  DiagnosisOptions options_;
  WindowPlan plan_;
  WindowFigures figures_;
  WindowFindings findings_;
  std::vector<TimeSpan> reads_;
  Nanos counted_from_ = Nanos::min();
  std::vector<Note> notes_;
  std::vector<Note> last_notes_;
  /// Of the windows that could not rule a fault out, which took `open_time_`.
  std::vector<Note> open_notes_;
  Nanos open_time_{};
  bool last_is_open_ = false;
};

}  // namespace

bool judge_long_run(const LongRun& run, const DiagnosisOptions& options, Diagnosis& diagnosis,
                    Trace& last_window) {
  LongRunJudge judge(run, options);
  last_window = judge.judge_windows();
  return judge.finish(diagnosis);
}

}  // namespace collsight
