#include "launch/libraries.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "launch/child.hpp"

namespace collsight::launch {
namespace {

using Folders = std::vector<std::filesystem::path>;

/// Python starts in a few hundredths of a second, but a cluster's file system can make that seconds.
constexpr std::chrono::seconds kLongestPythonStart{10};

Folders python_package_folders() {
  const std::optional<std::filesystem::path> python = find_program("python3");
  if (!python) return {};
  const std::string listed =
      output_of({.program = *python, .arguments = {"-c", "import sys; print(*sys.path, sep='\\n')"}},
                kLongestPythonStart)
          .value_or("");
  Folders folders;
  for (const std::string_view line : split(listed, '\n')) {
    if (line.starts_with('/')) folders.emplace_back(line);
  }
  return folders;
}

Folders named_by(const std::string& name) {
  const std::string value = variable(name);
  Folders folders;
  for (const std::string_view folder : split(value, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

/// One library's candidates, in the order in which they are added.
class LibrarySearch {
 public:
  explicit LibrarySearch(std::vector<std::string> names) : names_(std::move(names)) {}

  LibrarySearch& in(const Folders& roots, std::initializer_list<const char*> subfolders) {
    for (const std::filesystem::path& root : roots) {
      for (const char* subfolder : subfolders) look_in(root / subfolder);
    }
    return *this;
  }

  LibrarySearch& by_loader() {
    found_.insert(found_.end(), names_.begin(), names_.end());
    return *this;
  }

  [[nodiscard]] std::vector<std::string> found() const { return found_; }

 private:
  void look_in(const std::filesystem::path& folder) {
    for (const std::string& name : names_) {
      std::error_code ignored;
      if (std::filesystem::exists(folder / name, ignored))
        found_.push_back(std::filesystem::absolute(folder / name));
    }
  }

  std::vector<std::string> names_;
  std::vector<std::string> found_;
};

}  // namespace

LibraryCandidates library_candidates(const std::string& chosen_nccl) {
  const Folders python = python_package_folders();
  Folders toolkits = named_by("CUDA_HOME");
  toolkits.emplace_back("/usr/local/cuda");

  // What the user's own jobs would load comes first: PyTorch's NCCL is pip's, not the system's.
  LibraryCandidates candidates{.nccl = LibrarySearch({"libnccl.so.2"})
                                           .in(named_by("NCCL_HOME"), {"lib", "lib64"})
                                           .in(named_by("LD_LIBRARY_PATH"), {""})
                                           .in(python, {"nvidia/nccl/lib"})
                                           .in(named_by("CONDA_PREFIX"), {"lib"})
                                           .by_loader()
                                           .in(toolkits, {"lib64"})
                                           .found(),
                               .cupti = LibrarySearch({"libcupti.so.13", "libcupti.so.12"})
                                            .in(named_by("LD_LIBRARY_PATH"), {""})
                                            .in(python, {"nvidia/cu13/lib", "nvidia/cuda_cupti/lib"})
                                            .in(named_by("CONDA_PREFIX"), {"lib"})
                                            .by_loader()
                                            .in(toolkits, {"lib64", "extras/CUPTI/lib64"})
                                            .found()};
  const std::string chosen = chosen_nccl.empty() ? variable("COLLSIGHT_NCCL_LIBRARY") : chosen_nccl;
  if (!chosen.empty()) candidates.nccl = {std::filesystem::absolute(chosen)};
  return candidates;
}

}  // namespace collsight::launch
