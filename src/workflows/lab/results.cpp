#include "workflows/lab/results.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/transformed.hpp"

namespace collsight::lab {
namespace {

constexpr auto kOpeningKeys =
    std::to_array<std::string_view>({"experiment", "run_id", "timestamp_utc", "hostname"});
constexpr auto kClosingKeys = std::to_array<std::string_view>(
    {"nccl_runtime", "nccl_source_commit", "runs_planned", "runs_completed", "runs_failed", "backend",
     "library", "ranks", "gpu", "share_gpu", "allowed_cpus", "samples", "cycles", "fresh", "nccl_library",
     "ld_library_path", "kept_variables", "collsight"});

AcceptanceResult& result_of(const Check& check, std::vector<AcceptanceResult>& all) {
  const auto found = std::ranges::find(all, check.name, &AcceptanceResult::name);
  AcceptanceResult& result =
      found != all.end() ? *found : all.emplace_back(AcceptanceResult{.name = check.name});
  if (const std::string demand = demand_of(check); std::ranges::count(result.demands, demand) == 0)
    result.demands.push_back(demand);
  return result;
}

/// `ended` is null unless the run has ended well.
void judge_run(const Replicate& run, const RunResult* ended, Results& results) {
  for (const Check& check : run.part->checks) {
    AcceptanceResult& result = result_of(check, results.checks);
    if (!check.cases.empty() && !check.cases.contains(run.of->name)) continue;
    ++result.planned;
    if (ended == nullptr) continue;
    ++result.judged;
    const std::optional<std::string> breach = breach_of(check, *ended, results.folder / run.folder());
    if (breach && result.breaches++ == 0) result.first_breach = run.label() + ": " + *breach;
  }
}

/// One case's values of the response.
struct Responses {
  std::vector<double> all;
  std::map<std::string_view, std::vector<double>> by_replicate;

  [[nodiscard]] bool comparable() const { return !all.empty() && std::ranges::min(all) > 0; }

  /// A run's cycles share its processes and sockets, so only runs are independent of each other.
  [[nodiscard]] std::vector<double> of_runs() const {
    return transformed(by_replicate, [](const auto& run) { return median(run.second); });
  }
};

std::vector<Effect> effects_of(const StudyPart& part, std::span<const Row> rows) {
  std::map<std::optional<Bytes>, std::map<std::string_view, Responses>> by_size;
  for (const Row& row : rows) {
    const std::optional<double> value = number(row, part.response);
    if (!value) continue;
    Responses& own = by_size[to_number<Bytes>(field(row, "size_bytes"))][field(row, "case")];
    own.all.push_back(*value);
    own.by_replicate[field(row, "replicate")].push_back(*value);
  }
  std::vector<Effect> effects;
  for (auto& [size, by_case] : by_size) {
    const Responses& baseline = by_case[part.cases.front().name];
    for (const StudyCase& each : part.cases) {
      const Responses& own = by_case[each.name];
      if (own.all.empty()) continue;
      Effect& effect =
          effects.emplace_back(Effect{each.name, size, own.all, median(own.all), &own == &baseline});
      if (!effect.is_baseline && own.comparable() && baseline.comparable())
        effect.ratio = ratio_of(own.of_runs(), baseline.of_runs());
    }
  }
  return effects;
}

/// Newer releases of NCCL print "NCCL git version BRANCH COMMIT" as they start, at NCCL_DEBUG=INFO.
void note_source_commit(const std::filesystem::path& run_folder, Row& facts) {
  if (const std::optional<std::string> line = find_in_logs(run_folder, "NCCL git version "))
    facts.try_emplace("nccl_source_commit", split(trimmed(*line), ' ').back());
}

PartResults collect_part(const StudyPart& part, std::span<const Replicate> runs, Results& results) {
  std::vector<Row> measurements;
  std::vector<Row> threads;
  for (const Replicate& run : runs) {
    if (run.part != &part) continue;
    const std::optional<RunResult> ended = load_result(results.folder / run.folder());
    judge_run(run, ended && ended->failure.empty() ? &*ended : nullptr, results);
    if (!ended) continue;
    results.took += ended->took;
    if (!ended->failure.empty()) {
      results.failures.push_back({run.label(), ended->failure, run.folder()});
      continue;
    }
    ++results.completed;
    if (measurements.empty()) note_source_commit(results.folder / run.folder(), results.facts);
    measurements.insert(measurements.end(), ended->measurements.begin(), ended->measurements.end());
    threads.insert(threads.end(), ended->threads.begin(), ended->threads.end());
  }
  if (!measurements.empty() && measurements.front().contains("library"))
    results.facts.try_emplace("library", field(measurements.front(), "library"));
  PartResults own{.part = &part, .effects = effects_of(part, measurements)};
  for (const TableShape& shape : part.tables)
    own.tables.push_back(fill_table(shape, part, shape.of_threads ? threads : measurements));
  return own;
}

}  // namespace

std::string_view name(Status status) {
  constexpr std::array<std::string_view, 4> kNames{"PASS", "NOT_RUN", "INCOMPLETE", "FAIL"};
  return kNames.at(static_cast<std::size_t>(status));
}

Status AcceptanceResult::status() const {
  if (breaches > 0) return Status::fail;
  if (judged == 0) return Status::not_run;
  return judged < planned ? Status::incomplete : Status::pass;
}

bool Results::accepted() const {
  return completed == planned && std::ranges::all_of(checks, [](const AcceptanceResult& check) {
           return check.status() == Status::pass;
         });
}

bool Results::failed() const {
  return !failures.empty() || std::ranges::count(checks, Status::fail, &AcceptanceResult::status) > 0;
}

Results collect_results(const Study& study, const std::filesystem::path& folder, Row facts) {
  const std::vector<Replicate> runs = schedule(study);
  Results results{.study = &study, .folder = folder, .facts = std::move(facts), .planned = runs.size()};
  for (const StudyPart& part : study.parts) results.parts.push_back(collect_part(part, runs, results));
  return results;
}

std::vector<std::pair<std::string, std::string>> manifest_of(const Results& results) {
  Row facts = results.facts;
  facts.insert({{"experiment", results.study->name},
                {"runs_planned", std::to_string(results.planned)},
                {"runs_completed", std::to_string(results.completed)},
                {"runs_failed", std::to_string(results.failures.size())},
                {"collsight", COLLSIGHT_VERSION}});
  std::vector<std::pair<std::string, std::string>> lines;
  const auto add_known = [&](std::string_view key) {
    if (facts.contains(key)) lines.emplace_back(key, field(facts, key));
  };
  std::ranges::for_each(kOpeningKeys, add_known);
  for (const PartResults& part : results.parts)
    lines.emplace_back(part.part->counted_as, std::to_string(part.tables.front().rows.size()));
  for (const AcceptanceResult& check : results.checks) lines.emplace_back(check.name, name(check.status()));
  std::ranges::for_each(kClosingKeys, add_known);
  return lines;
}

bool is_manifest_key(std::string_view key) {
  return std::ranges::count(kOpeningKeys, key) + std::ranges::count(kClosingKeys, key) > 0;
}

}  // namespace collsight::lab
