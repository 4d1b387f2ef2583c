#include "output/text/lab.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

std::string ratio_digits(double ratio) {
  return fmt::format("{:.{}f}", ratio, ratio < 10 ? 2 : ratio < 100 ? 1 : 0);
}

std::string whole_seconds(Nanos time) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(time).count();
  if (seconds >= 3600) return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
  return seconds >= 60 ? fmt::format("{} min {} s", seconds / 60, seconds % 60)
                       : fmt::format("{} s", seconds);
}

std::string check_evidence(const lab::AcceptanceResult& check) {
  if (check.breaches > 0)
    return fmt::format("Broken in {} of {}. {}.", check.breaches, counted(check.judged, "run"),
                       check.first_breach);
  if (check.judged == 0) return "No run that it is for has ended well.";
  return fmt::format("Held in {} of {}.", check.judged, counted(check.planned, "run"));
}

}  // namespace

std::string lab_verdict(const lab::Results& results) {
  std::vector<std::string> broken;
  for (const lab::AcceptanceResult& check : results.checks) {
    if (check.status() == lab::Status::fail) broken.push_back(check.name);
  }
  const std::string runs =
      fmt::format("{} of {} ended well", results.completed, counted(results.planned, "run"));
  if (!broken.empty()) return fmt::format("Not accepted: {} failed. {}.", joined(broken, ", "), runs);
  if (!results.accepted()) return fmt::format("Incomplete: {}.", runs);
  if (results.checks.empty()) return runs + ". The study has no checks.";
  return fmt::format("Accepted: {}, and {} passed.", runs, counted(results.checks.size(), "check"));
}

std::string lab_setting(const lab::Results& results) {
  const auto fact = [&results](const char* name) { return format::field(results.facts, name); };
  std::string text = fmt::format("Run {} on {}, CPUs {}, in {}.", fact("run_id"), fact("hostname"),
                                 fact("allowed_cpus"), whole_seconds(results.took));
  if (fact("backend") == "mpi" && !fact("library").empty())
    text += fmt::format(" {} over TCP loopback: nothing about NCCL, a GPU or a network.", fact("library"));
  if (fact("backend") == "nccl") text += fmt::format(" NCCL {} on {}.", fact("nccl_runtime"), fact("gpu"));
  if (fact("share_gpu") == "threads")
    text +=
        " The ranks are threads that share one GPU and talk over loopback: nothing about NVLink or a "
        "network.";
  if (fact("share_gpu") == "direct")
    text += " The ranks are threads that share one GPU and its memory: nothing about NVLink or a network.";
  if (fact("share_gpu") == "processes")
    text += " The ranks take turns on one GPU, so the times are the driver's time slices.";
  return text;
}

std::string failure_text(const lab::FailedRun& run) {
  return fmt::format("{} ({}) failed: {}", run.label, run.folder.string(), run.cause);
}

std::string in_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

TextRows check_rows(const lab::Results& results) {
  TextRows rows{{"Check", "Result", "Demands that", "Evidence"}};
  for (const lab::AcceptanceResult& check : results.checks)
    rows.push_back(
        {check.name, std::string(name(check.status())), joined(check.demands, "; "), check_evidence(check)});
  return rows;
}

TextRows effect_rows(const lab::PartResults& part, LabDigits digits) {
  const std::string& response = part.part->response;
  const bool as_time = digits == LabDigits::rounded && response.ends_with("_us");
  const std::string measure = as_time ? response.substr(0, response.size() - 3) : response;
  TextRows rows{{"case", "samples", "median " + measure}};
  const bool compares = part.part->cases.size() > 1;
  if (compares) rows.front().insert(rows.front().end(), {"ratio", "95% interval"});
  for (const lab::Effect& effect : part.effects) {
    rows.push_back({effect.name + (effect.size ? " at " + show_bytes(*effect.size) : ""),
                    std::to_string(effect.samples.size()),
                    as_time ? show_time(from_us(effect.median)) : lab::number_text(effect.median)});
    if (!compares) continue;
    const std::optional<Interval> interval = effect.ratio ? effect.ratio->interval : std::nullopt;
    rows.back().push_back(effect.is_baseline ? "baseline"
                          : effect.ratio     ? ratio_digits(effect.ratio->value)
                                             : "");
    rows.back().push_back(interval ? ratio_digits(interval->low) + " to " + ratio_digits(interval->high)
                                   : "");
  }
  return rows;
}

std::string lab_text(const lab::Results& results) {
  std::string text = wrapped(lab_verdict(results)) + wrapped(lab_setting(results), "  ");
  for (const lab::FailedRun& run : results.failures) text += wrapped(failure_text(run), "  ", "    ");
  if (!results.checks.empty()) text += '\n';
  for (const lab::AcceptanceResult& check : results.checks) {
    const std::string evidence = check.status() == lab::Status::pass ? "" : ". " + check_evidence(check);
    text +=
        wrapped(check.name + evidence, fmt::format("  {:<12}", name(check.status())), std::string(16, ' '));
  }
  for (const lab::PartResults& part : results.parts) {
    if (!part.effects.empty())
      text += '\n' + wrapped(part.part->title) + in_columns(effect_rows(part, LabDigits::rounded), 1);
  }
  return fmt::format("{}\nReport: {}\nrun_dir={}\n", text, printable((results.folder / kLabReport).string()),
                     printable(results.folder.string()));
}

std::string shipped_studies_text() {
  std::string text = "Give a TOML file of your own, or one of these:\n";
  for (const lab::ShippedStudy& shipped : lab::shipped_studies())
    text += fmt::format("  {:<14}{}\n", shipped.name, lab::load_study(std::string(shipped.name)).title);
  return text + "`collsight lab STUDY --show` prints its file, to copy and change.\n";
}

std::string lab_plan_text(std::span<const lab::Replicate> runs) {
  std::string text;
  for (std::size_t at = 0; at < runs.size(); ++at)
    text += lab_progress_line(runs[at], at + 1, runs.size(), {});
  return text;
}

std::string lab_progress_line(const lab::Replicate& run, std::size_t number, std::size_t runs,
                              std::optional<Nanos> left) {
  return fmt::format("[{}/{}] {}{}\n", number, runs, run.label(),
                     left ? "; about " + whole_seconds(*left) + " left" : "");
}

}  // namespace collsight
