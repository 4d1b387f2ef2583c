#include "worker/batch.hpp"

#include <algorithm>

namespace collsight::search {
namespace {

/// Both kinds of message have the number of trials first, and the trials last.
constexpr std::size_t kFirstTrial = BatchMessage().size() - kMostTrials;
enum BatchPart : std::size_t { kSettings = 1, kStartNumber, kCollective, kSize, kCalls, kChecksData, kRoom };
enum ReadingPart : std::size_t { kAvailable = 1, kOwn, kNodes, kWrongData, kTookUs };

constexpr int kChannelCodes = 1 << 16;

double code_of(Choice choice) {
  return choice.is_default() ? -1 : choice.pair() * kChannelCodes + choice.channels + 1;
}

Choice choice_of(double code) {
  if (code < 0) return {};
  Choice choice = Choice::of_pair(static_cast<int>(code) / kChannelCodes);
  choice.channels = static_cast<std::int16_t>(static_cast<int>(code) % kChannelCodes - 1);
  return choice;
}

std::span<const double> trials_in(const BatchMessage& message) {
  return std::span(message).subspan(kFirstTrial, std::min(static_cast<std::size_t>(message[0]), kMostTrials));
}

}  // namespace

BatchMessage to_message(const Batch& batch, Bytes room) {
  BatchMessage message{static_cast<double>(batch.trials.size())};
  message[kSettings] = static_cast<double>(batch.start.settings);
  message[kStartNumber] = batch.start.number;
  message[kCollective] = static_cast<int>(batch.collective);
  message[kSize] = static_cast<double>(batch.size);
  message[kCalls] = batch.calls;
  message[kChecksData] = batch.checks_data ? 1 : 0;
  message[kRoom] = static_cast<double>(room);
  for (std::size_t at = 0; at < batch.trials.size(); ++at)
    message.at(kFirstTrial + at) = code_of(batch.trials[at]);
  return message;
}

Batch batch_in(const BatchMessage& message) {
  Batch batch{{static_cast<std::size_t>(message[kSettings]), static_cast<int>(message[kStartNumber])},
              static_cast<Collective>(message[kCollective]),
              static_cast<Bytes>(message[kSize]),
              static_cast<int>(message[kCalls]),
              message[kChecksData] != 0};
  for (const double code : trials_in(message)) batch.trials.push_back(choice_of(code));
  return batch;
}

Bytes room_in(const BatchMessage& message) { return static_cast<Bytes>(message[kRoom]); }

BatchMessage to_message(const BatchTimes& reading) {
  BatchMessage message{static_cast<double>(reading.times_us.size())};
  message[kAvailable] = reading.available;
  message[kOwn] = code_of(reading.own);
  message[kNodes] = reading.nodes;
  message[kWrongData] = reading.wrong_data ? 1 : 0;
  message[kTookUs] = to_us(reading.took);
  std::ranges::copy(reading.times_us, message.begin() + kFirstTrial);
  return message;
}

BatchTimes reading_in(const BatchMessage& message) {
  const std::span<const double> times = trials_in(message);
  return {{times.begin(), times.end()}, static_cast<rules::Pairs>(message[kAvailable]),
          choice_of(message[kOwn]),     static_cast<int>(message[kNodes]),
          message[kWrongData] != 0,     from_us(message[kTookUs])};
}

}  // namespace collsight::search
