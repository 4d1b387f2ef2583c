// Reads the log of a job for how it ended. Each line goes to the reader of its writer, or to the table of
// known errors.
#include <algorithm>

#include "base/transformed.hpp"
#include "import/job_log/job_start.hpp"
#include "import/job_log/line_head.hpp"
#include "import/job_log/parts.hpp"
#include "import/job_log/wrapping.hpp"

namespace collsight::imports {
namespace {

void read_prose(JobStart& start, const FittedLine& line) {
  const std::string_view after = trimmed(text_after(line.rest, ":").value_or(line.rest));
  // A model's error is a number, and a sample is in quotes.
  if (after.empty() || is_digit(after.front()) || line.before().find_first_of("'\"") != line.all.npos) return;
  if (LoggedError* error = start.draft.add_error(line, ErrorWeight::doubtful)) error->is_prose = true;
}

/// These count only where no rule and no known error fits.
constexpr auto kProsePatterns = std::to_array<std::string_view>(
    {"ERROR: ", " ERROR ", "[ERROR]", "FATAL: ", "[FATAL]", ": error: ", "Fatal error", "CRITICAL",
     "Error executing job", "Check failed: "});
/// These only have the line looked at: it may be an exception.
constexpr auto kExceptionPatterns = std::to_array<std::string_view>({"Error: ", "Exception: ", "ionError"});

const PatternSet& log_patterns() {
  static const PatternSet kPatterns(job_log_patterns());
  return kPatterns;
}

constexpr int kMostLinesInOne = 16;

class JobReader final : public LineReader {
 public:
  explicit JobReader(ImportedFile& file) : file_(file) {}

  void preview(std::string_view beginning) override { width_ = wrapping_width(beginning); }

  bool read(const LogLine& line) override {
    if (!begun_.empty() && (!continues_line(begun_, line.all) || begun_.size() > kLongestLine)) read_begun();
    if (begun_.empty() && (width_ == 0 || line.all.size() != width_)) {
      read_whole(line);
    } else {
      if (begun_.empty()) begun_at_ = line.number;
      begun_ += line.all;
      if (line.all.size() != width_) read_begun();
    }
    return false;
  }

  void finish() override {
    if (!begun_.empty()) read_begun();
    end_start();
    const bool says_something = std::ranges::any_of(parts_, [](const LogPart& part) {
      // Any text may hold the word "error".
      const JobLog& log = part.log;
      return part.successes > 0 || log.ras || log.has_exit_or_report() ||
             !std::ranges::all_of(log.errors, &LoggedError::is_prose);
    });
    if (says_something || (file_.formats.empty() && !parts_.back().log.ranks.empty()))
      file_.formats.emplace(kJobLogFormat);
    if (file_.formats.empty() && !has_messages_) return;
    for (LogPart& part : parts_) {
      part.starts = starts_;
      file_.parts.emplace_back(std::move(part));
    }
  }

 private:
  [[nodiscard]] const PatternMatch* first_match_from(std::size_t first, std::size_t count) const {
    const auto found = std::ranges::lower_bound(matches_, first, {}, &PatternMatch::pattern);
    return found != matches_.end() && found->pattern < first + count ? &*found : nullptr;
  }

  void read_piece(std::string_view piece, std::size_t number) {
    file_.splitter.split(piece, number, [this](const LogLine& line) { read_whole(line); });
  }

  void read_begun() { read_piece(std::exchange(begun_, {}), begun_at_); }

  void read_whole(const LogLine& line) {
    patterns_.match(line.all, matches_);
    start_->draft.see_uptime(line.all);
    // Lines that processes print at once can run into each other, and a rank must not seem silent for that.
    const bool has_rule = first_match_from(0, line_rules().size()) != nullptr;
    if (has_rule && pieces_ < kMostLinesInOne && read_in_two(line)) return;
    if (const std::optional<int> rank = line.message ? std::nullopt : prefixed_rank(prefixes_of(line)))
      start_->draft.see_rank(*rank, launcher_tag(line));
    if (line.message) {
      read_message(line, *line.message);
    } else if (start_->ras_json.is_open(line.number) && matches_.empty()) {
      FittedLine fit = fitted(line);
      quote(fit, "");
      start_->ras_json.read(fit);
    } else if (!matches_.empty() || start_->expects_last_error || start_->ras.is_open(line.number) ||
               !start_->python.is_idle(line.number)) {
      read_text(line);
    } else {
      read_unfitted(line);
    }
  }

