// Files and their text, for code that cannot link base. What cannot be read is empty: the threads and devices
// of /proc and /sys come and go.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/text.hpp"

namespace collsight::record {

class OpenFile {
 public:
  OpenFile(const std::string& path, int flags, mode_t mode = 0666)
      : fd_(::open(path.c_str(), flags | O_CLOEXEC, mode)) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    if (fd_ >= 0) ::close(fd_);
  }

  [[nodiscard]] int get() const { return fd_; }
  [[nodiscard]] bool lock() const { return ::flock(fd_, LOCK_EX | LOCK_NB) == 0; }
  /// Closing is not enough: a child that was forked meanwhile would keep the lock.
  void unlock() const { ::flock(fd_, LOCK_UN); }
  [[nodiscard]] std::uint64_t size() const {
    struct stat status {};
    return ::fstat(fd_, &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
  }
  [[nodiscard]] bool deleted() const {
    struct stat status {};
    return ::fstat(fd_, &status) == 0 && status.st_nlink == 0;
  }
  /// Only saves space, so a failure does no harm.
  void shorten(std::uint64_t bytes) const { std::ignore = ::ftruncate(fd_, static_cast<off_t>(bytes)); }
  bool close() { return ::close(std::exchange(fd_, -1)) == 0; }
  bool read(void* bytes, std::size_t count, std::size_t at) const {
    return fd_ >= 0 && ::pread(fd_, bytes, count, static_cast<off_t>(at)) == static_cast<ssize_t>(count);
  }
  bool write(const void* bytes, std::size_t count, std::size_t at) const {
    errno = ENOSPC;  // A short write sets none.
    return ::pwrite(fd_, bytes, count, static_cast<off_t>(at)) == static_cast<ssize_t>(count);
  }

 private:
  int fd_;
};

/// Appends to `text` until the file ends or `text` is longer than `most`. Gives 0 or the error number.
int read_into(std::string& text, const std::string& path, std::size_t most);
/// Without white space at its end. At most the first MiB.
std::string read_text(const std::string& path);
/// Sorted, without hidden ones.
std::vector<std::string> names_in(const std::string& folder);

/// The pieces of `text` between separators, without empty ones.
std::vector<std::string_view> pieces(std::string_view text, char separator);
/// The rest of the line that starts with `key` and white space.
std::string_view value_of(std::string_view text, std::string_view key);
std::string in_lower_case(std::string text);
inline auto number_in(std::string_view text) { return to_number<std::uint64_t>(text); }

}  // namespace collsight::record
