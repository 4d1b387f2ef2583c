#include "import/job_log/draft.hpp"

#include <algorithm>

#include "base/lookup.hpp"
#include "import/format/joining.hpp"

namespace collsight::imports {
namespace {

/// No job gets over an error with so much output behind it, unless it really went on.
constexpr std::uint64_t kEndlessOutput = std::uint64_t{1} << 40U;

/// Fewer after an exception may be the other ranks' last step.
constexpr int kLinesOfResumedOutput = 3;

/// A message with no date that is so much older than the kernel's last one is no proof against this job.
constexpr std::chrono::hours kOldKernelMessage{24};

/// A program that only warns of an error has dealt with it. Slurm's and the kernel's lines are not meant.
bool is_in_a_warning(const FittedLine& line) {
  const std::string_view head = line.before().substr(0, 200);
  const std::size_t glog = head.find("]:W");
  return contains(head, "WARNING") || contains(head, "Warning") ||
         (glog != head.npos && rank_after(head.substr(glog), "W"));
}

/// The kernel's log may reach back for weeks.
bool is_much_later(const LoggedError& error, const LoggedError& first) {
  return error.line.time && first.line.time && *error.line.time - *first.line.time > std::chrono::hours{1};
}

}  // namespace

std::optional<int> rank_after(std::string_view text, std::string_view mark) {
  const std::optional<int> rank = number_after<int>(text, mark);
  return rank && *rank >= 0 && *rank < kMostImportedRanks ? rank : std::nullopt;
}

void LogDraft::see_rank(int rank, std::string_view tag) {
  const auto at = static_cast<std::size_t>(rank);
  if (at >= seen_.size()) seen_.resize(at + 1);
  if (seen_[at]) return;
  seen_[at] = true;
  part.log.ranks[rank].rank = rank;
  if (tag.empty()) return;
  if (const auto [known, is_new] = part.rank_of_tag.try_emplace(excerpt(tag), rank); !is_new)
    known->second.reset();
}

void LogDraft::see_output_line(std::string_view text) {
  see_output();
  if (recent_.resumes_with(text)) output_at_resuming_ = output_;
}

void LogDraft::see_unmarked(const LoggedError& exception, bool is_of_a_snippet) {
  unmarked_[static_cast<std::size_t>(&exception - part.log.errors.data())] = output_;
  recent_.mark(is_of_a_snippet ? 1 : kLinesOfResumedOutput);
}

void LogDraft::see_uptime(std::string_view line) {
  constexpr std::string_view kFraction = ".123456] ";
  if (!line.starts_with('[')) return;
  const std::size_t point = line.substr(0, 16).find('.');
  if (point == line.npos || line.size() < point + kFraction.size() ||
      line[point + kFraction.find(']')] != ']')
    return;
  if (const auto seconds = to_number<int>(trimmed(line.substr(1, point - 1))))
    uptime_ = std::chrono::seconds{*seconds};
}

void LogDraft::see_ending() {
  if (!output_at_ending_) output_at_ending_ = output_;
}

void LogDraft::see_recovery(const Speaker& process) {
  for (auto own = repeats_.lower_bound({process, ""}); own != repeats_.end() && own->first.first == process;
       ++own) {
    LoggedError& error = part.log.errors[own->second.error];
    if (error.weight != ErrorWeight::fatal) error.output_after = kEndlessOutput;
  }
}

std::uint64_t LogDraft::long_output() const { return output_of_an_ending(part.log.ranks.size()); }

LoggedError* LogDraft::add_error(const FittedLine& line, ErrorWeight if_unknown) {
  ErrorWeight weight = line.known != nullptr ? line.known->weight : if_unknown;
  if (weight == ErrorWeight::fatal && line.event.by.pid == 0 && is_in_a_warning(line))
    weight = ErrorWeight::doubtful;
  if (weight == ErrorWeight::harmless) return nullptr;
  std::vector<LoggedError>& errors = part.log.errors;
  LoggedError error{line.event, line.known, weight};
  error.peer = excerpt(line.captured.peer);
  error.gpu = excerpt(line.captured.gpu);
  if (contains(line.all, "] NCCL watchdog thread ")) error.watchdog_rank = rank_after(line.all, "[Rank ");
  if (line.captured.rank < kMostImportedRanks) error.named_rank = line.captured.rank;

  const std::pair key{error.by, line.known != nullptr ? std::string(line.known->name) + error.gpu
                                                      : without_numbers(error.line.text)};
  if (Repeats* repeats = value_for(repeats_, key)) {
    LoggedError& first = errors[repeats->error];
    error.count = ++first.count;
    if (first.count == 2 && !first.watchdog_rank) first.watchdog_rank = error.watchdog_rank;
    if (error.watchdog_rank && error.watchdog_rank != first.watchdog_rank) first.watchdog_rank.reset();
    // The job got over the earlier ones, so this one is what matters.
    const bool was_survived = output_ - repeats->output > long_output() || first.output_after > 0;
    if ((was_survived && !first.is_certain()) || (first.is_kernels && is_much_later(error, first)))
      first = std::move(error);
    repeats->output = output_;
    repeats->uptime = uptime_;
    return &first;
  }
  if (++errors_of_weight_[weight] > kMostLogEvents) {
    ++part.log.dropped;
    return nullptr;
  }
  repeats_[key] = {errors.size(), output_, uptime_};
  return &errors.emplace_back(std::move(error));
}

void LogDraft::add_exit(LoggedExit exit) {
  see_ending();
  output_at_exit_ = output_;
  exit.was_stopped |= others_are_stopped;
  if (exit.by.rank) see_rank(*exit.by.rank, "");
  if (part.log.exits.size() < kMostLogEvents) {
    part.log.exits.push_back(std::move(exit));
  } else {
    ++part.log.dropped;
  }
}

WatchdogReport* LogDraft::add_report(WatchdogReport report) {
  see_ending();
  std::vector<WatchdogReport>& reports = part.log.reports;
  // A rank may have one for each of its groups, and one for a dump.
  if (reports.size() == 4 * kMostLogEvents) {
    ++part.log.dropped;
    return nullptr;
  }
  if (report.kind != ReportKind::signalled) {
    last_reports_[{report.by.rank, report.group_rank}] = reports.size();
    reports_.emplace(ReportKey{report.group_rank, report.seq, report.waited}, reports.size());
  }
  return &reports.emplace_back(std::move(report));
}

WatchdogReport* LogDraft::last_report_of(const Speaker& by, int group_rank) {
  const std::size_t* at = value_for(last_reports_, std::pair(by.rank, group_rank));
  return at == nullptr ? nullptr : &part.log.reports[*at];
}

WatchdogReport* LogDraft::same_report(const WatchdogReport& again) {
  auto [each, end] = reports_.equal_range({again.group_rank, again.seq, again.waited});
  // Many groups' ranks of that number may have waited equally long, but not thousands.
  for (std::size_t tried = 0; each != end && tried < kMostLogEvents / 16; ++each, ++tried) {
    WatchdogReport& report = part.log.reports[each->second];
    if (!again.by.rank || !report.by.rank || report.by.rank == again.by.rank) return &report;
  }
  return nullptr;
}

bool LogDraft::runs_again() const {
  return output_at_exit_ && output_ - *output_at_exit_ > 4 * long_output();
}

LogPart LogDraft::take() {
  for (const auto& [key, repeats] : repeats_) {
    const std::uint64_t end = output_at_ending_ >= repeats.output ? *output_at_ending_ : output_;
    if (std::optional<std::uint64_t>& after = part.log.errors[repeats.error].output_after)
      after = std::max(*after, end - repeats.output);
    LoggedError& error = part.log.errors[repeats.error];
    if (error.is_kernels && !error.line.time && error.weight == ErrorWeight::fatal && repeats.uptime &&
        uptime_ && *uptime_ - *repeats.uptime > kOldKernelMessage)
      error.weight = ErrorWeight::doubtful;
  }
  // With an exit or a time-out, what follows an exception may be what its process had left in a buffer.
  for (const auto& [at, output] : unmarked_) {
    LoggedError& error = part.log.errors[at];
    if (!has_ended() && !error.is_certain() && output < output_at_resuming_)
      error.output_after = kEndlessOutput;
  }
  part.goes_on = output_at_good_sign_ && output_ - *output_at_good_sign_ > long_output();
  return std::move(part);
}

}  // namespace collsight::imports
