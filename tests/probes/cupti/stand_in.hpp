// A libcupti with no GPU behind it. Like the real one it has one subscriber, one clock and one pair of buffer
// callbacks, and it hands a buffer to whoever registered last.
#pragma once

#include "probes/cupti/api.hpp"

// NOLINTBEGIN(readability-identifier-naming): CUPTI's names.
namespace collsight::cupti {
extern "C" {
Result cuptiSubscribe(void** subscriber, Callback* callback, void* user);
Result cuptiUnsubscribe(void* subscriber);
Result cuptiActivityRegisterCallbacks(BufferRequested* requested, BufferCompleted* completed);
Result cuptiActivityRegisterTimestampCallback(Timestamp* clock);
Result cuptiActivityEnable(Kind kind);
Result cuptiActivityDisable(Kind kind);
Result cuptiActivityFlushAll(Flush how);
Result cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t valid_bytes, Kind** record);
Result cuptiFinalize();

/// Runs something for a microsecond, or for ever, on stream 7. Kernels are queued 5 microseconds earlier.
void stand_in_run(Kind kind, const char* name, bool finishes);
/// Whether the stand-in traces `kind`.
bool stand_in_traces(Kind kind);
/// While this is set, full buffers stay with the stand-in.
void stand_in_hoard(bool hoards);
}
}  // namespace collsight::cupti
// NOLINTEND(readability-identifier-naming)
