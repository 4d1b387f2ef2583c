#include "trials/trial.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "stats/summary.hpp"

namespace collsight::trials {
namespace {

using Json = nlohmann::ordered_json;

constexpr Bytes kLargestPlan = Bytes{64} << 20U;

Json choice_json(const Choice& choice) { return {name(choice.algorithm), name(choice.protocol)}; }

Choice choice_from(const Json& json) {
  return {from_name<Algorithm>(json.at(0).get<std::string>()).value_or(Algorithm::unknown),
          from_name<Protocol>(json.at(1).get<std::string>()).value_or(Protocol::unknown)};
}

Trial trial_from(const Json& json) {
  Trial trial{.number = json.at("number"),
              .in_pytorch = json.at("in_pytorch"),
              .ranks = json.at("ranks"),
              .iterations = json.at("iterations"),
              .compute = from_us(json.at("compute_us")),
              .size = json.at("size_bytes"),
              .choice = choice_from(json.at("choice")),
              .onset = json.at("onset"),
              .slowdown = json.at("slowdown"),
              .variant = json.at("variant"),
              .poor_choice = choice_from(json.at("poor_choice"))};
  if (!json.at("rank").is_null()) trial.rank = json.at("rank");
  for (int cause = 0; cause <= static_cast<int>(Cause::unstable); ++cause) {
    if (json.at("cause") == name(static_cast<Cause>(cause))) trial.cause = static_cast<Cause>(cause);
  }
  return trial;
}

}  // namespace

std::filesystem::path TrialFolder::recording(const Trial& trial) const {
  return path_ / fmt::format("{:03}", trial.number);
}

void TrialFolder::write_plan(const std::vector<Trial>& trials) const {
  std::string text;
  for (const Trial& trial : trials) {
    text += Json{{"number", trial.number},
                 {"in_pytorch", trial.in_pytorch},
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
                 {"poor_choice", choice_json(trial.poor_choice)}}
                .dump() +
            '\n';
  }
  write_file(plan(), text);
}

std::vector<Trial> TrialFolder::read_plan() const {
  const std::string text = read_file(plan(), kLargestPlan);
  std::vector<Trial> trials;
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    try {
      if (!trimmed(line).empty()) trials.push_back(trial_from(Json::parse(line)));
    } catch (const Json::exception& error) {
      throw Error("{}:{}: not a trial: {}", plan().string(), number, error.what());
    }
  }
  return trials;
}

Nanos baseline_of(std::vector<Nanos> before_onset) {
  before_onset.erase(before_onset.begin(), before_onset.begin() + std::ssize(before_onset) / 2);
  return mean_without_slowest(std::move(before_onset));
}

}  // namespace collsight::trials
