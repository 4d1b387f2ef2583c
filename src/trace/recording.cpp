#include "trace/recording.hpp"

#include "base/error.hpp"
#include "base/parallel.hpp"

namespace collsight {
namespace {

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

std::vector<RecordedJob> jobs_of(const Catalogue::Attempt& attempt) {
  std::vector<const std::vector<SegmentReader>*> sources;
  for (const auto& [id, files] : attempt.writers) sources.push_back(files);
  std::vector<std::optional<WriterFiles>> opened(sources.size());
  for_each_index(sources.size(), [&](std::size_t at) { opened[at].emplace(*sources[at]); });
  std::vector<WriterTrace> outlines;
  std::map<std::uint64_t, WriterFiles> files;
  for (std::optional<WriterFiles>& writer : opened) {
    const std::uint64_t id = outlines.emplace_back(writer.value().take_outline()).id;
    files.emplace(id, std::move(writer.value()));
  }
  std::vector<RecordedJob> jobs;
  for (RecordedRun& run : split_into_runs(std::move(outlines))) {
    if (has_ranks(run)) jobs.emplace_back(std::move(run), files, attempt.read_at);
  }
  return jobs;
}

RecordedJob open_recording(const std::filesystem::path& folder, const std::string& run) {
  Catalogue catalogue;
  std::vector<Catalogue::Attempt> attempts = attempts_in(folder, catalogue);
  const auto has_job = [&attempts](std::string_view id) {
    return !id.empty() && std::ranges::count(attempts, id, &Catalogue::Attempt::job) > 0;
  };
  const std::size_t colon = has_job(run) ? std::string::npos : run.rfind(':');
  const std::string id = run.substr(0, colon);
  const bool by_job = has_job(id);
  if (by_job) std::erase_if(attempts, [&id](const Catalogue::Attempt& attempt) { return attempt.job != id; });
  const std::string count = !by_job ? run : colon != std::string::npos ? run.substr(colon + 1) : "";
  const std::size_t wanted = count.empty() ? 1 : to_number<std::size_t>(count).value_or(0);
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
    std::vector<RecordedJob> runs = jobs_of(attempt);
    const std::size_t before = std::exchange(passed, passed + runs.size());
    if (passed < wanted) continue;
    RecordedJob job = std::move(runs[wanted - before - 1]);
    for (const std::string& refusal : catalogue.refusals()) job.warn({NoteCode::segment_refused, refusal});
    if (count.empty() && (runs.size() > 1 || &attempt != &attempts.back()))
      job.warn({NoteCode::several_runs, folder, by_job ? std::vector{id} : std::vector<std::string>()});
    return job;
  }
  if (passed == 0) throw Error("{}: no process in this recording made a communicator", folder.string());
  throw Error("{}: no job \"{}\" here, and only {}", folder.string(), run, counted(passed, "run"));
}

Trace read_recording(const std::filesystem::path& folder, const std::string& run) {
  return open_recording(folder, run).read_latest();
}

bool holds_recording(const std::filesystem::path& folder) { return !find_segments(folder).empty(); }

}  // namespace collsight
