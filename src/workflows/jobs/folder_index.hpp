// collsight's files in a folder and below it, sorted by job id and writer from their headers alone.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "probes/format/layout.hpp"
#include "trace/stacks_file.hpp"

namespace collsight::jobs {

/// Changes whenever what it stands for does. That of several things is the sum of theirs.
using Stamp = std::uint64_t;

struct StoredFile {
  std::string path;  ///< Within the folder, as are all the paths here.
  Bytes bytes = 0;
  Nanos written{};
  std::uint64_t inode = 0;
  bool is_link = false;
  Bytes disk_bytes = 0;  ///< Less, if it has holes or is compressed.

  [[nodiscard]] Stamp stamp() const;
  [[nodiscard]] std::string folder() const;
};

/// What a writer's headers all say.
struct WriterIdentity {
  std::string job;
  std::string host;
  int pid = 0;
  std::string started;
  int restarts = 0;
  std::optional<std::string> boot;
  format::ClockPair began{};
};

/// What looks at different times show, whatever the hosts' wall clocks say. Of several, the last here holds.
enum class Signs : std::uint8_t { stopped, unknown, moving };

struct StoredWriter {
  WriterIdentity identity;
  bool open = true;     ///< It still writes, or was killed.
  bool staged = false;  ///< Its files here are copies.
  Signs signs = Signs::stopped;
  Stamp stamp = 0;                 ///< Of its files and its signs of life.
  std::vector<StoredFile> files;   ///< Segments and summaries.
  std::vector<StoredFile> stacks;  ///< Its process's.
};

struct RefusedFile {
  StoredFile file;
  std::string reason;
  bool is_ours = false;  ///< It begins as a segment does.
};

/// The files of one job id, or of none.
using JobFiles = std::map<std::uint64_t, StoredWriter>;

struct FolderContents {
  std::map<std::string, JobFiles> jobs;
  std::vector<RefusedFile> refused;
  std::map<std::string, std::string> closed_folders;  ///< With the reason.
  std::set<std::string> checks;                       ///< Their recordings are not among the jobs.
  std::map<std::string, Stamp> other_files;           ///< For each folder, of all else in it and below.
  /// By folder and job id: the other files there whose names have that id as a word, as in slurm-4711.out.
  std::map<std::pair<std::string, std::string>, std::vector<StoredFile>> named_files;
};

class FolderIndex {
 public:
  explicit FolderIndex(std::filesystem::path root) : root_(std::move(root)) {}

  /// Reads only the headers that may have changed since the last call. It enters no link to a folder.
  FolderContents scan();

 private:
  struct KnownHeader {
    Stamp stamp = 0;
    std::uint64_t writer = 0;
    format::WriterStatus status{};
    std::chrono::steady_clock::time_point changed;
    /// Once they have stopped, it is read again only when its file's stamp changes.
    Signs signs = Signs::unknown;
  };
  struct Known {
    std::map<std::string, KnownHeader> headers;
    std::map<std::uint64_t, WriterIdentity> writers;
    std::map<std::string, StacksHeader> stacks;
  };
  class Scan;

  std::filesystem::path root_;
  Known known_;
};

/// "" for a path at the top.
std::string parent_of(const std::string& path);

}  // namespace collsight::jobs
