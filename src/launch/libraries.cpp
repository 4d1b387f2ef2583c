// Where NCCL and CUPTI may be installed.
#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "launch/child.hpp"
#include "launch/machine.hpp"

namespace collsight::launch {
namespace {

/// Python starts in a few hundredths of a second, but a cluster's file system can make that seconds.
constexpr std::chrono::seconds kLongestPythonStart{10};

/// The one on PATH, and that of the environment into which pip put collsight. A user who calls collsight in
/// an environment by its path, and has activated none, means that one.
std::vector<std::filesystem::path> pythons() {
  std::vector<std::filesystem::path> found;
  if (const std::optional<std::filesystem::path> python = find_program("python3")) found.push_back(*python);
  const std::optional<std::filesystem::path> own = installed("bin/python3");
  if (!own || std::ranges::count(found, *own) > 0) return found;
  const bool meant = installed("pyvenv.cfg") && variable("VIRTUAL_ENV").empty();
  found.insert(meant ? found.begin() : found.end(), *own);
  return found;
}

/// The folders of Python's packages, with colons between them.
std::string python_path() {
  const std::string script = "import sys; print(*(f for f in sys.path if f[:1] == '/'), sep=':')";
  std::vector<std::string> paths;
  for (const std::filesystem::path& python : pythons())
    paths.emplace_back(trimmed(output_of({python, {"-c", script}}, kLongestPythonStart).value_or("")));
  return joined(paths, ":");
}

struct SearchPath {
  std::string roots;                    ///< With colons between them.
  std::vector<const char*> subfolders;  ///< With none, it stands for the loader's own search.
};

std::vector<std::string> candidates(const std::vector<std::string>& names,
                                    const std::vector<SearchPath>& paths) {
  std::vector<std::string> found;
  const auto look_in = [&](const std::filesystem::path& folder) {
    for (const std::string& name : names) {
      if (std::error_code ignored; exists(folder / name, ignored)) found.push_back(absolute(folder / name));
    }
  };
  for (const auto& [roots, subfolders] : paths) {
    if (subfolders.empty()) found.insert(found.end(), names.begin(), names.end());
    for (const std::filesystem::path root : split(roots, ':')) {
      if (root.empty()) continue;
      for (const char* subfolder : subfolders) look_in(root / subfolder);
    }
  }
  return found;
}

}  // namespace

std::vector<std::string> nccl_candidates(const std::string& chosen) {
  const std::string only = chosen.empty() ? variable("COLLSIGHT_NCCL_LIBRARY") : chosen;
  if (!only.empty()) return {std::filesystem::absolute(only)};
  // What the user's own jobs would load comes first: PyTorch's NCCL is pip's, not the system's.
  return candidates({"libnccl.so.2"}, {{variable("NCCL_HOME"), {"lib", "lib64"}},
                                       {variable("LD_LIBRARY_PATH"), {""}},
                                       {python_path(), {"nvidia/nccl/lib"}},
                                       {variable("CONDA_PREFIX"), {"lib"}},
                                       {},
                                       {variable("CUDA_HOME") + ":/usr/local/cuda", {"lib64"}}});
}

std::vector<std::string> cupti_candidates() {
  return candidates({"libcupti.so.13", "libcupti.so.12"},
                    {{variable("LD_LIBRARY_PATH"), {""}},
                     {python_path(), {"nvidia/cu13/lib", "nvidia/cuda_cupti/lib"}},
                     {variable("CONDA_PREFIX"), {"lib"}},
                     {},
                     {variable("CUDA_HOME") + ":/usr/local/cuda", {"lib64", "extras/CUPTI/lib64"}}});
}

}  // namespace collsight::launch
