// The ranks as the stages of a search see them, and the budget that those stages share.
#pragma once

#include <map>
#include <random>

#include "worker/batch.hpp"

namespace collsight::search {

/// What a first look at the default shows of one size.
struct Survey {
  rules::Pairs available = 0;
  Choice own;
  int nodes = 0;
  double default_us = 0;
  int calls = 1;  ///< For a trial.
};

/// It knows no time but the readings', so a search given the same readings asks for the same batches.
class Stopwatch {
 public:
  Stopwatch(Measure measure, Nanos budget) : measure_(std::move(measure)), budget_(budget) {}

  /// Gives the next stage this share of what is left of the budget.
  void allow(double share) { deadline_ = elapsed_ + scaled(budget_ - elapsed_, share); }
  [[nodiscard]] bool out_of_time() {
    cut_short_ = cut_short_ || elapsed_ >= deadline_;
    return elapsed_ >= deadline_;
  }
  /// Whether some stage has run out of time.
  [[nodiscard]] bool cut_short() const { return cut_short_; }
  [[nodiscard]] Nanos elapsed() const { return elapsed_; }

  [[nodiscard]] Start start() const { return start_; }
  void use_start(Start start) {
    if (start != start_) surveys_.clear();
    start_ = start;
  }

  const Survey& survey(Collective collective, Bytes size);

  struct Rounds {
    std::map<Choice, std::vector<double>> times_us;
    bool wrong_data = false;
  };

  /// In each round every choice has one trial, in an order of its own.
  Rounds run_rounds(Collective collective, Bytes size, std::vector<Choice> choices, std::size_t rounds,
                    bool checks_data = false);

 private:
  BatchTimes read(const Batch& batch);

  Measure measure_;
  Nanos budget_;
  Nanos elapsed_{};
  Nanos deadline_ = budget_;
  bool cut_short_ = false;
  Start start_;
  std::map<std::pair<Collective, Bytes>, Survey> surveys_;
  std::minstd_rand shuffler_;
};

}  // namespace collsight::search
