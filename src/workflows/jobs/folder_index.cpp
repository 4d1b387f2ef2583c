#include "workflows/jobs/folder_index.hpp"

#include <sys/stat.h>

#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "model/check_facts.hpp"
#include "trace/liveness.hpp"
#include "trace/segment_reader.hpp"
#include "trace/start_order.hpp"
#include "trace/writer_trace.hpp"

namespace collsight::jobs {
namespace {

namespace fs = std::filesystem;

constexpr FileKind kAnySegment{.begins = {format::kSegmentMagic.data(), format::kSegmentMagic.size()}};

std::optional<StoredFile> stored_file(const fs::path& root, const std::string& path) {
  const std::string whole = root / path;
  struct stat status {};
  if (::lstat(whole.c_str(), &status) != 0) return std::nullopt;
  const bool is_link = S_ISLNK(status.st_mode);
  if ((is_link && ::stat(whole.c_str(), &status) != 0) || !S_ISREG(status.st_mode)) return std::nullopt;
  return StoredFile{path,
                    static_cast<Bytes>(status.st_size),
                    std::chrono::seconds{status.st_mtim.tv_sec} + Nanos{status.st_mtim.tv_nsec},
                    status.st_ino,
                    is_link,
                    static_cast<Bytes>(std::min<std::int64_t>(status.st_size, status.st_blocks * S_BLKSIZE))};
}

WriterIdentity identity_in(const SegmentReader& segment) {
  const format::Fields& process = segment.process();
  return {std::string(format::field(process, "job")),
          std::string(format::field(process, "host")),
          number_field(process, "pid").value_or(0),
          std::string(format::field(process, "started")),
          number_field(process, "attempt").value_or(0),
          boot_of(process),
          segment.header().clocks[0]};
}

/// What file systems and macOS add of their own, and the metrics that a follower may write into the folder.
bool is_passed_over(std::string_view name) {
  return name == "lost+found" || name == ".snapshot" || name == ".snapshots" || name.starts_with("._") ||
         name.ends_with(".prom") || name.ends_with(".tmp");
}

/// Also one that has not ended, or was killed.
bool holds_a_check(const RunFolder& folder) {
  std::error_code absent;
  return fs::exists(folder.ranks() / ".check", absent) || is_check_folder(folder);
}

}  // namespace

std::string parent_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string::npos ? 0 : slash);
}

Stamp StoredFile::stamp() const {
  const std::array<format::Word, 3> words{bytes, static_cast<format::Word>(written.count()), inode};
  return format::checksum(words, std::hash<std::string>{}(path));
}

std::string StoredFile::folder() const { return parent_of(path); }

class FolderIndex::Scan {
 public:
  Scan(const fs::path& root, Known before) : root_(root), before_(std::move(before)) {}

