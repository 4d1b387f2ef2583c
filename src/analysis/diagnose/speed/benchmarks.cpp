#include <fmt/core.h>

#include <algorithm>

#include "analysis/diagnose/evidence.hpp"
#include "analysis/diagnose/speed/curves.hpp"
#include "analysis/diagnose/speed/wrong_data.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

constexpr std::size_t kMostSpoiltShown = 4;

bool failed_its_check(const Evidence& evidence, std::size_t series) {
  const auto remark = evidence.remarks.find(series);
  return remark != evidence.remarks.end() && remark->second.failed;
}

/// A log gives only totals, so it names no rank.
std::optional<Finding> find_wrong_totals(const Evidence& evidence, std::span<const Series> all) {
  Finding finding{.cause = Cause::wrong_data, .advice = std::string(kWrongDataAdvice)};
  std::size_t spoilt = 0;
  for (std::size_t at = 0; at < all.size(); ++at) {
    const Series& series = all[at];
    if ((series.wrong.value_or(0) == 0 && !failed_its_check(evidence, at)) || ++spoilt > kMostSpoiltShown)
      continue;
    const std::string what = fmt::format(
        "{} of {}", series.collective == Collective::unknown ? "the collective" : name(series.collective),
        show_bytes(series.size));
    if (spoilt == 1) finding.summary = fmt::format("The results are wrong, first in {}.", what);
    const auto run = static_cast<std::size_t>(series.run.value_or(0));
    finding.evidence.push_back(fmt::format(
        "{}{}: {}{}.", what, series.in_place ? ", in place" : "",
        series.wrong.value_or(0) > 0 ? counted(series.wrong.value_or(0), "wrong element")
        : series.error               ? fmt::format("off by up to {:g}", *series.error)
                                     : "its check failed",
        evidence.runs.size() > 1 && run < evidence.runs.size() ? ", in the run at " + evidence.runs[run].place
                                                               : ""));
  }
  if (spoilt > kMostSpoiltShown)
    finding.evidence.push_back(fmt::format("And {} more series.", spoilt - kMostSpoiltShown));
  const auto failed =
      std::ranges::find_if(evidence.runs, [](const BenchmarkRun& run) { return run.failed_checks > 0; });
  if (failed != evidence.runs.end()) {
    if (spoilt == 0) finding.summary = "The results are wrong, by the benchmark's own summary.";
    finding.evidence.push_back(fmt::format("The run at {} ends with \"Out of bounds values: {}\".",
                                           failed->place, failed->failed_checks));
  }
  return finding.evidence.empty() ? std::nullopt : std::optional(finding);
}

void add_failed_runs(const std::vector<BenchmarkRun>& runs, Diagnosis& diagnosis) {
  const auto gave_up = [](const BenchmarkRun& run) { return !run.failure.empty(); };
  const auto first = std::ranges::find_if(runs, gave_up);
  if (first == runs.end()) return;
  Finding finding{
      .cause = first->timed_out ? Cause::hang : Cause::error,
      .host = first->failed_host,
      .summary = fmt::format("The benchmark {}{}.", first->timed_out ? "timed out" : "stopped with an error",
                             first->failed_host.empty() ? "" : " on " + first->failed_host),
      .evidence = {fmt::format("The run at {} says: {}", first->place, first->failure)},
      .advice = "Run it with NCCL_DEBUG=INFO: NCCL's first warning gives the cause."};
  if (const auto later = std::count_if(first + 1, runs.end(), gave_up); later > 0)
    finding.evidence.push_back(fmt::format("Later runs that failed too: {}.", later));
  add_finding(diagnosis, std::move(finding));
}

void add_speeds(std::span<const Series> all, Diagnosis& diagnosis) {
  constexpr std::size_t kMostSpeeds = 12;
  struct SizeExtremes {
    const Series* smallest = nullptr;
    double peak_gbps = 0;
    Bytes peak_size = 0;
  };
  std::map<std::pair<Collective, int>, SizeExtremes> curves;
  for (const Series& series : all) {
    if (series.size == 0 || series.ranks == 1 || series.timing == Timing::enqueue) continue;
    SizeExtremes& ends =
        curves[{series.collective, series.collective == Collective::unknown ? 0 : series.ranks}];
    if (ends.smallest == nullptr || series.size < ends.smallest->size) ends.smallest = &series;
    const double us = median(series.times_us);
    const double gbps = series.ranks > 0 ? bus_gbps(series.collective, series.ranks, series.size, us)
                                         : algorithm_gbps(series.size, us);
    if (gbps > ends.peak_gbps) ends = {ends.smallest, gbps, series.size};
  }
  std::size_t shown = 0;
  for (const auto& [key, ends] : curves) {
    if (++shown > kMostSpeeds) break;
    const auto& [collective, ranks] = key;
    diagnosis.facts.emplace_back(
        fmt::format("{}{}", name(collective), ranks > 0 ? ", " + counted(ranks, "rank") : ""),
        fmt::format("{} at {}; at best {:.3g} GB/s of {} bandwidth, at {}",
                    show_time(from_us(median(ends.smallest->times_us))), show_bytes(ends.smallest->size),
                    ends.peak_gbps, ranks > 0 ? "bus" : "algorithm", show_bytes(ends.peak_size)));
  }
}

}  // namespace

bool judge_benchmarks(const Evidence& evidence, Diagnosis& diagnosis) {
  add_failed_runs(evidence.runs, diagnosis);
  const Measurements none;
  const Measurements& measurements = evidence.measurements ? *evidence.measurements : none;
  const std::vector<Series>& all = measurements.series;
  std::optional<Finding> wrong = find_wrong_data(measurements);
  if (!wrong) wrong = find_wrong_totals(evidence, all);
  if (wrong) add_finding(diagnosis, *wrong);
  if (all.empty()) return false;

  CurveFindings curves = judge_curves(evidence);
  for (Finding& finding : curves.findings) add_finding(diagnosis, std::move(finding));
  diagnosis.ranks = std::max(diagnosis.ranks, std::ranges::max(all, {}, &Series::ranks).ranks);
  add_speeds(all, diagnosis);
  for (const auto& [key, label] : {std::pair{"library", "Library"}, {"gpu", "GPU"}}) {
    if (measurements.setup.contains(key)) diagnosis.facts.emplace_back(label, measurements.setup.at(key));
  }

  std::vector<std::string> open;
  if (!wrong && std::ranges::none_of(all, [](const Series& series) { return series.wrong || series.error; }))
    open.emplace_back("the results, which the benchmark did not check");
  if (!curves.judged_dips) open.emplace_back("dips, which need several sizes timed on several ranks");
  if (!curves.judged_spread)
    open.emplace_back("how well sizes repeat, which needs several runs, or nccl-tests' -N or -I");
  open.emplace_back("absolute speed, for which collsight compare needs a good run");
  diagnosis.notes.push_back(fmt::format("Not judged: {}.", joined(open, "; ")));
  return (curves.judged_dips || curves.judged_spread) &&
         std::ranges::none_of(evidence.runs, &BenchmarkRun::cut_short);
}

}  // namespace collsight
