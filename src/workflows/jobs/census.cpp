#include "workflows/jobs/census.hpp"

#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"
#include "trace/start_order.hpp"

namespace collsight::jobs {
namespace {

namespace fs = std::filesystem;

/// A run as it is being sorted and named. Its `listed.folder` is still within the root.
using FoundRuns = std::vector<FoundRun>;

std::string common_folder(std::string one, const std::string& other) {
  while (!one.empty() && one != other && !other.starts_with(one + '/')) one = parent_of(one);
  return one;
}

/// It, its parent, and so on up to "".
std::vector<std::string> folders_above(std::string folder) {
  std::vector<std::string> all{folder};
  while (!folder.empty()) all.push_back(folder = parent_of(folder));
  return all;
}

FoundRun run_of_start(const JobFiles& job, const JobStart& start) {
  const StoredWriter& first = job.at(start.writers.front());
  FoundRun run{
      .listed = {.id = first.identity.job, .folder = first.files.front().folder(), .error = start.error},
      .writers = writers_among(job, start.writers),
      .bystanders = writers_among(job, start.bystanders),
      .is_readable = start.error.empty(),
      .stamp = start.stamp};
  for (const StoredWriter* writer : run.writers) {
    for (const StoredFile& file : writer->files)
      run.listed.folder = common_folder(run.listed.folder, file.folder());
  }
  return run;
}

/// A segment is named JOB.RESTARTS.HOST.PID.PROBE.WRITER.NUMBER, and a summary has no number.
struct SegmentName {
  explicit SegmentName(const StoredFile& file) {
    const std::string stem = fs::path(file.path).stem();
    std::vector<std::string> parts =
        transformed(split(stem, '.'), [](auto part) { return std::string(part); });
    if (file.path.ends_with(format::kSegmentSuffix) && parts.size() > 1) parts.pop_back();
    constexpr std::size_t kPartsWithJob = 6;
    if (parts.size() == kPartsWithJob) {
      job = parts[0];
      parts.resize(2);
    }
    start = fs::path(file.folder()) / joined(parts, ".");
  }

