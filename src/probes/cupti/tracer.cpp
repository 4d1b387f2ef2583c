#include "probes/cupti/tracer.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "probes/cupti/warning.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/warning.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::cupti {
namespace {

using namespace std::chrono_literals;

/// What a killed job can lose. CUPTI's own periodic flush will not do: it returns only full buffers.
constexpr auto kFlushPeriod = 250ms;
/// A kernel that hangs holds back the finished ones in its buffer. Forcing them out loses whatever is still
/// running, so wait longer than a healthy job waits for a rank.
constexpr std::uint64_t kDefaultStallSeconds = 30;
constexpr std::uint64_t kMostStallSeconds = 1'000'000;
/// How long the probe may hold up the job's exit.
constexpr auto kExitTimeout = 5s;

std::uint64_t wall_clock_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

Tracer& tracer() {
  static Tracer* current = [] {
    ::pthread_atfork(nullptr, nullptr, [] { current = new Tracer; });
    return new Tracer;
  }();
  return *current;
}

void buffer_completed(void* context, std::uint32_t stream, std::uint8_t* buffer, std::size_t bytes,
                      std::size_t valid_bytes) {
  Tracer& self = tracer();
  if (buffer == nullptr) return;
  if (self.buffers_.take_back(buffer, valid_bytes)) {
    self.wakeup_.notify();
  } else if (BufferCompleted* completed = self.other.completed) {
    completed(context, stream, buffer, bytes, valid_bytes);
    --self.other.buffers_out;
  }
}

bool Tracer::open_recording() {
  const std::scoped_lock lock(control);
  if (!has_recording_) has_recording_ = drain_.records = record::open("cupti");
  return *has_recording_;
}

const Api& Tracer::api() {
  if (!api_) api_ = load_api();
  return *api_;
}

void Tracer::inject() {
  const std::scoped_lock lock(control);
  if (injected_ || !open_recording()) return;
  injected_ = true;
  // CUPTI takes this only before the driver is up. It makes each launch about a fifth slower.
  if (record::number_variable("COLLSIGHT_GPU_LAUNCH_TIMES", 0, 0, 1) == 1) api().enable_latency_timestamps(1);
  start();
}

void Tracer::start_log() {
  const std::scoped_lock lock(control);
  if (drain_.log) return;
  if (!record::variable("COLLSIGHT_DIR").empty()) open_recording();
  if (tracing_) flush(Flush::complete);
  drain_.take_lost();
  drain_.log.emplace();
  try {
    start();
  } catch (...) {
    drain_.log.reset();
    throw;
  }
}

void Tracer::stop_log() {
  const std::scoped_lock lock(control);
  if (!drain_.log) return;
  if (!injected_) stop();
  if (tracing_) flush(Flush::forced);
  report_losses();
  drain_.log.reset();
}

void Tracer::claim_cupti() {
  if (other.holds_cupti && other.is_finished()) other.holds_cupti = false;
  // Staying subscribed would make every later profiler give up.
  void* subscriber = nullptr;
  const CuptiResult answer = other.is_known ? CuptiResult::success
                                            : api().subscribe(
                                                  &subscriber, [](auto...) {}, nullptr);
  if (answer == CuptiResult::success && subscriber != nullptr) api().unsubscribe(subscriber);
  if (other.holds_cupti || answer == CuptiResult::has_subscriber) {
    throw std::runtime_error(
        "another tool, such as Nsight or torch.profiler, holds CUPTI; run without it to trace kernels");
  }
  if (other.clock != nullptr) api().register_timestamp(wall_clock_ns);
  const auto lend = [](std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
    *buffer = tracer().buffers_.lend();
    *bytes = *buffer != nullptr ? Buffers::kBytes : 0;
    *most_records = 0;
  };
  api().check(api().register_callbacks(lend, buffer_completed), "take buffers");
}

void Tracer::start() {
  if (exiting_) throw std::runtime_error("the process is exiting");
  if (!record::on_background_thread()) watch_for_other_profilers(api());
  if (!drainer_) {
    longest_stall_ = std::chrono::seconds(
        record::number_variable("COLLSIGHT_GPU_STALL_SECONDS", kDefaultStallSeconds, 1, kMostStallSeconds));
    drainer_.emplace(
        "collsight gpu", [this](bool last) { return pass(last); }, &wakeup_);
  }
  if (!tracing_) claim_cupti();
  tracing_ = true;
  // Not CUPTI's plain kernel kind, which runs kernels one at a time and so deadlocks NCCL.
  for (const ActivityKind kind :
       {ActivityKind::concurrent_kernel, ActivityKind::copy, ActivityKind::peer_copy, ActivityKind::memset}) {
    const bool is_wanted = kind == ActivityKind::concurrent_kernel || drain_.records;
    if (!is_wanted || std::find(kinds_.begin(), kinds_.end(), kind) != kinds_.end()) continue;
    const CuptiResult result = api().enable(kind);
    if (result != CuptiResult::success) stop();
    api().check(result, "trace GPU activity");
    kinds_.push_back(kind);
  }
  // Exit handlers run newest first, and this one needs CUPTI and the recording still to be there.
  if (std::exchange(exit_handler_knows_recording_, drain_.records) != drain_.records)
    std::atexit([] { tracer().finish_at_exit(); });
}

void Tracer::stop() {
  if (!std::exchange(tracing_, false)) return;
  for (const ActivityKind kind : std::exchange(kinds_, {})) api().disable(kind);
  flush(Flush::forced);
}

std::unique_lock<std::recursive_mutex> Tracer::hand_over_cupti() noexcept {
  std::unique_lock lock(control);
  if (other.holds_cupti || !api_) return lock;
  other.holds_cupti = true;
  other.has_stopped = false;
  if (tracing_) complain("another profiler has taken CUPTI", "kernels go untraced until it stops");
  succeeds([this] { stop(); });
  other.restore(*api_);
  return lock;
}

void Tracer::flush(Flush how) {
  api().flush_all(how);
  drain_.empty(api(), buffers_);
  next_flush_ = std::chrono::steady_clock::now() + kFlushPeriod;
}

void Tracer::report_losses() {
  const std::uint64_t lost = drain_.take_lost();
  if (lost == 0 || !drain_.log) return;
  record::warn_once("lost " + std::to_string(lost),
                    std::to_string(lost) +
                        " GPU activities are missing from the kernel log: they were still running, or came "
                        "faster than its disk took them");
}

std::chrono::nanoseconds Tracer::pass(bool last) {
  if (!last) watch_for_other_profilers(*api_);
  const std::scoped_lock lock(control);
  if (last) {
    exiting_ = true;
    stop();
    report_losses();
  } else if (tracing_ && std::chrono::steady_clock::now() >= next_flush_) {
    flush(Flush::complete);
    if (buffers_.stalled_for() > longest_stall_) flush(Flush::forced);
  } else if (tracing_) {
    drain_.empty(api(), buffers_);
  } else if ((injected_ || drain_.log) && other.holds_cupti && other.is_finished()) {
    succeeds([this] { start(); });
  }
  return tracing_ ? next_flush_ - std::chrono::steady_clock::now() : kFlushPeriod;
}

void Tracer::finish_at_exit() {
  if (drainer_ && !std::exchange(drainer_stopped_, true)) drainer_->stop(kExitTimeout);
}

}  // namespace collsight::cupti
