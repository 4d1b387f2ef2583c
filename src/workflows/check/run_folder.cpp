#include "workflows/check/run_folder.hpp"

#include <array>
#include <ctime>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launch/progress_file.hpp"
#include "model/file_kinds.hpp"

namespace collsight::check {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRunsFolder = "collsight-runs";

/// Every rank writes it before anything else, so that even a run that was killed at once is known.
constexpr const char* kMarkName = ".check";
constexpr FileKind kMarkFile{"the mark of a run", "", "This folder holds a run of collsight check.\n"};

constexpr FileKind kFactsFile{"a run's facts", ".json", "{", R"("collsight.facts/)"};
constexpr FileKind kPairsFile{"times of links", ".csv", "sender,receiver,sender_host,"};
constexpr FileKind kProgressFile{"a rank's progress", "", "", "\tconnecting\t"};

std::string time_name() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y%m%d-%H%M%S", ::localtime_r(&now, &local));
  return text.data();
}

fs::path folder_of_job(const launch::Launcher& launcher) {
  return fs::path(kRunsFolder) / fmt::format("{}-{}", name(launcher.kind), launcher.job);
}

std::vector<std::pair<fs::path, FileKind>> result_files(const RunFolder& folder) {
  return {{folder.measurements(), kMeasurementsFile},
          {folder.report(), kPageFile},
          {folder.pairs(), kPairsFile},
          {folder.facts(), kFactsFile},
          {folder.baseline(), kMeasurementsFile},
          {folder.verdict(), kVerdictFile}};
}

/// The segments, logs and progress that are there.
std::vector<fs::path> rank_files(const RunFolder& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder.recording(), absent)) {
    if (file.extension() == ".collsight") files.push_back(file);
  }
  for (const fs::path& file : fs::directory_iterator(folder.ranks(), absent)) {
    const bool of_a_rank = file.stem() == "all" || to_number<int>(file.stem().string());
    if (of_a_rank && (file.extension() == ".log" || file.extension() == ".progress")) files.push_back(file);
  }
  return files;
}

/// All that is there and that a run would replace.
std::vector<fs::path> files_at_stake(const RunFolder& folder) {
  std::vector<fs::path> files = rank_files(folder);
  for (const auto& [file, kind] : result_files(folder)) files.push_back(file);
  files.push_back(folder.scratch());
  std::error_code absent;
  std::erase_if(files, [&absent](const fs::path& file) { return !fs::exists(file, absent); });
  return files;
}

/// Refuses a folder with foreign files. Another rank of the job may be at work here: it writes the mark
/// before it adds or removes anything, so the mark is looked at last.
void mark_as_run(const RunFolder& folder) {
  const std::vector<fs::path> files = files_at_stake(folder);
  const fs::path mark = folder.ranks() / kMarkName;
  if (!files.empty() && !is_of_kind(folder.verdict(), kVerdictFile) &&
      !is_of_kind(folder.ranks() / "0.progress", kProgressFile) && !is_of_kind(mark, kMarkFile)) {
    throw Error("{} is not from a run of check and would be replaced; choose another folder with -o",
                files.front().string());
  }
  for (const auto& [file, kind] : result_files(folder)) require_replaceable(file, kind);
  if (is_of_kind(mark, kMarkFile)) return;
  require_replaceable(mark, kMarkFile);
  write_file(mark, kMarkFile.begins);
}

std::string job_of(const fs::path& segment) {
  return std::string(split(segment.filename().native(), '.').front());
}

/// The jobs of the segments that the check's own processes wrote. A user may have recorded others there.
std::set<std::string> jobs_of_ranks(std::span<const fs::path> files) {
  std::set<std::string> pids;
  for (const fs::path& file : files) {
    if (file.extension() != ".progress") continue;
    if (const auto last = launch::read_progress(file).progress) pids.insert(std::to_string(last->pid));
  }
  std::set<std::string> jobs;
  for (const fs::path& file : files) {
    // A name ends in the process, the probe, the writer, a number and the suffix.
    const std::string name = file.filename();
    const std::vector<std::string_view> parts = split(name, '.');
    if (parts.size() > 5 && pids.contains(std::string(parts.end()[-5]))) jobs.insert(job_of(file));
  }
  return jobs;
}

void remove_earlier_run(const RunFolder& folder, const launch::Placement& placement) {
  std::error_code absent;
  // The job's other ranks may already be writing, so only what is older than the last verdict is surely old.
  // With no verdict, this is the earliest time.
  const fs::file_time_type not_after =
      placement.one_of_many ? fs::last_write_time(folder.verdict(), absent) : fs::file_time_type::max();
  const std::vector<fs::path> files = rank_files(folder);
  const std::set<std::string> own_jobs = jobs_of_ranks(files);
  for (const fs::path& file : files) {
    const bool is_own = file.extension() != ".collsight" || own_jobs.contains(job_of(file));
    if (is_own && fs::last_write_time(file, absent) <= not_after) fs::remove(file, absent);
  }
  for (const auto& [file, kind] : result_files(folder)) fs::remove(file, absent);
}

}  // namespace

RunFolder choose_run_folder(const fs::path& chosen, const launch::Placement& placement) {
  if (!chosen.empty()) return {chosen};
  if (placement.one_of_many) return {folder_of_job(*placement.launcher)};
  make_folder(kRunsFolder, "-o");
  const std::string stem = fs::path(kRunsFolder) / time_name();
  for (int attempt = 1;; ++attempt) {
    const fs::path path = attempt == 1 ? stem : fmt::format("{}-{}", stem, attempt);
    std::error_code error;
    // `claim_run_folder` explains an error.
    if (fs::create_directory(path, error) || error) return {path};
  }
}

void require_baseline_kept(const fs::path& chosen, const fs::path& baseline) {
  const std::optional<launch::Launcher> launcher = launch::outer_launcher();
  if (chosen.empty() && !launcher) return;
  const bool is_run = fs::is_directory(baseline) && holds_measurements(baseline);
  require_not_input(files_at_stake({chosen.empty() ? folder_of_job(*launcher) : chosen}),
                    is_run ? baseline / kMeasurementsName : baseline);
}

Descriptor claim_run_folder(const RunFolder& folder, const launch::Placement& placement) {
  make_folder(folder.root, "-o");
  mark_as_run(folder);
  if (!placement.leads()) return Descriptor();
  Descriptor claim = lock_folder(folder.root, "-o");
  remove_earlier_run(folder, placement);
  return claim;
}

}  // namespace collsight::check
