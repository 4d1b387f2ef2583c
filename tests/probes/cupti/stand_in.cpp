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
constexpr auto kFailure = static_cast<Result>(12);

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
  std::set<Kind> kinds;
  BufferRequested* requested = nullptr;
  BufferCompleted* completed = nullptr;
  Timestamp* clock = nullptr;
  std::deque<Held> held;
  std::size_t dropped = 0;
};

State& state = *new State;

template <class Work>
Result locked(Work work) {
  const std::scoped_lock lock(state.mutex);
  work();
  return Result::success;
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

Result cuptiGetVersion(std::uint32_t* version) {
  const char* chosen = std::getenv("STAND_IN_VERSION");
  *version = chosen != nullptr ? std::strtoul(chosen, nullptr, 10) : 130001;
  return Result::success;
}

Result cuptiGetResultString(Result /*result*/, const char** text) {
  *text = "CUPTI_ERROR_OF_THE_STAND_IN";
  return Result::success;
}

Result cuptiGetTimestamp(std::uint64_t* stamp) {
  return locked([=] { *stamp = stamp_now(); });
}

Result cuptiSubscribe(void** subscriber, Callback* /*callback*/, void* /*user*/) {
  const std::scoped_lock lock(state.mutex);
  if (std::exchange(state.subscribed, true)) return Result::has_subscriber;
  *subscriber = &state;
  return Result::success;
}

Result cuptiUnsubscribe(void* /*subscriber*/) {
  return locked([] { state.subscribed = false; });
}

Result cuptiActivityRegisterCallbacks(BufferRequested* requested, BufferCompleted* completed) {
  return locked([=] {
    state.requested = requested;
    state.completed = completed;
  });
}

Result cuptiActivityRegisterTimestampCallback(Timestamp* clock) {
  return locked([=] { state.clock = clock; });
}

Result cuptiActivityEnableLatencyTimestamps(std::uint8_t on) {
  return locked([=] { state.notes_queueing = on != 0; });
}

Result cuptiActivityEnable(Kind kind) {
  return std::getenv("STAND_IN_REFUSES") != nullptr ? kFailure : locked([=] { state.kinds.insert(kind); });
}

Result cuptiActivityDisable(Kind kind) {
  return locked([=] { state.kinds.erase(kind); });
}

Result cuptiActivityFlushAll(Flush how) {
  return locked([=] { deliver(how); });
}

Result cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t valid_bytes, Kind** record) {
  std::uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + kRecordBytes;
  if (next >= buffer + valid_bytes) return kFailure;
  *record = reinterpret_cast<Kind*>(next);
  return Result::success;
}

Result cuptiActivityGetNumDroppedRecords(void* /*context*/, std::uint32_t /*stream*/, std::size_t* dropped) {
  return locked([=] { *dropped = std::exchange(state.dropped, 0); });
}

Result cuptiFinalize() {
  return locked([] {
    state.kinds.clear();
    state.held.clear();
    state.requested = nullptr;
    state.clock = nullptr;
  });
}

void stand_in_run(Kind kind, const char* name, bool finishes) {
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
  if (kind == Kind::concurrent_kernel) {
    std::memcpy(held->data + held->used, &kernel, sizeof kernel);
  } else {
    std::memcpy(held->data + held->used, &memory, sizeof memory);
  }
  held->used += kRecordBytes;
  held->complete &= finishes;
}

bool stand_in_traces(Kind kind) {
  const std::scoped_lock lock(state.mutex);
  return state.kinds.contains(kind);
}

void stand_in_hoard(bool hoards) {
  locked([=] { state.hoards = hoards; });
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace collsight::cupti
