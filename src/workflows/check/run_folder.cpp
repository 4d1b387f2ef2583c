#include "workflows/check/run_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <ctime>

#include "base/error.hpp"
#include "worker/progress.hpp"

namespace collsight::check {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRunsFolder = "collsight-runs";

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error)
    throw Error("{}: cannot make the folder: {}; choose another with -o", path.string(), error.message());
}

std::string time_name() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y%m%d-%H%M%S", ::localtime_r(&now, &local));
  return text.data();
}

void remove_files(const fs::path& folder, std::string_view extension, fs::file_time_type not_after) {
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(folder, ignored)) {
    if (file.path().extension() == extension && file.last_write_time(ignored) <= not_after) {
      fs::remove(file, ignored);
    }
  }
}

void refuse_foreign_files(const RunFolder& folder) {
  std::error_code ignored;
  // In this order, because another rank of the job may be making `ranks` and then the others meanwhile.
  for (const fs::path& path :
       {folder.measurements(), folder.recording(), folder.report(), folder.verdict(), folder.pairs()}) {
    if (fs::exists(path, ignored) && !fs::exists(folder.ranks(), ignored)) {
      throw Error("{} is not from a run of check and would be replaced; choose another folder with -o",
                  path.string());
    }
  }
}

void remove_earlier_run(const RunFolder& folder, const launch::Placement& placement) {
  std::error_code no_verdict;
  const fs::file_time_type verdict_time = fs::last_write_time(folder.verdict(), no_verdict);
  // The job's other ranks may already be writing, so only what is older than the last verdict is surely old.
  const fs::file_time_type not_after = !placement.one_of_many ? fs::file_time_type::max()
                                       : no_verdict           ? fs::file_time_type::min()
                                                              : verdict_time;
  std::error_code ignored;
  if (fs::exists(bench::progress_file(folder.ranks(), 0), ignored) || !no_verdict) {
    remove_files(folder.recording(), ".collsight", not_after);
    remove_files(folder.ranks(), ".log", not_after);
    remove_files(folder.ranks(), ".progress", not_after);
  }
  for (const fs::path& file : {folder.measurements(), folder.report(), folder.verdict(), folder.pairs(),
                               folder.facts(), folder.baseline()})
    fs::remove(file, ignored);
}

}  // namespace

RunFolder choose_run_folder(const fs::path& chosen, const launch::Placement& placement) {
  if (!chosen.empty()) return {chosen};
  if (placement.one_of_many) {
    return {fs::path(kRunsFolder) /
            fmt::format("{}-{}", name(placement.launcher->kind), placement.launcher->job)};
  }
  make_folder(kRunsFolder);
  const std::string stem = fs::path(kRunsFolder) / time_name();
  for (int attempt = 1;; ++attempt) {
    const fs::path path = attempt == 1 ? stem : fmt::format("{}-{}", stem, attempt);
    std::error_code error;
    // `claim_run_folder` explains an error.
    if (fs::create_directory(path, error) || error) return {path};
  }
}

Descriptor claim_run_folder(const RunFolder& folder, const launch::Placement& placement) {
  make_folder(folder.root);
  refuse_foreign_files(folder);
  Descriptor claim;
  if (placement.leads()) {
    claim = Descriptor(::open(folder.root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    // Any other error is a file system without locks.
    if (::flock(claim.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw Error("{}: another run of check is using it; choose another folder with -o",
                  folder.root.string());
    }
    remove_earlier_run(folder, placement);
  }
  make_folder(folder.ranks());
  return claim;
}

}  // namespace collsight::check
