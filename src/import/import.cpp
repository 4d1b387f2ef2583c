#include "import/import.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "import/content.hpp"
#include "import/nccl/debug_lines.hpp"
#include "import/pytorch/flight_recorder.hpp"

namespace collsight {
namespace {

namespace fs = std::filesystem;
using imports::Content;

constexpr std::size_t kMostFiles = 200'000;

struct FoundFile {
  fs::path path;

  bool in_folder = false;
  Content content;
  std::string failure;
};

/// Hidden files and links to folders are passed over.
void add_folder(const fs::path& folder, std::vector<FoundFile>& files) {
  const auto first = std::ssize(files);
  std::error_code failure;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, failure),
       end;
       !failure && entry != end; entry.increment(failure)) {
    std::error_code gone;
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(gone)) {
      files.push_back({entry->path(), true});
    }
    if (files.size() > kMostFiles)
      throw Error("{}: holds more than {} files, which is the limit", folder.string(), kMostFiles);
  }
  if (failure) throw Error("{}: cannot read: {}", folder.string(), failure.message());
  std::ranges::sort(files.begin() + first, files.end(), {}, &FoundFile::path);
}

std::vector<FoundFile> read_files(std::span<const fs::path> paths) {
  std::vector<FoundFile> files;
  for (const fs::path& path : paths) {
    std::error_code absent;
    if (path != "-" && fs::is_directory(path, absent)) {
      add_folder(path, files);
    } else {
      files.push_back({path});
    }
  }
  // A file that is named twice would count twice.
  std::set<fs::path> seen;
  std::vector<FoundFile> distinct;
  for (FoundFile& file : files) {
    std::error_code absent;
    const fs::path real = fs::canonical(file.path, absent);
    if (seen.insert(absent ? file.path : real).second) distinct.push_back(std::move(file));
  }
  for_each_index(distinct.size(), [&distinct](std::size_t at) {
    try {
      distinct[at].content = imports::read_content(distinct[at].path);
    } catch (const Error& error) {
      distinct[at].failure = error.what();
    }
  });
  return distinct;
}

/// A pattern such as logs/* may well take in a stray file, so only a path with nothing else to show is
/// refused.
void refuse_if_nothing_is_known(std::span<const FoundFile> files, const fs::path& first_path) {
  for (const FoundFile& file : files) {
    if (!file.in_folder && !file.failure.empty()) throw Error("{}", file.failure);
  }
  if (std::ranges::any_of(files, [](const FoundFile& file) { return !file.content.formats.empty(); })) return;
  for (const FoundFile& file : files) {
    const std::string& cause = file.failure.empty() ? file.content.remark : file.failure;
    if (!cause.empty() && (!file.in_folder || !cause.ends_with("is empty"))) throw Error("{}", cause);
  }
  throw Error(
      "{}: holds neither a recording nor measurements, nor the output of nccl-tests, OSU, NCCL_DEBUG, NCCL "
      "Inspector, "
      "VTimeline, or PyTorch's profiler or flight recorder; make a recording with: collsight record -o DIR "
      "-- COMMAND",
      first_path == "-" ? "standard input" : first_path.string());
}

std::string first_few(std::vector<std::string> names) {
  constexpr std::size_t kShown = 3;
  const std::size_t count = names.size();
  names.resize(std::min(count, kShown));
  return joined(names, ", ") + (count > kShown ? fmt::format(" and {} more", count - kShown) : "");
}

void note_files(std::span<const FoundFile> files, Evidence& evidence, imports::Unread& unread) {
  std::vector<std::string> unknown;
  std::vector<std::string> cut_short;
  for (const FoundFile& file : files) {
    unread.add(file.content.unread);
    for (const std::string& format : file.content.formats) ++evidence.formats[format];
    evidence.files += file.content.formats.empty() ? 0 : 1;
    if (!file.failure.empty()) {
      unread.add(file.failure, 0, "the file was left out");
    } else if (file.content.formats.empty()) {
      unknown.push_back(file.content.name);
    } else if (file.content.cut_short) {
      cut_short.push_back(file.content.name);
    }
  }
  if (!cut_short.empty())
    evidence.notes.push_back(fmt::format("Cut short, and read as far as it goes: {}.", first_few(cut_short)));
  if (!unknown.empty())
    evidence.notes.push_back(
        fmt::format("In no format that collsight reads, and left out: {}.", first_few(unknown)));
}

