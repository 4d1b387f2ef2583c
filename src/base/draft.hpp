// A file that takes its name only once it is whole.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace collsight {

/// 1 for /dev/stdout, and so on. Whatever that leads to is written where it stands, and never replaced.
std::optional<int> descriptor_named(const std::filesystem::path& path);

/// Makes missing folders. Unless it is published, it leaves nothing behind and an older file untouched. A
/// device or a pipe is written to directly.
class Draft {
 public:
  explicit Draft(std::filesystem::path path);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  void append(std::string_view content);
  void publish();

  /// For a library that opens the file itself. Empty for a device or a pipe.
  [[nodiscard]] const std::string& temporary() const { return temporary_; }

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path target_;  ///< Where `path_` leads, if it is a link.
  std::string temporary_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace collsight
