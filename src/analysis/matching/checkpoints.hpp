// Tells a rank that saves a checkpoint from one that is stuck or slow, by what its process wrote.
#pragma once

#include "trace/trace.hpp"

namespace collsight {

/// Far more than a log or a table of metrics grows by in a pause.
constexpr Bytes kLeastCheckpoint = Bytes{16} << 20U;

/// What was seen written after `from`, and up to a sample after `until`.
Bytes bytes_written(const Rank& rank, Nanos from, Nanos until);

/// What a rank wrote in that iteration or delay, or 0 if that is too little for a checkpoint.
Bytes checkpoint_within(const Rank& rank, Nanos from, Nanos until);

/// What a rank wrote while others waited for it from `since` to `until`. Empty if that is too little for a
/// checkpoint, or if it has since been quiet for `patience`, and for longer than it wrote.
std::optional<Bytes> checkpoint_in_progress(const Rank& rank, Nanos since, Nanos until, Nanos patience);

}  // namespace collsight
