#include <algorithm>
#include <cmath>

#include "analysis/tune/sweep.hpp"
#include "base/error.hpp"

namespace collsight::tune {
namespace {

template <class Named>
Named known_or_set(Named known, const Measurements& measurements, const std::string& variable) {
  const auto found = measurements.setup.find(variable);
  if (known != Named::unknown || found == measurements.setup.end()) return known;
  return rules::from_word<Named>(found->second).value_or(Named::unknown);
}

/// Whether the file has several choices at one size, which NCCL by itself never makes.
bool compares_choices(const Measurements& measurements) {
  std::map<std::tuple<Collective, Bytes, int, DataType>, const Series*> first;
  return std::ranges::any_of(measurements.series, [&first](const Series& series) {
    const Series& other =
        *first.try_emplace({series.collective, series.size, series.ranks, series.type}, &series)
             .first->second;
    return std::tie(series.algorithm, series.protocol, series.channels) !=
           std::tie(other.algorithm, other.protocol, other.channels);
  });
}

void add_series(Sweep& sweep, const Series& series, Choice choice, const std::string& name) {
  const Scope scope{series.collective, series.nodes.value_or(rules::kAny),
                    series.ranks > 0 ? series.ranks : rules::kAny};
  for (const double time_us : series.times_us) {
    const double value = sweep.metric == Metric::latency_us ? time_us : algorithm_gbps(series.size, time_us);
    if (sweep.samples == kMostSamples)
      throw Error("{}: more than the limit of {} samples", name, kMostSamples);
    if (std::isfinite(value) && value > 0) {
      sweep.add(sweep.scopes[scope][series.size], choice, value);
    } else {
      ++sweep.skipped;
    }
  }
}

}  // namespace

void add_measurements(Sweep& sweep, const Measurements& measurements, const std::string& name,
                      std::span<const ImportNote> notes) {
  const auto& setup = measurements.setup;
  const bool compares = compares_choices(measurements);
  const bool set_by_variable = setup.contains("NCCL_ALGO") || setup.contains("NCCL_PROTO");
  // Otherwise a series' channels are only those that NCCL was seen to take at that size.
  const bool pins_channels =
      compares || setup.contains("NCCL_MAX_NCHANNELS") || setup.contains("NCCL_MAX_CTAS");
  std::map<TuningCode, std::size_t> left_out;
  for (const Series& series : measurements.series) {
    const bool forced =
        series.forced.value_or(set_by_variable || (compares && series.algorithm != Algorithm::unknown));
    Choice choice;
    if (forced) {
      choice = {
          known_or_set(series.algorithm, measurements, "NCCL_ALGO"),
          known_or_set(series.protocol, measurements, "NCCL_PROTO"),
          static_cast<std::int16_t>(pins_channels ? series.channels.value_or(rules::kAny) : rules::kAny)};
    }
    if (!rules::tunable(series.collective)) {
      ++left_out[TuningCode::untunable_series];
    } else if (series.wrong.value_or(0) > 0) {
      ++left_out[TuningCode::wrong_series];
    } else if (forced && (choice.algorithm == Algorithm::unknown || choice.protocol == Protocol::unknown)) {
      ++left_out[TuningCode::unnamed_series];
    } else {
      add_series(sweep, series, choice, name);
    }
  }
  for (const auto& [code, count] : left_out) sweep.notes.push_back({code, name, count});
  for (const ImportNote& note : notes) sweep.notes.push_back({.code = TuningCode::imported, .import = note});
}

bool Sweep::has_candidate() const {
  return std::ranges::any_of(scopes, [](const auto& scope) { return any_sample(scope.second, false); });
}

bool any_sample(const BySize& by_size, bool of_default) {
  return std::ranges::any_of(by_size, [of_default](const auto& size) {
    return std::ranges::any_of(
        size.second, [of_default](const Sample& sample) { return sample.choice.is_default() == of_default; });
  });
}

}  // namespace collsight::tune
