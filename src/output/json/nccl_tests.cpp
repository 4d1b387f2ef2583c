// The file of nccl-tests' -J, version 3, with its keys and its truth values as texts. Of the environment it
// has only NCCL's settings.
#include <fmt/core.h>

#include "base/text.hpp"
#include "output/json/json.hpp"
#include "output/text/bench.hpp"
#include "output/text/nccl_tests_rows.hpp"

namespace collsight {
namespace {

const char* truth_as_text(bool value) { return value ? "true" : "false"; }

/// 22809 for "2.28.9".
Json nccl_version_code(const std::string& version) {
  int code = 0;
  for (const std::string_view part : split(version, '.'))
    code = code * 100 + to_number<int>(part).value_or(0);
  return code == 0 ? Json(nullptr) : Json(code);
}

class NcclTestsJson final : public BenchPrinter {
 public:
  NcclTestsJson(const measure::Benchmark& benchmark, std::vector<std::string> arguments)
      : benchmark_(benchmark),
        flags_(benchmark.flags),
        rows_(benchmark),
        document_{{"version", 3},
                  {"start_time", nccl_tests_time()},
                  {"args", std::move(arguments)},
                  {"env", Json::array()}} {}

  std::string begin(const Measurements& measurements) override {
    for (const auto& [key, value] : measurements.setup) {
      if (key.starts_with("NCCL_")) document_["env"].push_back(fmt::format("{}={}", key, value));
    }
    document_["nccl_version"] = nccl_version_code(benchmark_.request.placement.machine.nccl.version);
    const bool multiplies = flags_.factor > 1;
    Json& config = document_["config"] = {{"nthreads", flags_.threads.value_or(1)},
                                          {"ngpus", flags_.gpus.value_or(1)},
                                          {"minimum_bytes", flags_.smallest},
                                          {"maximum_bytes", flags_.largest},
                                          {multiplies ? "step_factor" : "step_bytes",
                                           multiplies ? static_cast<Bytes>(flags_.factor) : flags_.step},
                                          {"warmup_iters", flags_.warm_ups},
                                          {"iterations", flags_.iterations.value_or(bench::kUsualIterations)},
                                          {"aggregated_iterations", flags_.grouped},
                                          {"validation", flags_.checks},
                                          {"graph", flags_.graph_launches},
                                          {"blocking_collectives", truth_as_text(flags_.blocking != 0)},
                                          {"per_iter_timing", truth_as_text(flags_.per_iteration != 0)},
                                          {"per_iter_skip", flags_.skipped_iterations},
                                          {"parallel_init", truth_as_text(flags_.parallel_init != 0)}};
    for (std::size_t rank = 0; rank < measurements.locations.size(); ++rank) {
      const RankLocation& location = measurements.locations[rank];
      config["devices"].push_back({{"rank", rank},
                                   {"group", benchmark_.colours.at(rank)},
                                   {"pid", location.pid},
                                   {"hostname", location.host},
                                   {"device", location.device.value_or(0)},
                                   {"device_hex", nccl_tests_address(location)},
                                   {"device_info", location.gpu.empty() ? "CPU" : location.gpu}});
    }
    document_["results"] = Json::array();
    return "";
  }

  std::string add(const Series& series, const measure::Figures& figures) override {
    const std::optional<NcclTestsRow> row = rows_.add(series, figures);
    if (!row) return "";
    Json result{{"size", row->size},
                {"count", row->count},
                {"type", row->type},
                {"redop", row->reduction},
                {"root", fmt::format("{:6}", row->root)}};
    add_half(result, "out_of_place", row->halves.front());
    add_half(result, "in_place", row->halves.back());
    result["actual_iterations"] = std::ssize(series.times_us) * series.calls_per_sample.value_or(1) /
                                  flags_.grouped / std::max(flags_.graph_launches, 1);
    result["experiment_name"] = "";
    document_["results"].push_back(std::move(result));
    return "";
  }

  std::string end(const measure::Tally& tally, const measure::BenchResult& result) override {
    if (result.failure.empty() && !result.interrupted) {
      document_["out_of_bounds"] = {{"count", tally.wrong_results()},
                                    {"okay", truth_as_text(tally.wrong_results() == 0)}};
      document_["average_bus_bandwidth"] = {
          {"bandwidth", tally.mean_bus_gbps()},
          {"okay", benchmark_.least_gbps ? truth_as_text(!tally.too_slow()) : "unchecked"}};
    }
    document_["errors"] = Json::array({result.interrupted ? "interrupted" : result.failure});
    document_["end_time"] = nccl_tests_time();
    return json_line(document_);
  }

 private:
  void add_half(Json& result, const std::string& key, const NcclTestsHalf& half) const {
    result[key] = {{flags_.cpu_time != 0 ? "cpu_time" : "time", half.time_us},
                   {"alg_bw", half.algorithm_gbps},
                   {"bus_bw", half.bus_gbps},
                   {"nwrong", or_null(half.wrong)}};
    if (flags_.per_iteration == 0) return;
    const NcclTestsIterations& single = half.iterations;
    result[key + "_per_iter"] = {{"skipped_iterations", flags_.skipped_iterations},
                                 {"min_us", single.percentile_us(0)},
                                 {"max_us", single.percentile_us(100)},
                                 {"avg_us", single.mean_us},
                                 {"p50_us", single.percentile_us(50)},
                                 {"p95_us", single.percentile_us(95)},
                                 {"p99_us", single.percentile_us(99)},
                                 {"stdev_us", single.deviation_us},
                                 {"cv_pct", single.variation_percent()},
                                 {"times_us", half.all_iterations_us}};
  }

  const measure::Benchmark& benchmark_;
  const measure::Flags& flags_;
  NcclTestsRows rows_;
  Json document_;
};

}  // namespace

std::unique_ptr<BenchPrinter> nccl_tests_json(const measure::Benchmark& benchmark,
                                              std::vector<std::string> arguments) {
  return std::make_unique<NcclTestsJson>(benchmark, std::move(arguments));
}

}  // namespace collsight