  /// Gives the stamp of what is no job's.
  Stamp add_folder(const std::string& folder, bool of_a_check) {
    const bool is_check = holds_a_check({root_ / folder});
    if (is_check) contents.checks.insert(folder);
    std::error_code error;
    Stamp others = 0;
    std::vector<StoredFile> stacks;
    std::vector<StoredFile> rest;
    Processes processes;
    for (fs::directory_iterator entry(root_ / folder, error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string name = entry->path().filename();
      const std::string path = fs::path(folder) / name;
      if (is_passed_over(name)) continue;
      if (std::error_code gone; !entry->is_symlink(gone) && entry->is_directory(gone)) {
        const bool is_a_part = is_check && (name == RunFolder{}.recording() || name == RunFolder{}.ranks());
        others += add_folder(path, of_a_check || is_a_part);
      } else if (std::optional<StoredFile> file = stored_file(root_, path); !file) {
        continue;
      } else if (!of_a_check && is_segment_name(name)) {
        add_segment(*std::move(file), processes);
      } else if (!of_a_check && name.ends_with(kStacksSuffix)) {
        stacks.push_back(*std::move(file));
      } else {
        others += rest.emplace_back(*std::move(file)).stamp();
      }
    }
    if (error && folder.empty()) throw Error("{}: cannot read: {}", root_.string(), error.message());
    if (error && error != std::errc::no_such_file_or_directory)
      contents.closed_folders[folder] = error.message();
    for (StoredFile& file : stacks) add_stacks(std::move(file), processes);
    if (!processes.empty()) add_named_files(folder, rest, processes);
    return contents.other_files[folder] = others;
  }

  FolderContents contents;
  Known known;

 private:
  /// The writers of each host and process id, by when they began.
  using Processes = std::map<std::pair<std::string, int>, std::map<Nanos, StoredWriter*>>;

  /// A store to a mapped file need not change its stamp, so an open header is read until it stands still.
  const KnownHeader& header_of(const StoredFile& file) {
    const auto before = before_.headers.find(file.path);
    const bool is_new = before == before_.headers.end();
    KnownHeader header = is_new ? KnownHeader() : before->second;
    if (header.stamp == file.stamp() && header.signs == Signs::stopped) {
      known.writers.try_emplace(header.writer, before_.writers.at(header.writer));
      return known.headers[file.path] = header;
    }
    const auto now = std::chrono::steady_clock::now();
    const SegmentReader segment(root_ / file.path);
    const format::WriterStatus& status = segment.header().status;
    if (is_new || header.status.alive_ticks != status.alive_ticks) {
      header.changed = std::chrono::steady_clock::now();
      header.signs = is_new ? Signs::unknown : Signs::moving;
    }
    if (!format::is_open(status.state) || now - header.changed > kLongestSilence)
      header.signs = Signs::stopped;
    known.writers.try_emplace(segment.header().writer, identity_in(segment));
    return known.headers[file.path] = {file.stamp(), segment.header().writer, status, header.changed,
                                       header.signs};
  }

  void add_named_files(const std::string& folder, const std::vector<StoredFile>& files,
                       const Processes& processes) {
    std::set<std::string> ids;
    for (const auto& [process, writers] : processes) {
      for (const auto& [began, writer] : writers) ids.insert(writer->identity.job);
    }
    for (const StoredFile& file : files) {
      std::string name = fs::path(file.path).filename();
      std::ranges::replace_if(
          name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
      const std::vector<std::string_view> words = split(name, ' ');
      for (const std::string& word : std::set<std::string>(words.begin(), words.end())) {
        if (!word.empty() && ids.contains(word)) contents.named_files[{folder, word}].push_back(file);
      }
    }
  }

  void add_segment(StoredFile file, Processes& processes) try {
    const KnownHeader& header = header_of(file);
    const WriterIdentity& identity = known.writers.at(header.writer);
    StoredWriter& writer = contents.jobs[identity.job][header.writer];
    writer.identity = identity;
    writer.open &= format::is_open(header.status.state);
    writer.signs = std::max(writer.signs, header.signs);
    writer.staged |= header.status.state == format::WriterState::copied;
    writer.stamp += file.stamp() + header.status.alive_ticks + static_cast<Stamp>(header.status.state);
    writer.files.push_back(std::move(file));
    processes[{identity.host, identity.pid}][Nanos{identity.began.realtime_ns}] = &writer;
  } catch (const Error& error) {
    // A running job deletes its oldest segments.
    if (!stored_file(root_, file.path)) return;
    const bool is_ours = is_of_kind(root_ / file.path, kAnySegment);
    contents.refused.push_back({std::move(file), error.what(), is_ours});
  }

  /// A container that is started again has the same process ids.
  void add_stacks(StoredFile file, const Processes& processes) try {
    const auto before = before_.stacks.find(file.path);
    const StacksHeader header =
        before != before_.stacks.end() ? before->second : read_stacks_header(root_ / file.path);
    known.stacks[file.path] = header;
    const auto process = processes.find({header.host, header.pid});
    if (process == processes.end()) return;
    const auto later = process->second.upper_bound(header.realtime);
    StoredWriter& writer = *(later == process->second.begin() ? later : std::prev(later))->second;
    writer.stamp += file.stamp();
    writer.stacks.push_back(std::move(file));
  } catch (const Error&) {
    // It is not known to be collsight's, so it is left alone.
    return;
  }

  const fs::path& root_;
  Known before_;
};

FolderContents FolderIndex::scan() {
  Scan scan(root_, std::exchange(known_, {}));
  scan.add_folder("", false);
  known_ = std::move(scan.known);
  return std::move(scan.contents);
}

}  // namespace collsight::jobs
