#include "analysis/predict/price_list.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"

namespace collsight::predict {
namespace {

/// A median's 95% interval as the 90% one for the difference of two: √2 × 1.645 / 1.96.
constexpr double kNoiseOfTwoMedians = 1.19;
/// Latency grows between a tree's logarithm and a ring's proportion.
constexpr double kUsualLatencyPower = 0.5;
/// For each doubling from the nearest number of ranks in the table; see the constants of curve.cpp.
constexpr double kErrorBetweenRanks = 0.2;
constexpr double kErrorBeyondRanks = 0.4;

using PricedCurve = std::pair<const PriceKey, Curve>;
using PricedChoice = std::tuple<Algorithm, Protocol, std::optional<int>>;

Knot knot_of(Bytes size, const std::vector<const Series*>& repeats) {
  const bool any_known = std::ranges::any_of(repeats, [](const Series* series) {
    return series->algorithm != Algorithm::unknown || series->protocol != Protocol::unknown;
  });
  std::map<PricedChoice, std::vector<double>> samples;
  for (const Series* series : repeats) {
    if (any_known && series->algorithm == Algorithm::unknown && series->protocol == Protocol::unknown)
      continue;
    std::ranges::copy_if(series->times_us,
                         std::back_inserter(samples[{series->algorithm, series->protocol, series->channels}]),
                         [](double time) { return time > 0; });
  }
  Knot best{.size = size, .time_us = HUGE_VAL};
  for (const auto& [choice, times] : samples) {
    const double time_us = median(times);
    if (time_us >= best.time_us) continue;
    const Interval sure = median_interval(times);
    best = {size, time_us, kNoiseOfTwoMedians * std::log(sure.high / sure.low) / 2,
            std::get<Algorithm>(choice), std::get<Protocol>(choice)};
  }
  return best;
}

std::string shown(int number) { return std::to_string(number); }
std::string shown(std::optional<int> tier) { return tier ? shown(*tier) : "none"; }
std::string shown(DataType type) { return std::string(name(type)); }
std::string shown(Collective collective) { return std::string(name(collective)); }

template <class Value>
std::set<Value> values_of(const std::vector<const PricedCurve*>& entries, Value PriceKey::*field) {
  std::set<Value> values;
  for (const PricedCurve* entry : entries) values.insert(entry->first.*field);
  return values;
}

template <class Value>
std::string listed(const std::set<Value>& values) {
  return joined(transformed(values, [](const Value& value) { return shown(value); }), ", ");
}

template <class Value>
void keep(std::vector<const PricedCurve*>& entries, Value PriceKey::*field, const Value& value) {
  std::erase_if(entries, [&](const PricedCurve* entry) { return entry->first.*field != value; });
}

/// Keeps the curves that have `wanted`, or else those whose table does not say.
template <class Value>
void narrow(std::vector<const PricedCurve*>& entries, Value PriceKey::*field, const Value& wanted,
            const Value& unsaid, std::string_view what) {
  const std::set<Value> values = values_of(entries, field);
  if (!values.contains(wanted) && !values.contains(unsaid)) {
    throw Error("the table has no {} with {} {}; it has {}", name(entries.front()->first.collective), what,
                shown(wanted), listed(values));
  }
  keep(entries, field, values.contains(wanted) ? wanted : unsaid);
}

/// The one value among `deciding`.
template <class Value>
Value only(const std::vector<const PricedCurve*>& deciding, Value PriceKey::*field, std::string_view option) {
  const std::set<Value> values = values_of(deciding, field);
  if (values.size() == 1) return *values.begin();
  throw Error("the table has several curves for this {}; choose with {}: {}",
              name(deciding.front()->first.collective), option, listed(values));
}

double rank_distance(int a, int b) { return std::abs(std::log2(1.0 * std::max(a, 1) / std::max(b, 1))); }

/// Those of the next larger number of ranks, or else the largest: a group between two sizes crosses what the
/// larger crosses.
std::vector<const PricedCurve*> closest(std::vector<const PricedCurve*> entries, int ranks) {
  const std::set<int> counts = values_of(entries, &PriceKey::ranks);
  const auto larger = counts.lower_bound(ranks);
  keep(entries, &PriceKey::ranks, larger == counts.end() ? *counts.rbegin() : *larger);
  return entries;
}

/// The time with `ranks`, if bus bandwidth held and latency grew by `latency_power`.
double moved(const PricedCurve& entry, double time_us, int ranks, double latency_power) {
  const auto& [own, curve] = entry;
  const double latency = std::min(curve.latency_us(), time_us);
  const double traffic = bus_gbps(own.collective, ranks, 1, 1) / bus_gbps(own.collective, own.ranks, 1, 1);
  return latency * std::pow(1.0 * ranks / own.ranks, latency_power) + (time_us - latency) * traffic;
}

/// `entries` differ only in their ranks, of which none is the query's.
void estimate_across_ranks(std::vector<const PricedCurve*> entries, int ranks, Prediction& prediction) {
  std::erase_if(entries, [](const PricedCurve* entry) { return entry->first.ranks < 2; });
  if (entries.empty() || ranks < 2) {
    throw Error("one rank moves nothing, and so says nothing of several, nor several of one");
  }
  const auto larger =
      std::ranges::find_if(entries, [ranks](auto* each) { return each->first.ranks > ranks; });
  const bool inside = larger != entries.begin() && larger != entries.end();
  const auto second = std::min(std::max(larger, entries.begin() + 1), entries.end() - 1);
  const PricedCurve* near = *second;
  const PricedCurve* far = entries.size() > 1 ? *(second - 1) : nullptr;
  if (far != nullptr && rank_distance(far->first.ranks, ranks) < rank_distance(near->first.ranks, ranks)) {
    std::swap(near, far);
  }
  const Bytes size = prediction.query.size;
  Estimate& estimate = prediction.estimate = near->second.at(size);
  double time_us = moved(*near, estimate.time_us, ranks, far == nullptr ? kUsualLatencyPower : 0);
  prediction.from_ranks = {near->first.ranks};
  if (far != nullptr) {
    const Estimate other = far->second.at(size);
    const double power = std::log(time_us / moved(*far, other.time_us, ranks, 0)) /
                         std::log(1.0 * near->first.ranks / far->first.ranks);
    time_us *= std::pow(1.0 * ranks / near->first.ranks, inside ? power : std::clamp(power, 0.0, 1.0));
    estimate.beyond_sizes |= other.beyond_sizes;
    prediction.from_ranks.push_back(far->first.ranks);
    std::ranges::sort(prediction.from_ranks);
  }
  const double error =
      (inside ? kErrorBetweenRanks : kErrorBeyondRanks) * rank_distance(near->first.ranks, ranks);
  estimate.low_us = time_us * std::exp(-std::hypot(error, std::log(estimate.time_us / estimate.low_us)));
  estimate.high_us = time_us * std::exp(std::hypot(error, std::log(estimate.high_us / estimate.time_us)));
  estimate.time_us = time_us;
  prediction.beyond_ranks = true;
}

}  // namespace

PriceList::PriceList(const Measurements& table) {
  std::map<PriceKey, std::map<Bytes, std::vector<const Series*>>> sorted;
  std::set<PriceKey> unforced;
  const auto case_of = [](const Series& series) {
    return PriceKey{series.collective, series.type, series.tier, series.in_place, series.ranks};
  };
  std::vector<const Series*> usable;
  for (const Series& series : table.series) {
    const bool timed = std::ranges::any_of(series.times_us, [](double time) { return time > 0; });
    if (series.size == 0 || !timed || series.wrong.value_or(0) > 0 || series.timing == Timing::enqueue)
      continue;
    usable.push_back(&series);
    if (series.forced != true) unforced.insert(case_of(series));
  }
  for (const Series* series : usable) {
    if (series->forced == true && unforced.contains(case_of(*series))) continue;
    sorted[case_of(*series)][series->size].push_back(series);
  }
  for (const auto& [each, sizes] : sorted) {
    curves_.emplace(each, transformed(sizes, [](const auto& at) { return knot_of(at.first, at.second); }));
  }
  if (curves_.empty()) throw Error("the table has no usable time");
}

Collective PriceList::only_collective() const {
  const Collective first = curves_.begin()->first.collective;
  if (first == curves_.rbegin()->first.collective) return first;
  throw Error("the table has several collectives; choose one with --op");
}

Prediction PriceList::predict(Query query) const {
  auto entries = transformed(curves_, [](const PricedCurve& entry) { return &entry; });
  if (const auto all = values_of(entries, &PriceKey::collective); !all.contains(query.collective)) {
    throw Error("the table has no {}; it has {}", name(query.collective), listed(all));
  }
  keep(entries, &PriceKey::collective, query.collective);
  if (query.type) narrow(entries, &PriceKey::type, *query.type, DataType::unknown, "dtype");
  if (query.tier) narrow(entries, &PriceKey::tier, query.tier, {}, "topology tier");
  const int ranks = query.ranks ? *query.ranks : only(entries, &PriceKey::ranks, "--ranks");
  const DataType type = only(closest(entries, ranks), &PriceKey::type, "--dtype");
  keep(entries, &PriceKey::type, type);
  const std::optional<int> tier = only(closest(entries, ranks), &PriceKey::tier, "--topology-tier");
  keep(entries, &PriceKey::tier, tier);
  if (const auto kinds = values_of(closest(entries, ranks), &PriceKey::in_place); kinds.size() == 1) {
    query.in_place = *kinds.begin();
  }
  keep(entries, &PriceKey::in_place, query.in_place);

  Prediction prediction{.query = query};
  if (ranks > 0) prediction.query.ranks = ranks;
  prediction.query.type = type == DataType::unknown ? std::nullopt : std::optional(type);
  prediction.query.tier = tier;
  const PricedCurve& nearest = *closest(entries, ranks).front();
  if (nearest.first.ranks != ranks && nearest.first.ranks > 0) {
    estimate_across_ranks(entries, ranks, prediction);
    return prediction;
  }
  prediction.estimate = nearest.second.at(query.size);
  if (nearest.first.ranks > 0) prediction.from_ranks = {ranks};
  return prediction;
}

}  // namespace collsight::predict