  bool read_in_two(const LogLine& line) {
    const std::size_t first = std::ranges::min(matches_, {}, &PatternMatch::begin).begin;
    std::size_t second = next_line_in(line.all, first);
    if (line.message) {
      const std::size_t begin = prefixes_of(line).size() + line.text.size();
      second = first < begin ? begin : next_line_in(line.all, begin);
    }
    if (second == 0 || second >= line.all.size()) return false;
    ++pieces_;
    for (const std::string_view piece : {line.all.substr(0, second), line.all.substr(second)})
      read_piece(piece, line.number);
    --pieces_;
    return true;
  }

  [[nodiscard]] FittedLine fitted(const LogLine& line) const {
    const std::size_t begin = matches_.empty() ? 0 : matches_.front().begin;

    FittedLine fit{{speaker_of(line, std::max(begin, prefixes_of(line).size())), {}, line.number},
                   line.all,
                   line.all.substr(begin),
                   line.text};
    if (const PatternMatch* match = first_match_from(line_rules().size(), error_wordings().size())) {
      fit.known = error_wordings()[match->pattern - line_rules().size()].error;
      fit.captured = *match;
    }
    return fit;
  }

  void quote(FittedLine& fit, std::string_view text) const {
    fit.event.line = {place_of(file_.name, fit.event.order), quotation(text),
                      time_in(fit.all.substr(0, kLongestHead))};
  }

  void read_message(const LogLine& line, const NcclMessage& message) {
    has_messages_ = true;
    if (message.text.ends_with("Init COMPLETE") && !start_->draft.part.log.errors.empty())
      start_->draft.see_recovery(speaker_of(line, 0));
    if (message.text.ends_with("Destroy COMPLETE")) start_->draft.see_good_sign();
    const bool is_trail = NcclLines::is_trail(message.text);
    if (!message.warns && !is_trail &&
        first_match_from(line_rules().size(), error_wordings().size()) == nullptr)
      return;
    FittedLine fit = fitted(line);
    quote(fit, message.text);
    if (is_trail) return start_->nccl.read_trail(std::move(fit), message.text);
    start_->draft.add_error(fit, ErrorWeight::doubtful);
  }

  void read_unfitted(const LogLine& line) {
    if (line.text.starts_with('#')) start_->watchdog.read_frame(line.text);
    // An interactive shell says no more than this.
    if (line.text == "Killed" || line.text == "Segmentation fault" || line.text == "Bus error") {
      FittedLine fit = fitted(line);
      quote(fit, line.text);
      return start_->launchers.read_crash(fit);
    }
    if (!is_ordinary_output(line)) return;
    start_->draft.see_output_line(line.text);
    if (start_->draft.runs_again()) restart();
  }

  void read_text(const LogLine& line) {
    FittedLine fit = fitted(line);
    const PatternMatch* match = first_match_from(0, line_rules().size());
    if (match == nullptr && start_->python.is_source(fit)) return;
    // A prefix that could be the name of a program or an exception is part of what is said.
    const std::string_view head = prefixes_of(line);
    const std::size_t named = trimmed(head).ends_with(':') && launcher_tag(line).empty() &&
                                      !line.tag.starts_with('[') && !line.tag.empty()
                                  ? line.tag.data() - line.all.data()
                                  : head.size();
    quote(fit, line.all.substr(std::min(named, matches_.empty() ? named : matches_.front().begin)));
    const bool is_last_error = !line.text.empty() && std::exchange(start_->expects_last_error, false);
    follow_error(fit, is_last_error);
    if (match != nullptr) return apply(line_rules()[match->pattern], fit);
    if (start_->ras.is_open(line.number)) start_->ras.read(fit);

    if (const std::string_view exception = start_->python.exception_in(fit); !exception.empty()) {
      start_->python.read_exception(std::move(fit), exception);
    } else if (fit.known != nullptr) {
      add_known(fit);
    } else if (is_last_error && !line.text.starts_with("Exception raised from")) {
      start_->draft.add_error(fit, ErrorWeight::doubtful);
    } else if (first_match_from(line_rules().size() + error_wordings().size(), kProsePatterns.size()) !=
               nullptr) {
      read_prose(*start_, fit);
    } else if (!start_->ras.is_open(line.number)) {
      read_unfitted(line);
    }
  }

