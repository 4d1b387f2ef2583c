#include "workflows/jobs/job_starts.hpp"

#include <ranges>

#include "base/error.hpp"
#include "base/transformed.hpp"

namespace collsight::jobs {
namespace {

namespace fs = std::filesystem;
using WriterIds = std::vector<std::uint64_t>;

std::string folder_of_writer(const StoredWriter& writer) { return writer.files.front().folder(); }

/// A process's writers in one folder are always of one run.
auto process_key_of(const StoredWriter& writer) {
  return std::tuple(folder_of_writer(writer), writer.identity.host, writer.identity.pid,
                    writer.identity.started);
}

std::vector<JobStart> still_standing(const JobFiles& job, std::vector<JobStart> known) {
  std::erase_if(known, [&job](const JobStart& start) {
    return !start.is_whole ||
           !std::ranges::all_of(start.writers, [&job](auto id) { return job.contains(id); });
  });
  std::map<decltype(process_key_of({})), Stamp> processes;
  for (const auto& [id, writer] : job) processes[process_key_of(writer)] += writer.stamp;
  std::erase_if(known, [&](const JobStart& start) {
    std::map<decltype(process_key_of({})), Stamp> own;
    for (const StoredWriter* writer : writers_among(job, start.writers))
      own[process_key_of(*writer)] += writer->stamp;
    return stamp_of(writers_among(job, start.writers)) != start.stamp ||
           std::ranges::any_of(own, [&](const auto& each) { return processes[each.first] != each.second; });
  });
  return known;
}

/// The oldest first.
std::vector<JobStart> starts_among(const fs::path& root, const JobFiles& job, const WriterIds& ids) try {
  std::map<fs::path, std::uint64_t> writer_of;
  for (const std::uint64_t id : ids) {
    for (const StoredFile& file : job.at(id).files) writer_of[root / file.path] = id;
  }
  std::vector<JobStart> starts;
  for (const RecordedJob& run : open_runs(root, writers_among(job, ids))) {
    std::set<std::uint64_t> own;
    for (const fs::path& file : run.files()) own.insert(writer_of.at(file));
    starts.push_back(
        {.writers = {own.begin(), own.end()}, .is_whole = run.outline().missing_ranks().empty()});
  }
  std::ranges::reverse(starts);
  return starts;
} catch (const std::exception& error) {
  return {{.writers = ids, .error = error.what()}};
}

std::map<std::string, WriterIds> others_by_folder(const JobFiles& job, const std::vector<JobStart>& starts) {
  std::set<std::uint64_t> taken;
  for (const JobStart& start : starts) taken.insert(start.writers.begin(), start.writers.end());
  std::map<std::string, WriterIds> others;
  for (const auto& [id, writer] : job) {
    if (!taken.contains(id)) others[folder_of_writer(writer)].push_back(id);
  }
  return others;
}

/// A launcher's own socket calls, say. They go with a run in their folder, to be deleted with it.
void add_writers_of_no_run(const JobFiles& job, std::vector<JobStart>& starts) {
  std::map<std::string, std::size_t> places;
  for (std::size_t at = 0; at < starts.size(); ++at) {
    for (const StoredWriter* writer : writers_among(job, starts[at].writers))
      places[folder_of_writer(*writer)] = at;
  }
  for (auto& [folder, ids] : others_by_folder(job, starts)) {
    if (places.contains(folder)) {
      starts[places[folder]].bystanders = std::move(ids);
    } else {
      starts.push_back(
          {.writers = std::move(ids), .error = "none of its processes recorded an NCCL communicator"});
    }
  }
}

}  // namespace

StoredWriters writers_among(const JobFiles& job, const WriterIds& ids) {
  return transformed(ids, [&job](std::uint64_t id) { return &job.at(id); });
}

Stamp stamp_of(const StoredWriters& writers) {
  Stamp stamp = 0;
  for (const StoredWriter* writer : writers) stamp += writer->stamp;
  return stamp;
}

std::vector<RecordedJob> open_runs(const fs::path& root, const StoredWriters& writers) {
  std::vector<fs::path> paths;
  for (const StoredWriter* writer : writers) {
    for (const StoredFile& file : writer->files) paths.push_back(root / file.path);
  }
  std::ranges::sort(paths);
  Catalogue catalogue;
  catalogue.scan_files(paths);
  Signs signs = Signs::stopped;
  for (const StoredWriter* writer : writers)
    signs = std::max(signs, writer->open ? writer->signs : Signs::stopped);
  std::vector<RecordedJob> runs;
  for (Catalogue::Attempt& attempt : catalogue.newest_first()) {
    if (attempt.under_rccl) continue;
    // Whether it runs is told by how long ago its last sign of life was.
    constexpr Nanos kCenturyAhead = std::chrono::years{100};
    if (signs != Signs::unknown)
      attempt.read_at = signs == Signs::moving ? Nanos{} : attempt.read_at + kCenturyAhead;
    std::ranges::move(jobs_of(attempt), std::back_inserter(runs));
  }
  return runs;
}

std::vector<JobStart> split_into_starts(const fs::path& root, const JobFiles& job,
                                        const std::vector<JobStart>& known) {
  std::vector<JobStart> starts = still_standing(job, known);
  // A folder with every rank of a run needs no other, and must not be mixed with one: the same process may
  // have recorded into both. The rest may be a run's hosts, each in a folder of its own.
  const std::map<std::string, WriterIds> folders = others_by_folder(job, starts);
  WriterIds pieces;
  for (const auto& [folder, ids] : folders) {
    for (JobStart& start : starts_among(root, job, ids)) {
      if (start.is_whole || !start.error.empty() || folders.size() == 1) {
        starts.push_back(std::move(start));
      } else {
        pieces.insert(pieces.end(), start.writers.begin(), start.writers.end());
      }
    }
  }
  if (!pieces.empty()) std::ranges::move(starts_among(root, job, pieces), std::back_inserter(starts));
  for (JobStart& start : starts) {
    start.stamp = stamp_of(writers_among(job, start.writers));
    start.bystanders.clear();
  }
  add_writers_of_no_run(job, starts);
  return starts;
}

}  // namespace collsight::jobs
