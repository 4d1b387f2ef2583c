// A diagnosis, or those of many jobs, as metrics for the text-file collector of Prometheus' node exporter.
#include <fmt/core.h>

#include <ranges>

#include "base/text.hpp"
#include "base/transformed.hpp"
#include "output/export/formats.hpp"

namespace collsight {
namespace {

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format(",{}=\"", name);
  for (const char letter : printable(value)) {
    if (letter == '\\' || letter == '"') text += '\\';
    text += letter;
  }
  return text + '"';
}

std::string rank_label(std::string_view name, std::optional<int> rank) {
  return label(name, rank ? std::to_string(*rank) : "");
}

/// Keeps each metric's samples together, as the format demands, in whatever order they come.
class Gauges {
 public:
  /// The samples that follow are of this job. Prometheus keeps the label `job` for itself.
  void of_job(const std::string& job) { job_ = label("job_id", job); }

  void begin(std::string_view name, std::string_view help) {
    current_ = static_cast<std::size_t>(std::ranges::find(metrics_, name, &Metric::name) - metrics_.begin());
    if (current_ == metrics_.size())
      metrics_.push_back(
          {name, fmt::format("# HELP collsight_{0} {1}\n# TYPE collsight_{0} gauge\n", name, help)});
  }
  void add(double value, const std::string& labels = {}) {
    const std::string all = job_ + labels;
    Metric& metric = metrics_[current_];
    metric.text +=
        fmt::format("collsight_{}{} {}\n", metric.name, all.empty() ? "" : '{' + all.substr(1) + '}', value);
  }
  void single(std::string_view name, std::string_view help, double value) {
    begin(name, help);
    add(value);
  }
  [[nodiscard]] std::string text() const { return joined(transformed(metrics_, &Metric::text), ""); }

 private:
  struct Metric {
    std::string_view name;
    std::string text;
  };

  std::string job_;
  std::vector<Metric> metrics_;
  std::size_t current_ = 0;
};

void add_findings(const std::vector<Finding>& findings, Gauges& gauges) {
  // Findings with no rank can share their labels, which Prometheus refuses.
  std::map<std::string, std::optional<Nanos>> lost;
  for (const Finding& finding : findings) {
    lost.emplace(label("cause", name(finding.cause)) + rank_label("rank", finding.rank()) +
                     rank_label("peer", finding.peer) + label("host", finding.host),
                 finding.lost);
  }
  gauges.begin("finding", "1 for each thing that is wrong.");
  for (const auto& [labels, time] : lost) gauges.add(1, labels);
  gauges.begin("finding_lost_seconds", "What it cost within the window.");
  for (const auto& [labels, time] : lost) {
    if (time) gauges.add(to_seconds(*time), labels);
  }
}

void add_iterations(const jobs::IterationFigures& iterations, Gauges& gauges) {
  gauges.single("iterations", "Iterations within the window.", static_cast<double>(iterations.count));
  gauges.single("iteration_seconds", "Their median.", to_seconds(iterations.median));
  gauges.single("last_iteration_seconds", "The newest.", to_seconds(iterations.newest));
  if (iterations.balanced)
    gauges.single("balanced_iteration_seconds", "The median, if all ranks had even work.",
                  to_seconds(*iterations.balanced));
  if (!iterations.breakdown) return;
  gauges.begin("iteration_part_seconds", "Where an iteration goes, on the mean rank.");
  const Breakdown& parts = *iterations.breakdown;
  for (const auto& [part, time] : {std::pair{"work", parts.work},
                                   {"communication", parts.all_communication()},
                                   {"waiting", parts.waiting},
                                   {"bubble", parts.bubble},
                                   {"unseen", parts.unseen}})
    gauges.add(to_seconds(time), label("part", part));
}

void add_job(const jobs::Figures& figures, Gauges& gauges) {
  gauges.begin("verdict", "1 for the current verdict.");
  for (const Verdict verdict : {Verdict::healthy, Verdict::findings, Verdict::undecided}) {
    gauges.add(verdict == figures.verdict ? 1 : 0, label("verdict", name(verdict)));
  }
  add_findings(figures.findings, gauges);
  gauges.single("running", "1 while a rank is recording.", figures.running ? 1 : 0);
  if (figures.began_unix_ns) {
    gauges.single("last_seen_timestamp_seconds", "The newest sign of life.",
                  to_seconds(Nanos{*figures.began_unix_ns} + figures.duration));
  }
  gauges.single("ranks", "Ranks in the job.", figures.ranks);
  gauges.single("missing_ranks", "Ranks with no recording.", static_cast<double>(figures.missing_ranks));
  gauges.single("collectives", "Collectives matched within the window.",
                static_cast<double>(figures.collectives));
  gauges.single("dropped_events", "Events that the recorders could not store.",
                static_cast<double>(figures.dropped));
  if (figures.iterations) add_iterations(*figures.iterations, gauges);
  if (!figures.budget) return;
  gauges.begin("budget_seconds", "Time in collectives within the window, per rank.");
  for (const auto& [part, time] : parts_of(*figures.budget)) {
    if (time) gauges.add(to_seconds(*time), label("part", part));
  }
  gauges.begin("kept_waiting_seconds", "What the others waited for a rank within the window.");
  for (const jobs::RankWait& rank : figures.waits)
    gauges.add(to_seconds(rank.kept_waiting), rank_label("rank", rank.rank) + label("host", rank.host));
}

void add_blamed_hosts(std::span<const jobs::HostRecord> hosts, Gauges& gauges) {
  for (const jobs::HostRecord& host : hosts) {
    gauges.begin("host_blaming_jobs", "Jobs in the folder that blame a host.");
    gauges.add(static_cast<double>(host.blamed_by.size()), label("host", host.host));
    gauges.begin("host_jobs", "Jobs in the folder that ran on a blamed host.");
    gauges.add(static_cast<double>(host.jobs), label("host", host.host));
  }
}

}  // namespace

std::string prometheus_text(const Diagnosis& diagnosis, const Trace& trace) {
  Gauges gauges;
  gauges.of_job(trace.job);
  add_job(jobs::figures_of(diagnosis, trace.running), gauges);
  return gauges.text();
}

std::string prometheus_text(const jobs::JobList& list) {
  Gauges gauges;
  gauges.single("look_timestamp_seconds", "When the folder was last looked at.",
                to_seconds(std::chrono::system_clock::now().time_since_epoch()));
  add_blamed_hosts(list.hosts, gauges);
  // Each job is shown by its running starts, or else by its newest.
  std::set<std::size_t> shown;
  std::vector<const jobs::ListedRun*> runs;
  for (const jobs::ListedRun& run : std::views::reverse(list.runs)) {
    if (!run.figures.running) continue;
    shown.insert(run.job);
    runs.push_back(&run);
  }
  for (const jobs::ListedRun& run : list.runs) {
    if (shown.insert(run.job).second) runs.push_back(&run);
  }
  // One series given twice would spoil the whole file.
  std::set<std::string> taken;
  std::map<std::string, int> namesakes;
  for (const jobs::ListedRun* run : runs) {
    const std::string plain = printable(run->name);
    std::string id = plain;
    while (!taken.insert(id).second) id = fmt::format("{}#{}", plain, ++namesakes[plain] + 1);
    gauges.of_job(id);
    add_job(run->figures, gauges);
    gauges.single("unreadable", "1 if some of the job's files cannot be read.", run->error.empty() ? 0 : 1);
  }
  return gauges.text();
}

}  // namespace collsight