/// Each file of collsight's own is a run, or as many as it has cycles.
void add_own_measurements(Measurements measurements, Evidence& evidence, int& runs) {
  const int first = runs;
  for (Series& series : measurements.series) {
    runs = std::max(runs, first + series.run.value_or(0) + 1);
    if (first > 0) series.run = first + series.run.value_or(0);
  }
  imports::add_measurements(std::move(measurements), evidence);
}

/// One trace is made, from the format that shows most.
void add_trace(std::span<FoundFile> files, const std::string& run, Evidence& evidence,
               imports::Unread& unread) {
  std::vector<imports::Timeline> timelines;
  std::vector<imports::VTimelineLog> logs;
  std::vector<imports::InspectedSide> sides;
  for (FoundFile& file : files) {
    Content& content = file.content;
    if (content.kineto) timelines.push_back(*std::move(content.kineto));
    if (content.vtimeline) logs.push_back(*std::move(content.vtimeline));
    if (content.dump) evidence.dumps.push_back(*std::move(content.dump));
    std::ranges::move(content.inspected, std::back_inserter(sides));
  }
  std::vector<std::string>& notes = evidence.notes;
  if (!evidence.dumps.empty()) {
    imports::order_dumps(evidence.dumps, notes);
    evidence.dumped_calls = imports::trace_of(evidence.dumps);
  }
  const auto offer = [&](std::string_view format, bool present, const auto& make) {
    if (!present) return;
    if (evidence.trace) {
      if (format != kFlightFormat)
        notes.push_back(
            fmt::format("The {} files were left out for the {} ones; give them alone to read them.", format,
                        evidence.trace_format));
      return;
    }
    try {
      evidence.trace = make();
      evidence.trace_format = format;
    } catch (const Error& error) {
      if (evidence.formats.size() == 1 || !run.empty()) throw;
      notes.push_back(fmt::format("{}.", error.what()));
    }
  };
  offer("Kineto", !timelines.empty(), [&] { return trace_of(std::move(timelines), run, notes); });
  offer("NCCL Inspector", !sides.empty(), [&] { return trace_of(std::move(sides), run, notes, unread); });
  offer("VTimeline", !logs.empty(),
        [&] { return trace_of(timelines_of(std::move(logs), unread), run, notes); });
  offer(kFlightFormat, !evidence.dumps.empty(), [&] { return evidence.dumped_calls; });
}

}  // namespace

Evidence import_files(std::span<const fs::path> paths, const ImportChoices& choices) {
  std::vector<FoundFile> files = read_files(paths);
  refuse_if_nothing_is_known(files, paths.front());
  Evidence evidence;
  imports::Unread unread;
  note_files(files, evidence, unread);

  std::vector<imports::BenchmarkSweep> sweeps;
  for (FoundFile& file : files) {
    std::ranges::move(file.content.sweeps, std::back_inserter(sweeps));
    imports::merge(evidence.log, std::move(file.content.log));
  }
  if (!sweeps.empty()) imports::add_sweeps(std::move(sweeps), choices, evidence, unread);
  int runs = static_cast<int>(evidence.runs.size());
  for (FoundFile& file : files) {
    if (file.content.measurements)
      add_own_measurements(*std::move(file.content.measurements), evidence, runs);
  }

  add_trace(files, choices.run, evidence, unread);

  evidence.unread = unread.count();
  if (evidence.unread > 0)
    evidence.notes.insert(
        evidence.notes.begin(),
        fmt::format("Could not read {}: {}.", counted(evidence.unread, "row"), unread.places()));
  return evidence;
}

}  // namespace collsight
