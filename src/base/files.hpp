// Reading and writing whole files, and finding the files installed beside the program.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "base/units.hpp"

namespace collsight {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// The text for the current `errno`.
std::string last_system_error();

/// Refuses a file of more than `limit` bytes.
std::string read_file(const std::filesystem::path& path, Bytes limit);

/// Writes a temporary file and renames it, so that `path` is always whole. Makes missing folders.
void write_file(const std::filesystem::path& path, std::string_view content);

/// `relative`, such as "lib/libcollsight-socket.so", under the folder above the running program's own.
std::filesystem::path installed_path(const std::filesystem::path& relative);

/// A private folder under TMPDIR, which goes away with its owner.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace collsight
