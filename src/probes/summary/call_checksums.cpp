#include "probes/summary/call_checksums.hpp"

#include <algorithm>

namespace collsight::summary {
namespace {

/// Series double their length as the order does, so a communicator never has more than 400.
constexpr std::uint32_t kShortestSeries = 256;
constexpr std::uint32_t kSeriesToDouble = 16;
/// Those that dropped events have left open are given up beyond this.
constexpr std::size_t kMostOpenSeries = 4096;

/// The other functions may differ in size between ranks, or are numbered apart.
bool is_compared(const format::OpRecord& op) {
  return op.function < format::kSendRecvCode &&
         (op.flags & (format::kUnnumbered | format::kCopyEngine | format::kCountsReplays)) == 0;
}

}  // namespace

void CallChecksums::add(const format::OpRecord& op, std::int64_t ns) {
  if (!is_compared(op)) return;
  const std::uint32_t length = std::max(kShortestSeries, std::bit_floor(op.order) / kSeriesToDouble);
  const std::uint32_t first = op.order - op.order % length;
  if (recent_ == nullptr || recent_->record.comm != op.comm || recent_->record.first != first) {
    if (open_.size() > kMostOpenSeries) open_.clear();
    const OpenSeries begun{{.first_ns = ns, .comm = op.comm, .first = first}, length};
    recent_ = &open_.try_emplace({std::uint32_t{op.comm}, first}, begun).first->second;
  }
  const auto root = static_cast<std::uint32_t>(op.function <= format::kReduceCode ? op.peer : 0);
  const std::array<format::Word, 4> call{op.count, op.data_type, op.function, root};
  // A sum, since two threads' ops are not read in order.
  recent_->record.checksum += static_cast<std::uint32_t>(format::checksum(call, op.order));
  recent_->record.last_ns = ns;
  recent_->highest = std::max(recent_->highest, op.order);
  if (++recent_->record.calls < length) return;
  whole_.push_back(recent_->record);
  open_.erase({std::uint32_t{op.comm}, first});
  recent_ = nullptr;
}

void CallChecksums::end(std::uint32_t comm) {
  recent_ = nullptr;
  for (auto each = open_.lower_bound({comm, 0}); each != open_.end() && each->first.first == comm;
       each = open_.erase(each)) {
    const OpenSeries& series = each->second;
    if (series.highest - series.record.first + 1 == series.record.calls) whole_.push_back(series.record);
  }
}

void CallChecksums::end_all() {
  while (!open_.empty()) end(open_.begin()->first.first);
}

void CallChecksums::take(std::vector<format::CallsChecksum>& into) {
  into.insert(into.end(), whole_.begin(), whole_.end());
  whole_.clear();
}

}  // namespace collsight::summary
