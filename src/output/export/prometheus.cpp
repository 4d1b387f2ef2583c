// A diagnosis as metrics for the text-file collector of Prometheus' node exporter.
#include <fmt/core.h>

#include "base/text.hpp"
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

class Gauges {
 public:
  /// Prometheus keeps the label `job` for itself.
  explicit Gauges(const std::string& job) : job_(label("job_id", job).substr(1)) {}

  void begin(std::string_view name, std::string_view help) {
    name_ = name;
    text_ += fmt::format("# HELP collsight_{0} {1}\n# TYPE collsight_{0} gauge\n", name, help);
  }
  void add(double value, const std::string& labels = {}) {
    text_ += fmt::format("collsight_{}{{{}{}}} {}\n", name_, job_, labels, value);
  }
  void single(std::string_view name, std::string_view help, double value) {
    begin(name, help);
    add(value);
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string job_;
  std::string name_;
  std::string text_;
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

void add_iterations(const Iterations& iterations, Gauges& gauges) {
  gauges.single("iterations", "Iterations within the window.", static_cast<double>(iterations.loop.count()));
  gauges.single("iteration_seconds", "Their median.", to_seconds(iterations.median));
  gauges.single("last_iteration_seconds", "The newest.", to_seconds(iterations.loop.times.back()));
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

}  // namespace

std::string prometheus_text(const Diagnosis& diagnosis, const Trace& trace) {
  Gauges gauges(trace.job);
  gauges.begin("verdict", "1 for the current verdict.");
  for (const Verdict verdict : {Verdict::healthy, Verdict::findings, Verdict::undecided}) {
    gauges.add(verdict == diagnosis.verdict ? 1 : 0, label("verdict", name(verdict)));
  }
  add_findings(diagnosis.findings, gauges);
  gauges.single("running", "1 while a rank is recording.", trace.running ? 1 : 0);
  gauges.single("last_seen_timestamp_seconds", "The newest sign of life.",
                to_seconds(Nanos{trace.began_unix_ns} + trace.end()));
  gauges.single("ranks", "Ranks in the job.", diagnosis.ranks);
  gauges.single("missing_ranks", "Ranks with no recording.",
                static_cast<double>(diagnosis.missing_ranks.size()));
  gauges.single("collectives", "Collectives matched within the window.", static_cast<double>(diagnosis.ops));
  gauges.single("dropped_events", "Events that the recorders could not store.",
                static_cast<double>(diagnosis.dropped));
  if (diagnosis.iterations) add_iterations(*diagnosis.iterations, gauges);
  if (const std::optional<Budget>& budget = diagnosis.budget) {
    gauges.begin("budget_seconds", "Time in collectives within the window, per rank.");
    for (const auto& [part, time] : parts_of(*budget)) {
      if (time) gauges.add(to_seconds(*time), label("part", part));
    }
    gauges.begin("kept_waiting_seconds", "What the others waited for a rank within the window.");
    for (const RankSummary& rank : diagnosis.by_rank)
      gauges.add(to_seconds(rank.kept_waiting), rank_label("rank", rank.rank) + label("host", rank.host));
  }
  return gauges.text();
}

}  // namespace collsight
