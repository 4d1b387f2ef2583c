// All that a search asks of its ranks: to time some choices at one size. The search runs in collsight, and
// rank 0 passes each batch on to the others, so no rank decides anything and all make the same choices.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "model/rules/rule.hpp"

namespace collsight::search {

using rules::Choice;

constexpr std::size_t kMostTrials = 120;

/// Which start of the ranks. Settings hold for a process's life.
struct Start {
  std::size_t settings = 0;  ///< A number in the plan's `SettingsGrid`.
  int number = 0;            ///< Tells apart starts with the same settings.

  bool operator==(const Start&) const = default;
};

struct Batch {
  Start start;
  Collective collective = Collective::all_reduce;
  Bytes size = 0;
  int calls = 1;  ///< In a trial, after one that is not timed.
  bool checks_data = false;
  std::vector<Choice> trials;
};

struct BatchTimes {
  std::vector<double> times_us;  ///< A call's in each trial, as the mean over ranks.
  rules::Pairs available = 0;    ///< On every rank.
  Choice own;                    ///< What the default is on rank 0.
  int nodes = 0;
  bool wrong_data = false;
  Nanos took{};  ///< All that it added to the search's time.
};

using Measure = std::function<BatchTimes(const Batch&)>;

/// A batch or a reading as it travels. Ranks can exchange only numbers, and a pipe takes this many whole.
using BatchMessage = std::array<double, 8 + kMostTrials>;

/// `room` is the largest size that will follow. A batch with no trial ends the ranks, and its start's number
/// is -1 unless they are to start again.
BatchMessage to_message(const Batch& batch, Bytes room);
Batch batch_in(const BatchMessage& message);
Bytes room_in(const BatchMessage& message);

BatchMessage to_message(const BatchTimes& reading);
BatchTimes reading_in(const BatchMessage& message);

}  // namespace collsight::search
