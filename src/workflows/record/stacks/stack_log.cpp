#include "workflows/record/stacks/stack_log.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "probes/writer/disk_share.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::record {
namespace {

/// Two files are kept. They hold half a day of a PyTorch job's samples or more.
constexpr Bytes kFullStacksFile = Bytes{4} << 20U;
constexpr Bytes kLargestSample = Bytes{2} << 20U;

}  // namespace

StackLog::StackLog(const std::filesystem::path& folder, pid_t process)
    : folder_(folder),
      header_{host_name(), process, std::chrono::steady_clock::now().time_since_epoch(),
              std::chrono::system_clock::now().time_since_epoch()} {}

std::string StackLog::file(int number) const {
  std::string host = header_.host;
  std::ranges::replace_if(
      host, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
  return folder_ /
         fmt::format("{}.{}.{:x}.{}{}", host, header_.pid, header_.realtime.count(), number, kStacksSuffix);
}

/// Later lines refer to the frames of earlier ones, so a file cannot go on after a line that was dropped.
void StackLog::begin_file() {
  if (written_ > 0) ::unlink(file(number_++ - 1).c_str());
  encoder_ = {};
  written_ = 0;
  waiting_.clear();
}

void StackLog::add(const StackSample& sample) {
  if (written_ == 0 && waiting_.empty()) waiting_ = StacksEncoder::header_line(header_);
  const std::string lines = encoder_.lines_of(sample);
  if (lines.size() <= kLargestSample) waiting_ += lines;
  if (lines.size() <= kLargestSample && written_ + waiting_.size() < kFullStacksFile) return;
  flush();
  begin_file();
}

void StackLog::flush() {
  if (waiting_.empty()) return;
  // Closing the file is what makes NFS show it to other hosts.
  if (DiskShare(folder_).allows(1) && OpenFile(file(number_), O_WRONLY | O_CREAT | O_NOFOLLOW)
                                          .write(waiting_.data(), waiting_.size(), written_)) {
    written_ += waiting_.size();
    waiting_.clear();
  }
}

}  // namespace collsight::record
