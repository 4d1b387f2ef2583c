#include "stand_in.hpp"

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <set>
#include <utility>

namespace collsight::cupti {
namespace {

/// Longer than the part that the probe declares, as real records are.
constexpr std::size_t kRecordBytes = 216;
constexpr auto kFailure = static_cast<CuptiResult>(12);

struct Held {
  std::uint8_t* data = nullptr;
  std::size_t bytes = 0;
  std::size_t used = 0;
  bool complete = true;
};

struct State {
  std::recursive_mutex mutex;
  bool subscribed = false;
  bool hoards = false;
  bool notes_queueing = false;
  std::set<ActivityKind> kinds;
  BufferRequested* requested = nullptr;
  BufferCompleted* completed = nullptr;
  Timestamp* clock = nullptr;
  std::deque<Held> held;
  std::size_t dropped = 0;
};

State& state = *new State;

template <class Work>
CuptiResult locked(Work work) {
  const std::scoped_lock lock(state.mutex);
  work();
  return CuptiResult::success;
}

std::uint64_t stamp_now() {
  return state.clock != nullptr ? state.clock() : std::chrono::system_clock::now().time_since_epoch().count();
}

void deliver(Flush how) {
  std::erase_if(state.held, [how](const Held& held) {
    if (how != Flush::forced && (state.hoards || !held.complete)) return false;
    state.completed(nullptr, 0, held.data, held.bytes, held.used);
    return true;
  });
}

Held* buffer_with_room() {
  if (state.held.empty() || state.held.back().used + kRecordBytes > state.held.back().bytes) {
    deliver(Flush::complete);
    Held fresh;
    std::size_t most_records = 0;
    state.requested(&fresh.data, &fresh.bytes, &most_records);
    if (fresh.data == nullptr) return nullptr;
    state.held.push_back(fresh);
  }
  return &state.held.back();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUPTI's names.
extern "C" {

CuptiResult cuptiGetVersion(std::uint32_t* version) {
  const char* chosen = std::getenv("STAND_IN_VERSION");
  *version = chosen != nullptr ? std::strtoul(chosen, nullptr, 10) : 130001;
  return CuptiResult::success;
}

CuptiResult cuptiGetResultString(CuptiResult /*result*/, const char** text) {
  *text = "CUPTI_ERROR_OF_THE_STAND_IN";
  return CuptiResult::success;
}

CuptiResult cuptiGetTimestamp(std::uint64_t* stamp) {
  return locked([=] { *stamp = stamp_now(); });
}

CuptiResult cuptiSubscribe(void** subscriber, Callback* /*callback*/, void* /*user*/) {
  const std::scoped_lock lock(state.mutex);
  if (std::exchange(state.subscribed, true)) return CuptiResult::has_subscriber;
  *subscriber = &state;
  return CuptiResult::success;
}

CuptiResult cuptiUnsubscribe(void* /*subscriber*/) {
  return locked([] { state.subscribed = false; });
}

CuptiResult cuptiActivityRegisterCallbacks(BufferRequested* requested, BufferCompleted* completed) {
  return locked([=] {
    state.requested = requested;
    state.completed = completed;
  });
}

CuptiResult cuptiActivityRegisterTimestampCallback(Timestamp* clock) {
  return locked([=] { state.clock = clock; });
}

CuptiResult cuptiActivityEnableLatencyTimestamps(std::uint8_t on) {
  return locked([=] { state.notes_queueing = on != 0; });
}

CuptiResult cuptiActivityEnable(ActivityKind kind) {
  return std::getenv("STAND_IN_REFUSES") != nullptr ? kFailure : locked([=] { state.kinds.insert(kind); });
}

CuptiResult cuptiActivityDisable(ActivityKind kind) {
  return locked([=] { state.kinds.erase(kind); });
}

CuptiResult cuptiActivityFlushAll(Flush how) {
  return locked([=] { deliver(how); });
}

CuptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t valid_bytes, ActivityKind** record) {
  std::uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + kRecordBytes;
  if (next >= buffer + valid_bytes) return kFailure;
  *record = reinterpret_cast<ActivityKind*>(next);
  return CuptiResult::success;
}

CuptiResult cuptiActivityGetNumDroppedRecords(void* /*context*/, std::uint32_t /*stream*/,
                                              std::size_t* dropped) {
  return locked([=] { *dropped = std::exchange(state.dropped, 0); });
}

CuptiResult cuptiFinalize() {
  return locked([] {
    state.kinds.clear();
    state.held.clear();
    state.requested = nullptr;
    state.clock = nullptr;
  });
}

void stand_in_run(ActivityKind kind, const char* name, bool finishes) {
  const std::scoped_lock lock(state.mutex);
  if (!state.kinds.contains(kind)) return;
  Held* held = buffer_with_room();
  if (held == nullptr) {
    ++state.dropped;
    return;
  }
  const std::uint64_t start = stamp_now();
  const std::uint64_t end = finishes ? start + 1000 : 0;
  const KernelRecord kernel{.kind = kind,
                            .start = start,
                            .end = end,
                            .device = 1,
                            .stream = 7,
                            .name = name,
                            .queued = state.notes_queueing ? start - 5000 : 0};
  const MemoryRecord memory{
      .kind = kind, .bytes = 4096, .start = start, .end = end, .device = 1, .stream = 7};
  if (kind == ActivityKind::concurrent_kernel) {
    std::memcpy(held->data + held->used, &kernel, sizeof kernel);
  } else {
    std::memcpy(held->data + held->used, &memory, sizeof memory);
  }
  held->used += kRecordBytes;
  held->complete &= finishes;
}

bool stand_in_traces(ActivityKind kind) {
  const std::scoped_lock lock(state.mutex);
  return state.kinds.contains(kind);
}

void stand_in_hoard(bool hoards) {
  locked([=] { state.hoards = hoards; });
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace collsight::cupti
