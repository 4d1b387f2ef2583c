// The ranks as the stages of a search see them, and the budget that those stages share.
#pragma once

#include <map>
#include <random>

#include "analysis/tune/workload.hpp"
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

/// The trials so far of one collective at one size.
struct SizeSamples {
  tune::SizeUse use;
  std::vector<Choice> running;  ///< The default is always among them.
  std::map<Choice, std::vector<double>> times_us;
  bool wrong_data = false;
};

/// It knows no time but the readings', so a search given the same readings asks for the same batches.
class BatchTimer {
 public:
  BatchTimer(Measure measure, Nanos budget) : measure_(std::move(measure)), budget_(budget) {}

  /// Gives the next stage this share of what is left of the budget.
  void allow(double share) { deadline_ = elapsed_ + scaled(budget_ - elapsed_, share); }
  [[nodiscard]] bool out_of_time() {
    cut_short_ = cut_short_ || elapsed_ >= deadline_;
    return elapsed_ >= deadline_;
  }
  /// Whether some stage has run out of time.
  [[nodiscard]] bool cut_short() const { return cut_short_; }
  [[nodiscard]] Nanos elapsed() const { return elapsed_; }

  /// The next batches are for a new start of the ranks.
  void restart(std::size_t settings) {
    surveys_.clear();
    start_ = {settings, starts_++};
  }
  void settle_on(std::size_t settings) {
    if (settings != start_.settings) restart(settings);
  }

  const Survey& survey(const tune::SizeUse& use);

  /// In each round every choice that is running has one trial, in an order of its own.
  void add_rounds(SizeSamples& samples, std::size_t rounds, bool checks_data = false);

 private:
  BatchTimes read(const tune::SizeUse& use, int calls, bool checks_data, std::span<const Choice> trials);

  Measure measure_;
  Nanos budget_;
  Nanos elapsed_{};
  Nanos deadline_ = budget_;
  bool cut_short_ = false;
  Start start_;
  int starts_ = 0;
  std::map<std::pair<Collective, Bytes>, Survey> surveys_;
  std::minstd_rand shuffler_;
};

}  // namespace collsight::search
