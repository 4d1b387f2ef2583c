#include "workflows/record/stacks/stack_plan.hpp"

#include <algorithm>
#include <utility>

namespace collsight::record {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

/// A hang that is killed after 5 s has had two looks or more. Later ones come half as long again apart.
constexpr Nanos kFirstStandstillLook = milliseconds{1500};
constexpr Nanos kLongestStandstillGap = std::chrono::minutes{10};
/// It doubles with each stop, so a job that pauses again and again is stopped only a few times in all.
constexpr Nanos kFirstStop = seconds{3};

/// A burst is enough to place a delay of a fifth of the time.
constexpr int kBurstSamples = 80;
constexpr Nanos kBurstGap = milliseconds{250};
constexpr Nanos kSteadyGap = seconds{3};
/// Where py-spy is slow, the gaps grow so that it takes a tenth of a core in a burst, and else a hundredth.
constexpr int kBurstRest = 10;
constexpr int kSteadyRest = 100;
/// A job whose pace always varies gets one more sample in this time.
constexpr Nanos kSpareGap = seconds{5};
constexpr double kMostSpareSamples = 2 * kBurstSamples;

/// A late rank slows all ranks down, so each of them starts a burst at about the same time.
constexpr Nanos kPaceWindow = seconds{2};
constexpr double kSlowPace = 0.85;
constexpr double kPaceWeight = 0.125;

}  // namespace

StackPlan::StackPlan(Nanos now)
    : moved_at_(now),
      next_standstill_look_(kFirstStandstillLook),
      least_for_stop_(kFirstStop),
      next_sample_(now),
      quick_samples_(kBurstSamples),
      spare_samples_(kMostSpareSamples),
      pace_since_(now) {}

void StackPlan::note_events(Nanos now, std::size_t events) {
  note_pace(now, events);
  if (events == 0) return;
  moved_at_ = now;
  next_standstill_look_ = kFirstStandstillLook;
  stopped_ = false;
}

void StackPlan::note_pace(Nanos now, std::size_t events) {
  pace_events_ += events;
  if (now - pace_since_ < kPaceWindow) return;
  const Nanos window = now - std::exchange(pace_since_, now);
  const double pace = static_cast<double>(std::exchange(pace_events_, 0)) / to_seconds(window);
  const double usual = usual_pace_.value_or(pace);
  usual_pace_ = usual + kPaceWeight * (pace - usual);
  spare_samples_ = std::min(spare_samples_ + share(window, kSpareGap), kMostSpareSamples);
  // A pace that doubles is a loop that begins, as after loading a model.
  const bool changed = pace > 0 && (pace < kSlowPace * usual || pace > 2 * usual);
  if (!changed || quick_samples_ > 0) return;
  quick_samples_ = std::min(kBurstSamples, static_cast<int>(spare_samples_));
  spare_samples_ -= quick_samples_;
  if (quick_samples_ > 0) next_sample_ = now;
}

bool StackPlan::take_standstill_turn(Nanos now) {
  const Nanos still = still_for(now);
  if (still < next_standstill_look_) return false;
  next_standstill_look_ = still + std::min(still / 2, kLongestStandstillGap);
  return true;
}

bool StackPlan::take_stop(Nanos now) {
  if (stopped_ || still_for(now) < least_for_stop_) return false;
  least_for_stop_ = 2 * still_for(now);
  return stopped_ = true;
}

void StackPlan::note_sample(Nanos now, Nanos cpu_time, double chance) {
  const Nanos gap = quick_samples_ > 0 ? std::max(kBurstGap, kBurstRest * cpu_time)
                                       : std::max(kSteadyGap, kSteadyRest * cpu_time);
  quick_samples_ = std::max(quick_samples_ - 1, 0);
  next_sample_ = now + scaled(gap, 0.5 + chance);
}

}  // namespace collsight::record
