#include "worker/progress.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "worker/rank_locations.hpp"

namespace collsight::bench {
namespace {

constexpr std::array<std::string_view, 6> kStateNames{"connecting", "running", "finished",
                                                      "failed",     "died",    "stopped"};
constexpr std::size_t kLongestText = 600;
/// Holds a whole line and a part of the next, even if every byte of their texts was escaped.
constexpr std::size_t kTailBytes = 8192;
constexpr int kOrphanedStatus = 2;

std::optional<Progress> parse_progress(std::string_view line) {
  const std::vector<std::string_view> fields = split(line, '\t');
  if (fields.size() != 7) return std::nullopt;
  const auto* state = std::ranges::find(kStateNames, fields[1]);
  if (state == kStateNames.end()) return std::nullopt;
  return Progress{.unix_us = to_number<std::int64_t>(fields[0]).value_or(0),
                  .state = static_cast<RankState>(state - kStateNames.begin()),
                  .host = std::string(fields[2]),
                  .pid = to_number<int>(fields[3]).value_or(0),
                  .calls = to_number<std::uint64_t>(fields[4]).value_or(0),
                  .series = to_number<std::size_t>(fields[5]).value_or(0),
                  .text = std::string(fields[6])};
}

}  // namespace

std::filesystem::path progress_file(const std::filesystem::path& folder, int rank) {
  return folder / fmt::format("{}.progress", rank);
}

std::optional<Progress> read_progress(const std::filesystem::path& file) {
  const Descriptor opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened) return std::nullopt;
  std::array<char, kTailBytes> tail{};
  const off_t from = std::max<off_t>(0, ::lseek(opened.get(), 0, SEEK_END) - off_t{kTailBytes});
  const ssize_t got = std::max<ssize_t>(0, ::pread(opened.get(), tail.data(), tail.size(), from));
  const std::vector<std::string_view> lines = split({tail.data(), static_cast<std::size_t>(got)}, '\n');
  return lines.size() < 2 ? std::nullopt : parse_progress(lines[lines.size() - 2]);
}

bool append_progress(const std::filesystem::path& file, Progress progress) {
  progress.unix_us = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds{1};
  const std::string line = fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\n", progress.unix_us,
                                       kStateNames.at(static_cast<std::size_t>(progress.state)),
                                       printable(progress.host), progress.pid, progress.calls,
                                       progress.series, printable(progress.text.substr(0, kLongestText)));
  // NFS shows other hosts what was written only once the file is closed.
  const Descriptor opened(::open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  return opened && ::write(opened.get(), line.data(), line.size()) == static_cast<ssize_t>(line.size());
}

ProgressLog::ProgressLog(std::filesystem::path file)
    : file_(std::move(file)),
      progress_{.host = host_place().location.host, .pid = ::getpid(), .text = "connecting"} {
  if (!write()) throw Error("{}: cannot write: {}", file_.string(), last_system_error());
  writer_ = std::jthread([this, parent = ::getppid()](const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, stop, kProgressPeriod, [&stop] { return stop.stop_requested(); })) {
      if (::getppid() != parent) ::_exit(kOrphanedStatus);
      if (progress_.state <= RankState::running) write();
    }
  });
}

void ProgressLog::begin_series(std::size_t completed, std::string text) {
  const std::lock_guard lock(mutex_);
  const bool first = std::exchange(progress_.state, RankState::running) == RankState::connecting;
  progress_.series = completed;
  progress_.text = std::move(text);
  if (first) write();
}

void ProgressLog::end(RankState state, std::string text) {
  const std::lock_guard lock(mutex_);
  progress_.state = state;
  progress_.text = std::move(text);
  write();
}

bool ProgressLog::write() {
  progress_.calls = calls_.load(std::memory_order_relaxed);
  return append_progress(file_, progress_);
}

}  // namespace collsight::bench
