#include "workflows/lab/study_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <cerrno>
#include <ctime>
#include <thread>

#include "base/error.hpp"

namespace collsight::lab {
namespace {

constexpr const char* kStudyCopy = "raw/study.toml";
constexpr const char* kSettingsFile = "raw/settings.tsv";

std::string utc_now(const char* form) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), form, ::gmtime_r(&now, &parts));
  return text.data();
}

std::filesystem::path folder_of_runs(const std::filesystem::path& root, const Study& study) {
  return (std::filesystem::absolute(root) / "logs" / study.name).lexically_normal();
}

/// False if it was there.
bool make_folder(const std::filesystem::path& path) {
  std::error_code error;
  const bool made = std::filesystem::create_directories(path, error);
  if (error)
    throw Error("{}: cannot make the folder: {}; choose another --root", path.string(), error.message());
  return made;
}

}  // namespace

StudyFolder::StudyFolder(const std::filesystem::path& root, const Study& study, std::string run_id,
                         const Row& settings) {
  const std::filesystem::path parent = folder_of_runs(root, study);
  while (run_id.empty()) {
    const std::string now = utc_now("%Y%m%dT%H%M%SZ");
    if (make_folder(parent / now)) run_id = now;
    if (run_id.empty()) std::this_thread::sleep_for(std::chrono::milliseconds{100});
  }
  path_ = parent / run_id;
  make_folder(path_);
  lock_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // A file system with no locks gives another error, and is used without.
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error("{}: another collsight lab is running there", path_.string());
  if (std::filesystem::exists(path_ / kSettingsFile)) {
    facts_ = read_row(path_ / kSettingsFile);
    require_same(study, settings);
    return;
  }
  if (!std::filesystem::is_empty(path_) && !std::filesystem::exists(path_ / kStudyCopy))
    throw Error("{}: holds files that lab did not write; choose another --run-id", path_.string());
  facts_ = settings;
  facts_.insert({{"run_id", run_id}, {"timestamp_utc", utc_now("%Y-%m-%dT%H:%M:%SZ")}});
  write_file(path_ / kStudyCopy, study.text);
  write_row(path_ / kSettingsFile, facts_);
}

void StudyFolder::require_same(const Study& study, const Row& settings) const {
  if (read_file(path_ / kStudyCopy, Bytes{1} << 20U) != study.text) {
    throw Error("{}: that run began with another study file; run {} to resume it, or choose another --run-id",
                path_.string(), (path_ / kStudyCopy).string());
  }
  for (const Row* side : {&settings, &facts_}) {
    for (const auto& [name, value] : *side) {
      if (name == "run_id" || name == "timestamp_utc" || field(facts_, name) == field(settings, name))
        continue;
      throw Error(
          "{}: that run began with {}=\"{}\", and now it is \"{}\"; make them agree, or choose another "
          "--run-id",
          path_.string(), name, field(facts_, name), field(settings, name));
    }
  }
}

std::string newest_run_id(const std::filesystem::path& root, const Study& study) {
  std::map<std::filesystem::file_time_type, std::string> by_start;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of_runs(root, study), missing)) {
    const auto began = std::filesystem::last_write_time(entry.path() / kSettingsFile, missing);
    if (!missing) by_start[began] = entry.path().filename();
  }
  if (by_start.empty()) throw Error("{}: no run to resume", folder_of_runs(root, study).string());
  return by_start.rbegin()->second;
}

}  // namespace collsight::lab
