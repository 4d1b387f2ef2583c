// A libcupti with no GPU behind it. Like the real one it has one subscriber, one clock and one pair of buffer
// callbacks, and it hands a buffer to whoever registered last.
#pragma once

#include "probes/cupti/api.hpp"

// NOLINTBEGIN(readability-identifier-naming): CUPTI's names.
namespace collsight::cupti {
extern "C" {
CuptiResult cuptiSubscribe(void** subscriber, Callback* callback, void* user);
CuptiResult cuptiUnsubscribe(void* subscriber);
CuptiResult cuptiActivityRegisterCallbacks(BufferRequested* requested, BufferCompleted* completed);
CuptiResult cuptiActivityRegisterTimestampCallback(Timestamp* clock);
CuptiResult cuptiActivityEnable(ActivityKind kind);
CuptiResult cuptiActivityDisable(ActivityKind kind);
CuptiResult cuptiActivityFlushAll(Flush how);
CuptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t valid_bytes, ActivityKind** record);
CuptiResult cuptiFinalize();

/// Runs something for a microsecond, or for ever, on stream 7. Kernels are queued 5 microseconds earlier.
void stand_in_run(ActivityKind kind, const char* name, bool finishes);
/// Whether the stand-in traces `kind`.
bool stand_in_traces(ActivityKind kind);
/// While this is set, full buffers stay with the stand-in.
void stand_in_hoard(bool hoards);
}
}  // namespace collsight::cupti
// NOLINTEND(readability-identifier-naming)