  std::string job;
  std::string start;  ///< The same for the files of one start of a job, or with no job for those of a writer.
};

/// A file goes with the runs whose files are named like it. The others make runs of their own.
void add_refused(const FolderContents& contents, FoundRuns& runs) {
  if (contents.refused.empty()) return;
  std::map<std::string, std::set<std::size_t>> places;
  for (std::size_t at = 0; at < runs.size(); ++at) {
    for (const StoredWriter* writer : runs[at].writers) {
      for (const StoredFile& file : writer->files) places[SegmentName(file).start].insert(at);
    }
  }
  for (const RefusedFile& refused : contents.refused) {
    const SegmentName name(refused.file);
    const bool is_known = places.contains(name.start) || !name.job.empty();
    std::set<std::size_t>& owners = places[is_known ? name.start : refused.file.folder() + '/'];
    if (owners.empty()) {
      owners.insert(runs.size());
      runs.push_back({{.id = name.job, .folder = refused.file.folder()}});
    }
    for (const std::size_t at : owners) {
      runs[at].refused.push_back(&refused);
      runs[at].stamp += refused.file.stamp();
    }
  }
  for (FoundRun& run : runs) {
    if (run.refused.empty()) continue;
    run.listed.error = run.refused.front()->reason;
    if (run.refused.size() > 1) run.listed.error += fmt::format(" (1 of {} such files)", run.refused.size());
  }
}

RunStart start_of_found(const FoundRun& run, const fs::path& root) {
  RunStart start{.job = run.listed.id, .wall = Nanos::max()};
  std::set<int> counts;
  for (const StoredWriter* writer : run.writers) {
    const WriterIdentity& identity = writer->identity;
    counts.insert(identity.restarts);
    start.wall = std::min(start.wall, Nanos{identity.began.realtime_ns});
    if (!identity.boot) continue;
    Nanos& first = start.by_boot.try_emplace(*identity.boot, Nanos::max()).first->second;
    first = std::min(first, Nanos{identity.began.monotonic_ns});
  }
  if (counts.size() == 1) start.restarts = *counts.begin();
  if (!run.writers.empty()) return start;
  std::error_code absent;
  const fs::path dated = root / (run.refused.empty() ? run.listed.folder : run.refused.front()->file.path);
  const fs::file_time_type written = fs::last_write_time(dated, absent);
  return {.job = dated,
          .wall = absent ? Nanos{} : std::chrono::file_clock::to_sys(written).time_since_epoch()};
}

/// A first start in another folder is another job, though its id may have been used before: many scripts give
/// torchrun the same one every time.
void number_jobs(FoundRuns& runs) {
  std::map<std::string, const ListedRun*> newest_of_id;
  std::vector<int> starts;
  for (FoundRun& run : std::views::reverse(runs)) {
    ListedRun& listed = run.listed;
    const ListedRun* before = listed.id.empty() ? nullptr : std::exchange(newest_of_id[listed.id], &listed);
    const auto was_restarted = [](const StoredWriter* writer) { return writer->identity.restarts > 0; };
    const bool goes_on = before != nullptr &&
                         (before->folder == listed.folder || std::ranges::any_of(run.writers, was_restarted));
    listed.job = goes_on ? before->job : starts.size();
    if (!goes_on) starts.push_back(0);
    listed.start = ++starts[listed.job];
  }
  for (FoundRun& run : runs) run.listed.starts = starts[run.listed.job];
}

/// Widens each job's folder as far as it holds no other, and finds what `why` needs to read each run there.
void place_runs(FoundRuns& runs) {
  struct Tenants {
    std::set<std::size_t> jobs;
    std::set<std::string> ids;
    bool has_check = false;
    int runs_passed = 0;
  };
  std::map<std::string, Tenants> tenants;
  for (const FoundRun& run : runs) {
    if (run.writers.empty() && !run.listed.is_check) continue;
    for (const std::string& folder : folders_above(run.listed.folder)) {
      tenants[folder].jobs.insert(run.listed.job);
      tenants[folder].ids.insert(run.listed.id);
      tenants[folder].has_check |= run.listed.is_check;
    }
  }
  std::map<std::string, int> starts_passed;
  for (FoundRun& run : runs) {
    ListedRun& listed = run.listed;
    if (!run.is_readable) continue;
    for (const std::string& folder : folders_above(listed.folder)) {
      ++tenants[folder].runs_passed;
      if (tenants[folder].jobs.size() > 1 || listed.is_check) continue;
      listed.folder = folder;
      if (!folder.empty()) listed.name = folder;
      run.has_own_folder = true;
    }
    const Tenants& beside = tenants[listed.folder];
    const bool is_newest_of_id = !listed.id.empty() && ++starts_passed[listed.id] == 1;
    const bool can_count = beside.ids.size() == 1 && !beside.has_check;
    // Other jobs will join it in the top folder.
    const bool needs_id = is_newest_of_id && listed.folder.empty();
    if (listed.is_check || (can_count && beside.runs_passed == 1 && !needs_id)) {
      listed.choice = "";
    } else if (is_newest_of_id) {
      listed.choice = listed.id;
    } else if (can_count && std::to_string(beside.runs_passed) != listed.id) {
      listed.choice = std::to_string(beside.runs_passed);
    } else if (!listed.id.empty() && !beside.has_check) {
      listed.choice = fmt::format("{}:{}", listed.id, starts_passed[listed.id]);
    }
  }
}

void add_other_files(const fs::path& root, const FolderContents& contents, FoundRun& run) {
  const ListedRun& listed = run.listed;
  Stamp stamp = 0;
  if (listed.is_check || run.has_own_folder) {
    stamp = contents.other_files.at(listed.folder);
  } else if (const auto named = contents.named_files.find({listed.folder, listed.id});
             named != contents.named_files.end()) {
    for (const StoredFile& file : named->second) {
      run.logs.push_back(root / file.path);
      stamp += file.stamp();
    }
  }
  // The log of a job that runs on grows, but says nothing new of its earlier starts.
  if (listed.start == listed.starts) run.stamp += stamp;
}

void name_runs(const fs::path& root, FoundRuns& runs) {
  for (FoundRun& run : runs) {
    ListedRun& listed = run.listed;
    if (!listed.id.empty()) {
      listed.name = listed.id;
    } else if (!run.has_own_folder && !run.writers.empty()) {
      listed.name =
          fmt::format("{}:{}", run.writers.front()->identity.host, run.writers.front()->identity.pid);
    } else if (listed.name.empty()) {
      listed.name = listed.folder.empty() ? root.string() : listed.folder;
    }
    const auto began = [](const StoredWriter* writer) { return writer->identity.began.realtime_ns; };
    listed.key = listed.id + '/' +
                 (run.writers.empty() ? listed.folder
                                      : std::to_string(began(std::ranges::min(run.writers, {}, began))));
    listed.folder = listed.folder.empty() ? root : root / listed.folder;
  }
}

}  // namespace

std::vector<FoundRun> Census::take(const FolderContents& contents) {
  std::erase_if(known_, [&contents](const auto& known) { return !contents.jobs.contains(known.first); });
  FoundRuns runs;
  for (const auto& [id, job] : contents.jobs) {
    KnownStarts& known = known_[id];
    const Stamp stamp = stamp_of(transformed(job, [](const auto& writer) { return &writer.second; }));
    if (known.stamp != stamp) known = {stamp, split_into_starts(root_, job, known.starts)};
    for (const JobStart& start : known.starts) runs.push_back(run_of_start(job, start));
  }
  add_refused(contents, runs);
  for (const std::string& folder : contents.checks)
    runs.push_back({.listed = {.folder = folder, .is_check = true}, .is_readable = true});
  for (const auto& [folder, reason] : contents.closed_folders)
    runs.push_back(
        {{.folder = folder, .error = fmt::format("{}: cannot read: {}", (root_ / folder).string(), reason)}});

  sort_newest_first(runs,
                    transformed(runs, [this](const FoundRun& run) { return start_of_found(run, root_); }));
  number_jobs(runs);
  place_runs(runs);
  for (FoundRun& run : runs) add_other_files(root_, contents, run);
  name_runs(root_, runs);
  return runs;
}

}  // namespace collsight::jobs
