#include "launch/progress_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/lookup.hpp"
#include "base/text.hpp"

namespace collsight::launch {
namespace {

constexpr std::size_t kLongestText = 600;
/// Holds a whole line and a part of the next, even if every byte of their texts was escaped.
constexpr std::size_t kTailBytes = 8192;

/// Seven fields, and two more for an exit.
RankStatus parse_progress(std::string_view line) {
  const std::vector<std::string_view> fields = split(line, '\t');
  if (fields.size() != 7 && fields.size() != 9) return {};
  const std::optional<RankState> state = named_among<RankState>(kStateNames, fields[1]);
  if (!state) return {};
  const auto whole = [&fields](std::size_t at) { return to_number<int>(fields[at]).value_or(0); };
  return {.progress = Progress{.unix_us = to_number<std::int64_t>(fields[0]).value_or(0),
                               .state = *state,
                               .host = std::string(fields[2]),
                               .pid = whole(3),
                               .calls = to_number<std::uint64_t>(fields[4]).value_or(0),
                               .series = to_number<std::size_t>(fields[5]).value_or(0),
                               .text = std::string(fields[6])},
          .exit = fields.size() == 9 ? std::optional(Exit{whole(7), whole(8)}) : std::nullopt};
}

}  // namespace

std::filesystem::path progress_file(const std::filesystem::path& folder, int rank) {
  return folder / fmt::format("{}.progress", rank);
}

RankStatus read_progress(const std::filesystem::path& file) {
  const Descriptor opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened) return {};
  std::array<char, kTailBytes> tail{};
  const off_t from = std::max<off_t>(0, ::lseek(opened.get(), 0, SEEK_END) - off_t{kTailBytes});
  const ssize_t got = std::max<ssize_t>(0, ::pread(opened.get(), tail.data(), tail.size(), from));
  const std::vector<std::string_view> lines = split({tail.data(), static_cast<std::size_t>(got)}, '\n');
  return lines.size() < 2 ? RankStatus{} : parse_progress(lines[lines.size() - 2]);
}

bool append_progress(const std::filesystem::path& file, const Progress& progress, std::optional<Exit> exit) {
  const std::string line = fmt::format(
      "{}\t{}\t{}\t{}\t{}\t{}\t{}{}\n",
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds{1},
      kStateNames.at(static_cast<std::size_t>(progress.state)), printable(progress.host), progress.pid,
      progress.calls, progress.series, printable(progress.text.substr(0, kLongestText)),
      exit ? fmt::format("\t{}\t{}", exit->status, exit->signal) : "");
  // NFS shows other hosts what was written only once the file is closed.
  const Descriptor opened(::open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  return opened && ::write(opened.get(), line.data(), line.size()) == static_cast<ssize_t>(line.size());
}

}  // namespace collsight::launch
