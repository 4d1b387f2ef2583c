#include "trace/recording.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "trace/assembly.hpp"
#include "trace/tick_clock.hpp"

namespace collsight {
namespace {

void read_into(WriterLog& log, std::vector<SegmentReader>& segments) {
  for (SegmentReader& segment : segments) {
    segment.read_new([&log](std::span<const RawRecord> records) {
      for (const RawRecord& record : records) log.add(record);
    });
  }
}

/// Newest first. Only the finished form of each writer is kept, which is a third the size of its log.
std::vector<RecordedRun> read_runs(const Catalogue::Attempt& attempt) {
  std::vector<std::vector<SegmentReader>*> sources;
  for (const auto& [id, segments] : attempt.writers) sources.push_back(segments);
  std::vector<WriterTrace> writers(sources.size());
  for_each_index(sources.size(), [&](std::size_t at) {
    WriterLog log;
    read_into(log, *sources[at]);
    writers[at] = make_writer_trace(*sources[at], log);
  });
  return split_into_runs(std::move(writers));
}

bool has_ranks(const RecordedRun& run) {
  return std::ranges::any_of(run, [](const ProcessWriters& each) { return !ranks_of_slots(each).empty(); });
}

/// A writer shows a sign of life ten times a second, and a staged one is copied every second.
constexpr Nanos kLongestSilence = std::chrono::seconds{5};

bool may_live(const Rank& rank) {
  std::array<char, 256> this_host{};
  ::gethostname(this_host.data(), this_host.size() - 1);
  // A rank whose parent died with it may wait a while to be reaped.
  const auto is_zombie = [&rank] {
    std::string status;
    std::getline(std::ifstream(fmt::format("/proc/{}/status", rank.pid)), status, '\0');
    return status.find("\nState:\tZ") != std::string::npos;
  };
  const bool gone =
      rank.host == this_host.data() && ((::kill(rank.pid, 0) != 0 && errno == ESRCH) || is_zombie());
  return rank.ending != Ending::exited && !gone;
}

/// One look has only the wall clocks to go by, and believes whichever host's is nearest to this one's.
bool is_running(const Trace& trace, Nanos read_at) {
  return std::ranges::any_of(trace.ranks, [&](const Rank& rank) {
    const Nanos seen_at = Nanos{trace.began_unix_ns} + rank.last_seen + trace.clocks[rank.clock].offset;
    return read_at - seen_at < kLongestSilence && may_live(rank);
  });
}

std::vector<Catalogue::Attempt> attempts_in(const std::filesystem::path& folder, Catalogue& catalogue) {
  if (std::error_code ignored; !std::filesystem::exists(folder, ignored)) {
    throw Error("{}: no such folder", folder.string());
  }
  catalogue.scan(folder);
  std::vector<Catalogue::Attempt> attempts = catalogue.newest_first();
  if (!attempts.empty()) return attempts;
  if (!catalogue.refusals().empty()) throw Error("{}", catalogue.refusals().front());
  if (holds_recording(folder)) return {};
  throw Error("{}: no recording here (no {} file); make one with: collsight record -o DIR -- COMMAND",
              folder.string(), format::kSegmentSuffix);
}

}  // namespace

Trace read_recording(const std::filesystem::path& folder, const std::string& run) {
  const Nanos read_at = std::chrono::system_clock::now().time_since_epoch();
  Catalogue catalogue;
  std::vector<Catalogue::Attempt> attempts = attempts_in(folder, catalogue);
  const auto other_job = [&run](const Catalogue::Attempt& attempt) {
    return run.empty() || attempt.job != run;
  };
  const bool by_job = !std::ranges::all_of(attempts, other_job);
  if (by_job) std::erase_if(attempts, other_job);
  const std::size_t wanted = by_job || run.empty() ? 1 : to_number<std::size_t>(run).value_or(0);
  if (wanted == 0)
    throw Error("{}: no job \"{}\" here; give a job id, or 1 for the newest run", folder.string(), run);

  std::size_t passed = 0;
  for (const Catalogue::Attempt& attempt : attempts) {
    if (attempt.under_rccl) {
      if (++passed < wanted) continue;
      throw Error(
          "{}: nothing was recorded: the job uses RCCL, whose events collsight cannot read; give its logs, "
          "profiles or dumps instead",
          folder.string());
    }
    std::vector<RecordedRun> runs = read_runs(attempt);
    std::erase_if(runs, [](const RecordedRun& each) { return !has_ranks(each); });
    const std::size_t before = std::exchange(passed, passed + runs.size());
    if (passed < wanted) continue;
    Trace trace = assemble(std::move(runs[wanted - before - 1]));
    trace.running = is_running(trace, read_at);
    for (const std::string& refusal : catalogue.refusals())
      trace.warnings.push_back({NoteCode::segment_refused, refusal});
    if ((run.empty() || by_job) && (runs.size() > 1 || &attempt != &attempts.back())) {
      trace.warnings.push_back({NoteCode::several_runs, folder});
    }
    return trace;
  }
  if (passed == 0) throw Error("{}: no process in this recording made a communicator", folder.string());
  throw Error("{}: no job \"{}\" here, and only {}", folder.string(), run, counted(passed, "run"));
}

bool holds_recording(const std::filesystem::path& folder) { return !find_segments(folder).empty(); }

std::optional<Trace> LiveRecording::look() {
  const Nanos read_at = std::chrono::steady_clock::now().time_since_epoch();
  catalogue_.scan(folder_);
  const std::vector<Catalogue::Attempt> attempts = catalogue_.newest_first();
  if (attempts.empty() || attempts.front().under_rccl) return std::nullopt;

  std::vector<std::pair<std::vector<SegmentReader>*, WriterLog*>> sources;
  for (const auto& [id, segments] : attempts.front().writers) sources.emplace_back(segments, &logs_[id]);
  std::erase_if(logs_, [&](const auto& log) { return !attempts.front().writers.contains(log.first); });
  // All files are read before any is worked on, so that the ranks are seen at nearly one moment.
  for_each_index(sources.size(), [&](std::size_t at) { read_into(*sources[at].second, *sources[at].first); });
  std::vector<WriterTrace> writers(sources.size());
  for_each_index(sources.size(), [&](std::size_t at) {
    const auto [segments, log] = sources[at];
    if (log->clocks.size() > 1) {
      constexpr std::uint64_t kTicks = 1'000'000'000;
      const double window = kTicks * share(window_, TickClock(log->clocks).span(kTicks));
      log->forget_before(log->progress_ticks -
                         std::min(log->progress_ticks, static_cast<std::uint64_t>(window)));
    }
    writers[at] = make_writer_trace(*segments, *log);
  });
  std::vector<RecordedRun> runs = split_into_runs(std::move(writers));
  const auto newest = std::ranges::find_if(runs, has_ranks);
  if (newest == runs.end()) return std::nullopt;
  std::uint64_t signs = 0;
  for (const auto& [segments, log] : sources) {
    for (const SegmentReader& segment : *segments) signs += segment.header().status.alive_ticks;
  }
  if (std::exchange(signs_of_life_, signs) != signs) changed_at_ = read_at;
  Trace trace = assemble(std::move(*newest));
  trace.running = read_at - changed_at_ < kLongestSilence && std::ranges::any_of(trace.ranks, may_live);
  return trace;
}

}  // namespace collsight
