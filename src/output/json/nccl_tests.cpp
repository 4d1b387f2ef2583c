// The file of nccl-tests' -J, version 3, with its keys and its truth values as texts. Of the environment it
// has only NCCL's settings.
#include <fmt/core.h>

#include "output/json/commands.hpp"
#include "output/text/findings.hpp"
#include "output/text/nccl_tests_rows.hpp"

namespace collsight {
namespace {

const char* truth_as_text(bool value) { return value ? "true" : "false"; }

Json nccl_tests_config(const measure::BenchRun& run) {
  const measure::Flags& flags = run.benchmark.flags;
  const bool multiplies = flags.factor > 1;
  Json config = {
      {"nthreads", flags.threads.value_or(1)},
      {"ngpus", flags.gpus.value_or(1)},
      {"minimum_bytes", flags.smallest},
      {"maximum_bytes", flags.largest},
      {multiplies ? "step_factor" : "step_bytes", multiplies ? static_cast<Bytes>(flags.factor) : flags.step},
      {"warmup_iters", flags.warm_ups},
      {"iterations", flags.iterations.value_or(bench::kUsualIterations)},
      {"aggregated_iterations", flags.grouped},
      {"validation", flags.checks},
      {"graph", flags.graph_launches},
      {"blocking_collectives", truth_as_text(flags.blocking != 0)},
      {"per_iter_timing", truth_as_text(flags.per_iteration != 0)},
      {"per_iter_skip", flags.skipped_iterations},
      {"parallel_init", truth_as_text(flags.parallel_init != 0)}};
  for (std::size_t rank = 0; rank < run.measurements.locations.size(); ++rank) {
    const RankLocation& location = run.measurements.locations[rank];
    config["devices"].push_back({{"rank", rank},
                                 {"group", run.benchmark.colours.at(rank)},
                                 {"pid", location.pid},
                                 {"hostname", location.host},
                                 {"device", location.device.value_or(0)},
                                 {"device_hex", nccl_tests_address(location)},
                                 {"device_info", location.gpu.empty() ? "CPU" : location.gpu}});
  }
  return config;
}

void add_half(Json& result, const std::string& key, const NcclTestsHalf& half, const measure::Flags& flags) {
  result[key] = {{flags.cpu_time != 0 ? "cpu_time" : "time", half.time_us},
                 {"alg_bw", half.algorithm_gbps},
                 {"bus_bw", half.bus_gbps},
                 {"nwrong", or_null(half.wrong)}};
  if (flags.per_iteration == 0) return;
  result[key + "_per_iter"] = {{"skipped_iterations", flags.skipped_iterations},
                               {"min_us", half.percentile_us(0)},
                               {"max_us", half.percentile_us(100)},
                               {"avg_us", half.mean_us},
                               {"p50_us", half.percentile_us(50)},
                               {"p95_us", half.percentile_us(95)},
                               {"p99_us", half.percentile_us(99)},
                               {"stdev_us", half.deviation_us},
                               {"cv_pct", half.variation_percent()},
                               {"times_us", half.all_iterations_us}};
}

Json nccl_tests_result(const NcclTestsRow& row, const Series& series, const measure::Flags& flags) {
  Json result{{"size", row.size},
              {"count", row.count},
              {"type", row.type},
              {"redop", row.reduction},
              {"root", fmt::format("{:6}", row.root)}};
  add_half(result, "out_of_place", row.halves.front(), flags);
  add_half(result, "in_place", row.halves.back(), flags);
  result["actual_iterations"] = std::ssize(series.times_us) * series.calls_per_sample.value_or(1) /
                                flags.grouped / std::max(flags.graph_launches, 1);
  result["experiment_name"] = "";
  return result;
}

}  // namespace

std::string nccl_tests_json(const measure::BenchRun& run, const std::vector<std::string_view>& arguments) {
  Json document{{"version", 3},
                {"start_time", nccl_tests_time(run.began)},
                {"args", arguments},
                {"env", Json::array()}};
  for (const auto& [key, value] : run.measurements.setup) {
    if (key.starts_with("NCCL_")) document["env"].push_back(fmt::format("{}={}", key, value));
  }
  const int version = run.benchmark.request.placement.machine.nccl.version_code();
  document["nccl_version"] = version == 0 ? Json() : Json(version);
  document["config"] = nccl_tests_config(run);
  document["results"] = Json::array();
  for (std::size_t at = 0; at < run.figures.size(); ++at) {
    if (const std::optional<NcclTestsRow> row = nccl_tests_row(run, at))
      document["results"].push_back(
          nccl_tests_result(*row, run.measurements.series[at], run.benchmark.flags));
  }
  if (run.whole()) {
    document["out_of_bounds"] = {{"count", run.wrong_results},
                                 {"okay", truth_as_text(run.wrong_results == 0)}};
    document["average_bus_bandwidth"] = {
        {"bandwidth", run.mean_bus_gbps},
        {"okay", run.benchmark.least_gbps ? truth_as_text(!run.too_slow()) : "unchecked"}};
  }
  document["errors"] = Json::array({run.interrupted ? "interrupted"
                                    : run.failure   ? failure_text(*run.failure)
                                                    : ""});
  document["end_time"] = nccl_tests_time();
  return json_line(document);
}

}  // namespace collsight
