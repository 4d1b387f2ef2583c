// Reads a tar or zip archive as the folder that it holds.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace collsight {

/// For a folder as for an archive.
constexpr std::size_t kMostFiles = 200'000;

/// A path that the user gave. If it is an archive, its files lie in a private folder for as long as this
/// value or a copy of it lives. Links and devices in it are passed over.
class OpenedPath {
 public:
  explicit OpenedPath(const std::filesystem::path& given);

  /// The given path, or else the archive's innermost folder that holds all of it.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  class PrivateFolder;
  std::shared_ptr<PrivateFolder> folder_;
  std::filesystem::path path_;
};

/// `text`, with the places in temporary folders named as in "run.tar.xz/job.log". It knows the folders that
/// have gone, too, because an error outlives its `OpenedPath`.
std::string as_given(std::string text);

}  // namespace collsight
