#include "workflows/lab/study_folder.hpp"

#include <array>
#include <ctime>
#include <thread>

#include "base/error.hpp"
#include "base/output_file.hpp"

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

void require_same_settings(const std::filesystem::path& folder, const Row& then, const Row& now) {
  for (const Row* side : {&now, &then}) {
    for (const auto& [name, value] : *side) {
      if (name == "run_id" || name == "timestamp_utc" || field(then, name) == field(now, name)) continue;
      throw Error(
          R"({}: that run began with {}="{}", and now it is "{}"; make them agree, or choose another --run-id)",
          folder.string(), name, field(then, name), field(now, name));
    }
  }
}

}  // namespace

StudyFolder open_study_folder(const std::filesystem::path& root, const Study& study, std::string run_id,
                              Row settings) {
  const std::filesystem::path parent = folder_of_runs(root, study);
  while (run_id.empty()) {
    const std::string now = utc_now("%Y%m%dT%H%M%SZ");
    // `lock_folder` explains an error.
    if (std::error_code error; create_directories(parent / now, error) || error) run_id = now;
    if (run_id.empty()) std::this_thread::sleep_for(std::chrono::milliseconds{100});
  }
  const std::filesystem::path path = parent / run_id;
  Descriptor lock = lock_folder(path, "--root or --run-id");
  const std::filesystem::path copy = path / kStudyCopy;
  const bool same_study = exists(copy) && read_file(copy, Bytes{1} << 20U) == study.text;
  if (exists(path / kSettingsFile)) {
    const Row facts = read_rows(path / kSettingsFile).front();
    if (!same_study) {
      throw Error(
          "{}: that run began with another study file; run {} to resume it, or choose another --run-id",
          path.string(), copy.string());
    }
    require_same_settings(path, facts, settings);
    return {path, std::move(lock), facts};
  }
  if (!is_empty(path) && !same_study)
    throw Error("{}: holds files that lab did not write; choose another --run-id", path.string());
  settings.insert({{"run_id", run_id}, {"timestamp_utc", utc_now("%Y-%m-%dT%H:%M:%SZ")}});
  write_file(copy, study.text);
  write_rows(path / kSettingsFile, {&settings, 1});
  return {path, std::move(lock), settings};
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
