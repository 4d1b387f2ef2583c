// How long the runs that are left will take, going by those that have ended.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "workflows/lab/run.hpp"

namespace collsight::lab {

class TimeLeft {
 public:
  void plan(const Replicate& run) { ++left_[{run.part, run.of}]; }
  /// The run is no longer to come.
  void drop(const Replicate& run) { --left_[{run.part, run.of}]; }

  void learn(const Replicate& run, Nanos took) {
    for (const Key& key : keys_of({run.part, run.of})) {
      seen_[key].total += took;
      ++seen_[key].runs;
    }
  }

  /// Each run counts as the mean of its case, or else of its part, or else of all. Empty until one has ended.
  [[nodiscard]] std::optional<Nanos> estimate() const {
    if (seen_.empty()) return std::nullopt;
    Nanos sum{};
    for (const auto& [own, runs] : left_) {
      for (const Key& key : keys_of(own)) {
        const auto like = seen_.find(key);
        if (like == seen_.end()) continue;
        sum += like->second.total / like->second.runs * runs;
        break;
      }
    }
    return sum;
  }

 private:
  using Key = std::pair<const StudyPart*, const StudyCase*>;
  struct Seen {
    Nanos total{};
    int runs = 0;
  };

  static std::array<Key, 3> keys_of(const Key& own) { return {own, Key{own.first, nullptr}, Key{}}; }

  std::map<Key, int> left_;
  std::map<Key, Seen> seen_;
};

}  // namespace collsight::lab
