// `collsight bench --json`: one object, at the end.
#include "output/text/bench.hpp"
#include "output/json/json.hpp"

namespace collsight {
namespace {

Json bench_tail(const std::vector<double>& calls) {
  if (calls.empty()) return nullptr;
  return {{"calls", calls.size()},           {"min_us", quantile(calls, 0)},
          {"p50_us", quantile(calls, 0.5)},  {"p95_us", quantile(calls, 0.95)},
          {"p99_us", quantile(calls, 0.99)}, {"max_us", quantile(calls, 1)}};
}

class BenchJson final : public BenchPrinter {
 public:
  explicit BenchJson(const measure::Benchmark& benchmark) : benchmark_(benchmark) {}

  std::string begin(const Measurements& /*measurements*/) override { return ""; }

  std::string add(const Series& series, const measure::Figures& figures) override {
    Json wrong_results = Json::array();
    for (const WrongResult& wrong : series.wrong_results) {
      wrong_results.push_back({{"rank", wrong.rank},
                               {"elements", wrong.elements},
                               {"first", wrong.first},
                               {"source", or_null(wrong.source)}});
    }
    const std::optional<Interval>& interval = figures.interval_us;
    series_.push_back({{"collective", name(series.collective)},
                       {"size_bytes", series.size},
                       {"count", figures.count},
                       {"type", name(series.type)},
                       {"reduction", name_or_null(series.reduction)},
                       {"root", or_null(series.root)},
                       {"in_place", series.in_place},
                       {"ranks", series.ranks},
                       {"members", series.members.empty() ? Json(nullptr) : Json(series.members)},
                       {"cycle", series.run.value_or(0)},
                       {"time_us", figures.median_us},
                       {"low_us", interval ? Json(interval->low) : Json(nullptr)},
                       {"high_us", interval ? Json(interval->high) : Json(nullptr)},
                       {"precision", or_null(figures.precision)},
                       {"samples", series.times_us.size()},
                       {"calls_per_sample", or_null(series.calls_per_sample)},
                       {"tail", bench_tail(figures.single_calls_us)},
                       {"algbw_gbps", figures.algorithm_gbps},
                       {"busbw_gbps", figures.bus_gbps},
                       {"rank_times_us", series.rank_times_us},
                       {"slowest_rank", figures.slowest_rank},
                       {"enqueue_us", or_null(series.enqueue_us)},
                       {"dispatch_us", or_null(series.dispatch_us)},
                       {"algorithm", name_or_null(series.algorithm)},
                       {"protocol", name_or_null(series.protocol)},
                       {"channels", or_null(series.channels)},
                       {"wrong", or_null(series.wrong)},
                       {"wrong_results", std::move(wrong_results)}});
    return "";
  }

  std::string end(const measure::Tally& tally, const measure::BenchResult& result) override {
    const bench::Method& method = benchmark_.stage().method;
    Json locations = Json::array();
    for (const RankLocation& location : result.measurements.locations) {
      locations.push_back({{"rank", locations.size()},
                           {"host", location.host},
                           {"pid", location.pid},
                           {"device", or_null(location.device)},
                           {"pci", or_null(location.pci)},
                           {"gpu", or_null(location.gpu)}});
    }
    Json document = json_document("bench");
    document.update({{"backend", name(benchmark_.request.placement.backend)},
                     {"ranks", benchmark_.request.ranks()},
                     {"timing", name(benchmark_.flags.timing)},
                     {"synchronised", method.blocking != bench::Blocking::none},
                     {"precision", method.precision > 0 ? Json(method.precision) : Json(nullptr)},
                     {"imprecise_series", tally.imprecise()},
                     {"wrong_results", method.checks > 0 ? Json(tally.wrong_results()) : Json(nullptr)},
                     {"mean_busbw_gbps", tally.series() > 0 ? Json(tally.mean_bus_gbps()) : Json(nullptr)},
                     {"too_slow", benchmark_.least_gbps ? Json(tally.too_slow()) : Json(nullptr)},
                     {"failure", or_null(result.failure)},
                     {"interrupted", result.interrupted},
                     {"setup", result.measurements.setup},
                     {"seats", std::move(locations)}});
    document["series"] = std::move(series_);
    return json_line(document);
  }

 private:
  const measure::Benchmark& benchmark_;
  Json series_ = Json::array();
};

}  // namespace

std::unique_ptr<BenchPrinter> bench_json(const measure::Benchmark& benchmark) {
  return std::make_unique<BenchJson>(benchmark);
}

}  // namespace collsight
