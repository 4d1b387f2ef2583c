#include "probes/nccl/stamps/stampers.hpp"

#include "probes/writer/warning.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::stamps {
namespace {

using namespace std::chrono_literals;

/// What a killed rank can lose. The reader also ties the GPU's timer to the host's clock by the stamps that
/// were seen soonest, so a longer period would blur the times of a job with few collectives.
constexpr auto kDrainPeriod = 2ms;
constexpr auto kStopTimeout = 1s;

}  // namespace

Stamper* Stampers::for_current_context() {
  const std::optional<std::uint64_t> context = current_context();
  if (!context) return nullptr;
  if (!by_context_.contains(*context)) {
    std::unique_ptr<Stamper> made;
    try {
      made = Stamper::make();
    } catch (const std::exception& error) {
      record::warn_once("stamps", std::string(error.what()) + "; recording at level kernels");
    }
    const std::scoped_lock lock(mutex_);
    by_context_[*context] = std::move(made);
  }
  Stamper* stamper = by_context_.at(*context).get();
  if (stamper != nullptr && !drainer_) {
    drainer_.emplace("collsight stamp", [this](bool /*last*/) {
      drain();
      return kDrainPeriod;
    });
    // For its last call, which comes as the process exits.
    record::repeat(1h, [this] { drain(); });
  }
  return stamper;
}

void Stampers::drain() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [context, stamper] : by_context_) {
    if (stamper) stamper->drain();
  }
}

void Stampers::stop() {
  if (drainer_) drainer_->stop(kStopTimeout);
  drainer_.reset();
}

}  // namespace collsight::stamps
