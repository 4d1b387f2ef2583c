#include "probes/tuner/steering.hpp"

#include <mutex>

namespace collsight::tuner {
namespace {

/// One for the process, because NCCL may ask from a thread of its own.
struct Wheel {
  std::mutex mutex;
  rules::Choice choice;
  std::uint64_t turn = 0;
  Asked asked;
};

constinit Wheel wheel;

}  // namespace

void steer(rules::Choice choice, std::uint64_t turn) {
  const std::scoped_lock lock(wheel.mutex);
  wheel.choice = choice;
  wheel.turn = turn;
  steered = true;
}

void last_asked(Asked* asked) {
  const std::scoped_lock lock(wheel.mutex);
  *asked = wheel.asked;
}

rules::Choice steered_choice(const Asked& asked) {
  const std::scoped_lock lock(wheel.mutex);
  wheel.asked = asked;
  wheel.asked.turn = wheel.turn;
  return wheel.choice;
}

}  // namespace collsight::tuner
