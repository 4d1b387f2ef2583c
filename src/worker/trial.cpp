#include "worker/trial.hpp"

#include <climits>

#include "base/error.hpp"
#include "base/lookup.hpp"
#include "base/stats/summary.hpp"

namespace collsight::trials {
namespace {

Json choice_json(const ForcedChoice& choice) { return {name(choice.algorithm), name(choice.protocol)}; }

ForcedChoice choice_from(const Json& json) {
  return {from_name<Algorithm>(json.at(0).get<std::string>()).value_or(Algorithm::unknown),
          from_name<Protocol>(json.at(1).get<std::string>()).value_or(Protocol::unknown)};
}

/// No trial has a count, a size or a time beyond this.
double figure_at(const Json& json, const char* key) {
  const double value = json.at(key);
  if (value < 0 || value > INT_MAX) throw Error("\"{}\" must be from 0 to {}", key, INT_MAX);
  return value;
}

/// Plans that name no layouts had one, with one way to be late.
void give_first_layout(Trial& trial) {
  trial.layout = "tensor-data";
  trial.delay = scaled(trial.compute, std::min(trial.slowdown, 1e3));
  if (trial.cause == Cause::late_rank) trial.variant = "input";
}

}  // namespace

std::vector<int> Trial::culprits() const {
  std::vector<int> all;
  for (int at = 0; rank && at < culprit_count && *rank < ranks - at; ++at) all.push_back(*rank + at);
  return all;
}

Json trial_json(const Trial& trial) {
  return {{"number", trial.number},
          {"layout", trial.layout},
          {"ranks", trial.ranks},
          {"iterations", trial.iterations},
          {"compute_us", to_us(trial.compute)},
          {"size_bytes", trial.size},
          {"choice", choice_json(trial.choice)},
          {"cause", trial.cause ? Json(name(*trial.cause)) : Json()},
          {"rank", trial.rank ? Json(*trial.rank) : Json()},
          {"onset", trial.onset},
          {"slowdown", trial.slowdown},
          {"variant", trial.variant},
          {"poor_choice", choice_json(trial.poor_choice)},
          {"culprit_count", trial.culprit_count},
          {"delay_us", to_us(trial.delay)},
          {"habits", trial.habits},
          {"seed", trial.seed}};
}

Trial trial_from(const Json& json) {
  const auto whole = [&json](const char* key) { return static_cast<int>(figure_at(json, key)); };
  Trial trial{.number = whole("number"),
              .layout = json.value("layout", ""),
              .ranks = whole("ranks"),
              .iterations = whole("iterations"),
              .compute = from_us(figure_at(json, "compute_us")),
              .size = static_cast<Bytes>(whole("size_bytes")),
              .choice = choice_from(json.at("choice")),
              .onset = whole("onset"),
              .slowdown = figure_at(json, "slowdown"),
              .variant = json.at("variant"),
              .poor_choice = choice_from(json.at("poor_choice"))};
  if (!json.at("rank").is_null()) trial.rank = whole("rank");
  if (json.at("cause").is_string())
    trial.cause = named_among<Cause>(kCauseNames, json.at("cause").get<std::string>());
  if (!trial.cause && !json.at("cause").is_null()) throw Error("unknown cause {}", json.at("cause").dump());
  if (trial.is_job()) {
    trial.culprit_count = std::min(whole("culprit_count"), kMostTrialRanks);
    trial.delay = from_us(figure_at(json, "delay_us"));
    trial.habits = json.at("habits").get<std::vector<std::string>>();
    trial.seed = whole("seed");
  } else if (json.value("in_pytorch", false)) {
    give_first_layout(trial);
  }
  return trial;
}

Nanos baseline_of(std::vector<Nanos> before_onset) {
  before_onset.erase(before_onset.begin(), before_onset.begin() + std::ssize(before_onset) / 2);
  return mean_without_slowest(std::move(before_onset));
}

}  // namespace collsight::trials
