#include "workflows/lab/study_folder.hpp"

#include <array>
#include <ctime>
#include <thread>

#include "base/error.hpp"
#include "launch/folder_lock.hpp"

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

}  // namespace

StudyFolder::StudyFolder(const std::filesystem::path& root, const Study& study, std::string run_id,
                         const Row& settings) {
  const std::filesystem::path parent = folder_of_runs(root, study);
  while (run_id.empty()) {
    const std::string now = utc_now("%Y%m%dT%H%M%SZ");
    // `lock_folder` explains an error.
    if (std::error_code error; create_directories(parent / now, error) || error) run_id = now;
    if (run_id.empty()) std::this_thread::sleep_for(std::chrono::milliseconds{100});
  }
  path_ = parent / run_id;
  lock_ = launch::lock_folder(path_, "--root or --run-id");
  if (std::filesystem::exists(path_ / kSettingsFile)) {
    facts_ = read_row(path_ / kSettingsFile);
    require_same(study, settings);
    return;
  }
  if (!std::filesystem::is_empty(path_) && !began_with(study))
    throw Error("{}: holds files that lab did not write; choose another --run-id", path_.string());
  facts_ = settings;
  facts_.insert({{"run_id", run_id}, {"timestamp_utc", utc_now("%Y-%m-%dT%H:%M:%SZ")}});
  write_file(path_ / kStudyCopy, study.text);
  write_row(path_ / kSettingsFile, facts_);
}

bool StudyFolder::began_with(const Study& study) const {
  return exists(path_ / kStudyCopy) && read_file(path_ / kStudyCopy, Bytes{1} << 20U) == study.text;
}

void StudyFolder::require_same(const Study& study, const Row& settings) const {
  if (!began_with(study)) {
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
