#include "analysis/matching/checkpoints.hpp"

#include <algorithm>

namespace collsight {
namespace {

std::span<const BulkWrite> writes_in(const Rank& rank, Nanos from, Nanos until) {
  const auto first = std::ranges::upper_bound(rank.writes, from, {}, &BulkWrite::time);
  return {first, std::ranges::upper_bound(first, rank.writes.end(), until + format::kWritesPeriod, {},
                                          &BulkWrite::time)};
}

}  // namespace

Bytes bytes_written(const Rank& rank, Nanos from, Nanos until) {
  Bytes bytes = 0;
  for (const BulkWrite& write : writes_in(rank, from, until)) bytes += write.bytes;
  return bytes;
}

Bytes checkpoint_within(const Rank& rank, Nanos from, Nanos until) {
  const Bytes bytes = bytes_written(rank, from, until);
  return bytes >= kLeastCheckpoint ? bytes : 0;
}

std::optional<Bytes> checkpoint_in_progress(const Rank& rank, Nanos since, Nanos until, Nanos patience) {
  // Until then the recorder itself may be copying the last events from its staging folder.
  const Nanos from = since + format::kCopyPeriod + format::kWritesPeriod;
  if (bytes_written(rank, from, until) < kLeastCheckpoint) return std::nullopt;
  // Closing a file on a network file system waits for all that was only cached.
  const Nanos last = writes_in(rank, from, until).back().time;
  if (until - last >= std::max(patience, last - since)) return std::nullopt;
  return bytes_written(rank, since, until);
}

}  // namespace collsight
