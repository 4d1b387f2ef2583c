#include "workflows/lab/run.hpp"

#include <algorithm>
#include <fstream>
#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"

namespace collsight::lab {
namespace {

constexpr const char* kResultFile = "result.tsv";

void add_runs(const StudyPart& part, std::mt19937& random, std::vector<Replicate>& runs) {
  const std::ptrdiff_t first = std::ssize(runs);
  for (int replicate = 1; replicate <= part.replicates; ++replicate) {
    const std::ptrdiff_t begin = std::ssize(runs);
    for (const StudyCase& each : part.cases) runs.push_back({&part, &each, replicate});
    if (part.order == Order::alternating && replicate % 2 == 0)
      std::reverse(runs.begin() + begin, runs.end());
    if (part.order == Order::random) std::shuffle(runs.begin() + begin, runs.end(), random);
  }
  if (part.order == Order::grouped)
    std::stable_sort(runs.begin() + first, runs.end(),
                     [](const Replicate& a, const Replicate& b) { return a.of < b.of; });
}

}  // namespace

std::string Replicate::label() const {
  return fmt::format("{} {}, replicate {}", part->name, of->name, replicate);
}

std::filesystem::path Replicate::folder() const {
  constexpr std::size_t kLongestStem = 80;
  std::string stem = of->name;
  if (!is_plain_name(stem)) {
    stem.resize(std::min(stem.size(), kLongestStem));
    std::ranges::replace_if(
        stem, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    // No plain name has a plus, so the case's number keeps this apart from all others.
    stem = fmt::format("{}+{}", of - part->cases.data() + 1, stem);
  }
  return std::filesystem::path("raw") / part->name / fmt::format("{}_r{}", stem, replicate);
}

std::vector<Replicate> schedule(const Study& study, std::string_view only) {
  std::mt19937 random(static_cast<unsigned>(study.seed));
  std::vector<Replicate> runs;
  for (const StudyPart& part : study.parts) add_runs(part, random, runs);
  if (only.empty()) return runs;
  const std::vector<std::string> names = transformed(study.parts, &StudyPart::name);
  const std::vector<std::string_view> wanted = split(only, ',');
  for (const std::string_view name : wanted) {
    if (std::ranges::count(names, name) == 0)
      throw Error("--only: no part \"{}\"; there are {}", name, joined(names, ", "));
  }
  std::erase_if(runs,
                [&wanted](const Replicate& run) { return std::ranges::count(wanted, run.part->name) == 0; });
  return runs;
}

void label_rows(RunResult& result, const Replicate& run) {
  Row labels = run.of->factors;
  labels.insert({{"case", run.of->name},
                 {"replicate", std::to_string(run.replicate)},
                 {"sample", std::to_string(run.replicate - 1)}});
  for (Row& row : result.threads) row.insert(labels.begin(), labels.end());
  if (const Setup& setup = run.setup(); setup.delay_us) {
    labels.insert({{"delay_us", std::to_string(*setup.delay_us)},
                   {"delay_min_bytes", std::to_string(setup.delay_min_bytes)}});
  }
  for (Row& row : result.measurements) {
    row.insert(labels.begin(), labels.end());
    row["rows"] = std::to_string(result.measurements.size());
  }
}

void save_result(const std::filesystem::path& run_folder, const RunResult& result) {
  std::vector<Row> rows{{{"failure", result.failure}, {"took_us", number_text(to_us(result.took))}}};
  rows.insert(rows.end(), result.measurements.begin(), result.measurements.end());
  rows.insert(rows.end(), result.threads.begin(), result.threads.end());
  write_rows(run_folder / kResultFile, rows);
}

std::optional<RunResult> load_result(const std::filesystem::path& run_folder) {
  if (!std::filesystem::exists(run_folder / kResultFile)) return std::nullopt;
  // Eleven days: longer than any time-out.
  constexpr double kLongestRunUs = 1e12;
  std::vector<Row> rows = read_rows(run_folder / kResultFile);
  RunResult result{
      .failure = std::string(field(rows.front(), "failure")),
      .took = from_us(std::clamp(number(rows.front(), "took_us").value_or(0), 0.0, kLongestRunUs))};
  for (Row& row : std::span(rows).subspan(1))
    (row.contains("tid") ? result.threads : result.measurements).push_back(std::move(row));
  return result;
}

std::vector<std::filesystem::path> logs_in(const std::filesystem::path& run_folder) {
  std::vector<std::filesystem::path> logs;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(run_folder, ignored)) {
    if (entry.path().extension() == ".log") logs.push_back(entry.path());
  }
  std::ranges::sort(logs);
  return logs;
}

std::optional<std::string> find_in_logs(const std::filesystem::path& run_folder, std::string_view text) {
  for (const std::filesystem::path& log : logs_in(run_folder)) {
    std::ifstream file(log);
    for (std::string line; std::getline(file, line);) {
      if (line.find(text) != std::string::npos) return line;
    }
  }
  return std::nullopt;
}

}  // namespace collsight::lab
