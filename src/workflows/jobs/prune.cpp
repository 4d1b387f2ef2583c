#include "workflows/jobs/prune.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "import/moment.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/system_files.hpp"
#include "workflows/jobs/census.hpp"

namespace collsight::jobs {
namespace {

/// Seen from another host, a rank that is suspended looks like one that was killed.
constexpr Nanos kLongestSuspension = std::chrono::days{1};

/// All starts of one job.
struct WholeJob {
  PrunedJob about;
  std::vector<const StoredFile*> files;
  bool may_run = false;
};

/// A writer holds a lock on each file that it maps, which shows it from outside its container too.
bool is_locked(const std::filesystem::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool is_recent(const StoredFile& file, Nanos now) { return now - file.written < kLongestSuspension; }

/// Whether that very process is there, and not just a zombie or another with its id.
bool process_lives(const WriterIdentity& process) {
  constexpr std::size_t kStartAfterName = 20;
  const std::string status = record::read_text(fmt::format("/proc/{}/stat", process.pid));
  const auto figures = split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
  return figures.size() > kStartAfterName && figures[1] != "Z" && figures[kStartAfterName] == process.started;
}

/// One that has closed may open another, as a job does that makes its communicators anew.
bool may_still_write(const StoredWriter& writer, const std::filesystem::path& root, Nanos now) {
  static const std::string this_boot = fmt::format("{}/{}/", record::host_name(), record::boot_id());
  const bool is_here = writer.identity.boot && writer.identity.boot->starts_with(this_boot);
  if (is_here && process_lives(writer.identity)) return true;
  const bool lock_tells = is_here && !writer.staged;
  return writer.open && std::ranges::any_of(writer.files, [&](const StoredFile& file) {
           return (!lock_tells && is_recent(file, now)) || is_locked(root / file.path);
         });
}

/// The oldest first.
std::vector<WholeJob> whole_jobs(std::span<const FoundRun> runs, const std::filesystem::path& root,
                                 Nanos now) {
  std::map<std::size_t, WholeJob> by_number;
  for (const FoundRun& run : runs) {
    WholeJob& job =
        by_number.try_emplace(run.listed.job, PrunedJob{run.listed.name, run.listed.folder}).first->second;
    const auto add = [&job](const StoredFile& file) {
      job.about.written_unix_ns = std::max(job.about.written_unix_ns, file.written.count());
      if (file.is_link) return;
      job.files.push_back(&file);
      job.about.bytes += file.disk_bytes;
      ++job.about.files;
    };
    StoredWriters writers = run.writers;
    writers.insert(writers.end(), run.bystanders.begin(), run.bystanders.end());
    for (const StoredWriter* writer : writers) {
      job.may_run |= may_still_write(*writer, root, now);
      std::ranges::for_each(writer->files, add);
      std::ranges::for_each(writer->stacks, add);
    }
    for (const RefusedFile* refused : run.refused) {
      // It may be a newer collsight's, of a job that runs.
      job.may_run |=
          refused->is_ours && (is_recent(refused->file, now) || is_locked(root / refused->file.path));
      if (refused->is_ours) add(refused->file);
    }
  }
  std::vector<WholeJob> jobs;
  for (auto& [number, job] : by_number) {
    if (!job.files.empty()) jobs.push_back(std::move(job));
  }
  std::ranges::stable_sort(jobs, {}, [](const WholeJob& job) { return job.about.written_unix_ns; });
  return jobs;
}

/// Step by step, since the owner of a folder may have put a link in its place since it was read.
Descriptor open_within(const Descriptor& root, const std::string& folder) {
  constexpr int kFlags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  Descriptor place(::openat(root.get(), ".", kFlags));
  for (const std::filesystem::path& step : std::filesystem::path(folder)) {
    if (place) place = Descriptor(::openat(place.get(), step.c_str(), kFlags));
  }
  return place;
}

/// Gives why it could not. A file that is gone already is no failure.
std::optional<std::string> delete_unchanged(const Descriptor& root, const StoredFile& file) {
  const Descriptor folder = open_within(root, file.folder());
  const std::string name = std::filesystem::path(file.path).filename();
  if (struct stat status{};
      folder && ::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
    if (status.st_ino != file.inode || static_cast<Bytes>(status.st_size) != file.bytes)
      return "it has just changed";
    if (::unlinkat(folder.get(), name.c_str(), 0) == 0) return std::nullopt;
  }
  return errno == ENOENT ? std::nullopt : std::optional(last_system_error());
}

void remove_if_empty(const Descriptor& root, std::string folder) {
  for (; !folder.empty(); folder = parent_of(folder)) {
    const Descriptor parent = open_within(root, parent_of(folder));
    if (::unlinkat(parent.get(), std::filesystem::path(folder).filename().c_str(), AT_REMOVEDIR) != 0) return;
  }
}

/// Leaves in `job.about` what was deleted. It tells of the job's first failure alone.
void delete_job(const std::filesystem::path& folder, WholeJob& job, std::vector<std::string>& failures) {
  const Descriptor root(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  std::set<std::string> folders;
  for (const StoredFile* file : job.files) {
    folders.insert(file->folder());
    const std::optional<std::string> failure = delete_unchanged(root, *file);
    if (!failure) continue;
    if (job.about.files-- == job.files.size())
      failures.push_back(fmt::format("{}: cannot delete: {}", (folder / file->path).string(), *failure));
    job.about.bytes -= file->disk_bytes;
  }
  for (const std::string& each : folders) remove_if_empty(root, each);
}

}  // namespace

Nanos parse_age(std::string_view text) {
  const std::optional<Nanos> age = length_in(text);
  if (age && !to_number<double>(trimmed(text))) return *age;
  throw Error(R"("{}" is not an age; expected a number with d, h, m or s, as in 30d)", printable(text));
}

Bytes parse_size_limit(std::string_view text) {
  if (to_number<double>(trimmed(text)).value_or(0) > 0)
    throw Error(R"("{}" has no unit; expected a size such as 500G, or 500B for bytes)", printable(text));
  return parse_bytes(text);
}

Pruning prune(const std::filesystem::path& folder, const PruneLimits& limits) {
  const Nanos now = std::chrono::system_clock::now().time_since_epoch();
  const FolderContents contents = FolderIndex(folder).scan();
  std::vector<WholeJob> jobs = whole_jobs(Census(folder).take(contents), folder, now);
  Pruning pruning{limits};
  for (const WholeJob& job : jobs) pruning.bytes_left += job.about.bytes;
  // What could not be deleted must not cost a newer job its place.
  Bytes counted_bytes = pruning.bytes_left;
  Bytes spared_bytes = 0;
  for (const WholeJob& job : jobs) spared_bytes += job.may_run ? job.about.bytes : 0;
  // Nor must one job that alone is beyond the limit cost all the others theirs.
  const bool is_beyond_reach = limits.size > Bytes{0} && spared_bytes > limits.size;
  if (is_beyond_reach) {
    counted_bytes -= spared_bytes;
    pruning.failures.push_back(fmt::format(
        "{}: jobs that may still run take {}, which is beyond --prune-to; it was applied to the others",
        folder.string(), show_bytes(spared_bytes)));
  }
  for (WholeJob& job : jobs) {
    const bool too_old = limits.age && now - Nanos{job.about.written_unix_ns} > *limits.age;
    if (!too_old && !(limits.size && counted_bytes > *limits.size)) break;
    if (job.may_run) {
      pruning.spared.push_back(job.about.name);
      continue;
    }
    counted_bytes -= job.about.bytes;
    if (!limits.dry_run) delete_job(folder, job, pruning.failures);
    pruning.bytes_left -= job.about.bytes;
    if (job.about.files > 0) pruning.pruned.push_back(job.about);
  }
  return pruning;
}

}  // namespace collsight::jobs
