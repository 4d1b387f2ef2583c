#include "output/json/jobs.hpp"

#include "base/transformed.hpp"
#include "model/suspect_hosts.hpp"
#include "output/json/diagnosis.hpp"

namespace collsight {
namespace {

Json listed_run_json(const jobs::ListedRun& run) {
  const jobs::Figures& figures = run.figures;
  const std::optional<jobs::IterationFigures>& iterations = figures.iterations;
  return {
      {"job", or_null(run.id)},
      {"name", run.name},
      {"kind", run.is_check ? "check" : "recording"},
      {"folder", run.folder},
      {"run", or_null(run.choice.value_or(""))},
      {"start", run.start},
      {"starts", run.starts},
      {"running", figures.running},
      {"began_unix_us", figures.began_unix_ns ? Json(*figures.began_unix_ns / 1000) : Json(nullptr)},
      {"duration_us", figures.duration > Nanos{} ? Json(to_us(figures.duration)) : Json(nullptr)},
      {"ranks", figures.ranks > 0 ? Json(figures.ranks) : Json(nullptr)},
      {"hosts", figures.hosts},
      {"iterations", iterations ? Json{{"count", iterations->count}, {"median_us", to_us(iterations->median)}}
                                : Json(nullptr)},
      {"verdict", name(figures.verdict)},
      {"lost_us", us_or_null(figures.lost())},
      {"findings", transformed(figures.findings, finding_json)},
      {"suspect_hosts", suspect_hosts_of(figures.findings)},
      {"error", or_null(run.error)}};
}

Json host_record_json(const jobs::HostRecord& host) {
  return {{"host", host.host},
          {"jobs", host.jobs},
          {"blamed_by", host.blamed_by},
          {"causes", transformed(host.causes, [](Cause cause) { return name(cause); })}};
}

Json pruned_job_json(const jobs::PrunedJob& job) {
  return {{"name", job.name},
          {"folder", job.folder},
          {"written_unix_us", job.written_unix_ns / 1000},
          {"files", job.files},
          {"bytes", job.bytes}};
}

}  // namespace

std::string job_list_json(const jobs::JobList& list) {
  Json json = json_document("jobs");
  json["jobs"] = transformed(list.runs, listed_run_json);
  json["hosts"] = transformed(list.repeat_suspects(), host_record_json);
  return json_line(json);
}

std::string pruning_json(const jobs::Pruning& pruning) {
  Json json = json_document("pruning");
  json.update({{"dry_run", pruning.limits.dry_run},
               {"pruned", transformed(pruning.pruned, pruned_job_json)},
               {"spared", pruning.spared},
               {"failures", pruning.failures},
               {"bytes_left", pruning.bytes_left}});
  return json_line(json);
}

}  // namespace collsight
