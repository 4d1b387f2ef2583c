#include "probes/cupti/timeline_log.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "probes/writer/environment.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::cupti {
namespace {

constexpr std::uint64_t kRotationBytes = std::uint64_t{200} << 20U;
constexpr int kOlderFiles = 5;

void append_number(std::string& text, std::uint64_t number) {
  std::array<char, 20> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

/// A write past the process's limit on file size would raise a signal that ends the job.
bool passes_size_limit(std::uint64_t bytes) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur;
}

}  // namespace

TimelineLog::TimelineLog()
    // The misspelling is VTimeline's, and its users' scripts look for it.
    : stem_(std::filesystem::absolute(record::variable("VTIMELINE_LOGGER_DIR", "/var/log")).string() +
            "/cupti/" + record::variable("HOSTNAME", "unkown-hostname") + "/rank_" +
            record::variable("LOCAL_RANK", "-1")),
      rank_(record::variable("RANK", "-1")) {
  if (open_file()) return;
  throw std::runtime_error("cannot write " + path(0) + ": " + std::generic_category().message(errno) +
                           "; set VTIMELINE_LOGGER_DIR to a writable folder");
}

std::string TimelineLog::path(int age) const {
  return stem_ + (age == 0 ? "" : '.' + std::to_string(age)) + ".log";
}

bool TimelineLog::open_file() {
  std::error_code told_by_open;
  std::filesystem::create_directories(std::filesystem::path(stem_).parent_path(), told_by_open);
  const int file = file_.emplace(path(0), O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK).get();
  if (file < 0) file_.reset();
  struct stat status {};
  file_bytes_ = file_ && ::fstat(file, &status) == 0 ? status.st_size : 0;
  return file_.has_value();
}

void TimelineLog::add_line(std::uint64_t time, const KernelRecord& kernel, char edge) {
  append_number(pending_, time);
  pending_.append(1, ',').append(rank_).append(1, ',');
  append_number(pending_, kernel.stream);
  pending_.append(",KERNEL,").append(kernel.name != nullptr ? kernel.name : "").append({',', edge, '\n'});
}

void TimelineLog::add(const KernelRecord& kernel) {
  constexpr std::size_t kWriteBytes = std::size_t{64} << 10U;
  add_line(kernel.start, kernel, 'B');
  add_line(kernel.end, kernel, 'E');
  ++pending_kernels_;
  if (pending_.size() >= kWriteBytes) write_out();
}

void TimelineLog::write_out() {
  struct stat status {};
  const bool deleted = file_ && ::fstat(file_->get(), &status) == 0 && status.st_nlink == 0;
  if (deleted) file_.reset();
  if (file_ && file_bytes_ + pending_.size() > kRotationBytes) {
    file_.reset();
    for (int age = kOlderFiles; age > 0; --age) std::rename(path(age - 1).c_str(), path(age).c_str());
  }
  if (!file_) open_file();

  const bool fits =
      file_bytes_ + pending_.size() <= kRotationBytes && !passes_size_limit(file_bytes_ + pending_.size());
  const ssize_t written = file_ && fits ? ::write(file_->get(), pending_.data(), pending_.size()) : -1;
  if (written == std::ssize(pending_)) {
    file_bytes_ += pending_.size();
  } else {
    // Half a line would spoil the next one too.
    if (written > 0 && ::ftruncate(file_->get(), static_cast<off_t>(file_bytes_)) != 0)
      file_bytes_ += written;
    lost_kernels_ += pending_kernels_;
    record::warn_once(
        "log", "cannot write " + path(0) + ", so kernels are missing from it; check its disk and folder");
  }
  pending_.clear();
  pending_kernels_ = 0;
}

std::uint64_t TimelineLog::flush() {
  if (!pending_.empty()) write_out();
  return std::exchange(lost_kernels_, 0);
}

}  // namespace collsight::cupti