  /// The lines after PyTorch's "NCCL error" are of the same rank.
  void follow_error(FittedLine& fit, bool is_last_error) {
    std::optional<LogEvent>& last = start_->continued;
    const bool goes_on = is_last_error || fit.rest.starts_with("Last error:") || fit.rest.starts_with("nccl");
    if (goes_on && !fit.event.by.rank && last && last->order + 1 == fit.event.order) {
      fit.event.by.rank = last->by.rank;
      if (!fit.event.line.time) fit.event.line.time = last->line.time;
    }
    last = {{fit.event.by.rank}, {.time = fit.event.line.time}, fit.event.order};
  }

  void apply(const LineRule& rule, const FittedLine& fit) {
    if (rule.is_of_a_restart != nullptr && rule.is_of_a_restart(*start_, fit)) restart();
    start_->draft.part.log.hides_repeats |= contains(fit.all, "x across cluster]");
    rule.read(*start_, fit);
    if (fit.known != nullptr && rule.may_hold_an_error) {
      start_->expects_last_error = false;
      FittedLine error = fit;
      quote(error, fit.all.substr(fit.captured.begin));
      add_known(error);
    }
  }

  void add_known(const FittedLine& fit) {
    LoggedError* error = start_->draft.add_error(fit, {});
    if (error == nullptr) return;
    const std::string_view head = fit.all.substr(0, kLongestHead);
    error->is_kernels = !error->gpu.empty() || contains(head, "NVRM: ") || contains(head, " kernel: ") ||
                        contains(head, "ut of memory: Kill") || contains(head, "oom-kill:") ||
                        contains(head, "invoked oom-killer") || contains(head, "SXid ");
    // The kernel's log goes on whatever became of the job.
    if (error->is_kernels) error->output_after.reset();
  }

  void end_start() {
    start_->ras.finish();
    start_->ras_json.finish();
    LogPart part = start_->draft.take();
    part.files = {file_.name};
    if (parts_.size() == kMostJobLogs) {
      ++part.log.dropped;
      parts_.pop_back();
    }
    parts_.push_back(std::move(part));
  }

  void restart() {
    end_start();
    start_ = std::make_unique<JobStart>();
    ++starts_;
  }

  ImportedFile& file_;
  const PatternSet& patterns_ = log_patterns();
  std::vector<PatternMatch> matches_;
  std::unique_ptr<JobStart> start_ = std::make_unique<JobStart>();
  std::vector<LogPart> parts_;
  std::size_t starts_ = 1;
  std::size_t width_ = 0;
  std::string begun_;  ///< A line that a terminal has broken.
  std::size_t begun_at_ = 0;
  bool has_messages_ = false;
  int pieces_ = 0;  ///< Of the line at hand.
};

}  // namespace

std::vector<std::string_view> job_log_patterns() {
  std::vector<std::string_view> patterns = transformed(line_rules(), &LineRule::pattern);
  for (const ErrorWording& wording : error_wordings()) patterns.push_back(wording.pattern);
  patterns.insert(patterns.end(), kProsePatterns.begin(), kProsePatterns.end());
  patterns.insert(patterns.end(), kExceptionPatterns.begin(), kExceptionPatterns.end());
  return patterns;
}

extern const Format kJobLog{kJobLogFormat, nullptr, make_reader<JobReader>, join_job_logs};

}  // namespace collsight::imports
