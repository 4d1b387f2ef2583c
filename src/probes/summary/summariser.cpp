#include "probes/summary/summariser.hpp"

#include <charconv>
#include <utility>

#include "probes/format/fields.hpp"

namespace collsight::summary {
namespace {

constexpr std::int64_t kShortestStretchNs = kLongestStretchNs / 64;
/// A stretch doubles its length once the writer has lived for this many, so a short job has enough of them.
constexpr std::int64_t kStretchesToDouble = 256;
/// A job that makes communicators for ever must not fill its summary with them.
constexpr std::size_t kMostFacts = 512;
constexpr std::size_t kMostRunning = 1024;
/// How far a CPU can be ahead of its GPU, in ops and launches.
constexpr std::size_t kMostQueued = 65536;
constexpr std::size_t kMostThreads = 1024;
/// A kernel that took so much longer by the GPU's timer than by the host's has met a reset of that timer.
constexpr std::uint64_t kMostTimerExcessNs = 10'000'000'000;

template <class Number>
Number number_of(const format::Fields& fields, std::string_view name) {
  const std::string_view text = format::field(fields, name);
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::uint64_t kernel_time(std::uint64_t gpu_ns, std::int64_t ns) {
  return gpu_ns != 0 ? gpu_ns : static_cast<std::uint64_t>(ns);
}

}  // namespace

Summariser::Summariser(const format::ClockPair& began) : began_(began), running_(kMostRunning) {}

std::int64_t Summariser::end_of_stretch(std::int64_t ns) const {
  std::int64_t length = kShortestStretchNs;
  while (length < kLongestStretchNs && ns - kStretchesToDouble * length >= began_.monotonic_ns) length *= 2;
  const std::int64_t phase = began_.realtime_ns % length - began_.monotonic_ns % length;
  return ns + length - ((ns + phase) % length + length) % length;
}

Summariser::Sums& Summariser::sums(std::uint16_t slot, std::int64_t ns) {
  ns = std::max(ns, taken_until_ns_);
  if (recent_ == nullptr || recent_->record.slot != slot || ns < recent_->record.first_ns ||
      ns >= recent_end_ns_) {
    recent_end_ns_ = end_of_stretch(ns);
    recent_ = &open_.try_emplace({recent_end_ns_, slot}, Sums{{.first_ns = ns, .last_ns = ns, .slot = slot}})
                   .first->second;
    recent_->record.first_ns = std::min(recent_->record.first_ns, ns);
  }
  recent_->record.last_ns = std::max(recent_->record.last_ns, ns);
  return *recent_;
}

bool Summariser::add_fact(const format::RawRecord& piece) {
  const auto head = piece.as<format::FactPiece>();
  if (head.piece_bytes != head.total_bytes || sizeof(head) + head.piece_bytes > piece.payload.size_bytes())
    return false;
  const format::Fields fields = format::decode_fields(
      {reinterpret_cast<const char*>(piece.payload.data()) + sizeof(head), head.piece_bytes});
  const std::string_view kind = format::field(fields, "kind");
  const auto comm = number_of<std::uint32_t>(fields, "number");
  if (kind == "comm") {
    all_slots_.insert(slots_[comm] = number_of<std::uint16_t>(fields, "slot"));
    if (all_slots_.size() > 1) slots_by_id_.resize(kMostQueued);
  } else if (kind == "comm_end") {
    slots_.erase(comm);
    checksums_.end(comm);
  } else if (kind != "level") {
    return false;
  }
  if (stated_.size() >= kMostFacts) return false;
  last_stated_comm_ = std::max(last_stated_comm_, comm);
  return stated_.insert(head.id).second;
}

std::uint16_t Summariser::slot_of_comm(std::uint32_t comm) const {
  if (all_slots_.size() == 1) return *all_slots_.begin();
  const auto found = slots_.find(comm);
  return found != slots_.end() ? found->second : 0;
}

void Summariser::set_slot(std::uint32_t id, std::uint16_t slot) {
  if (!slots_by_id_.empty()) slots_by_id_[id % kMostQueued] = {id, slot};
}

const Summariser::OfId* Summariser::slot_of_id(std::uint32_t id) const {
  return slots_by_id_[id % kMostQueued].id == id ? &slots_by_id_[id % kMostQueued] : nullptr;
}

void Summariser::add_op(const format::OpRecord& op, std::int64_t ns) {
  const std::uint16_t slot = slot_of_comm(op.comm);
  format::StretchRecord& stretch = sums(slot, ns).record;
  ++stretch.calls;
  stretch.elements += op.count;
  if ((op.flags & format::kTimed) != 0) ++stretch.timed;
  set_slot(op.id, slot);
  if (stated_.size() < kMostFacts || op.comm <= last_stated_comm_) checksums_.add(op, ns);
}

void Summariser::end_kernel(std::uint32_t id, std::uint32_t thread, std::uint64_t end, std::int64_t ns) {
  const TimedKernel& begun = running_[id % kMostRunning];
  if (begun.id != id || end < begun.start ||
      end - begun.start > static_cast<std::uint64_t>(ns - begun.ns) + kMostTimerExcessNs)
    return;
  const TimedKernel kernel{id, thread, begun.start, end, ns};
  if (!ended_.empty() || !count_kernel(kernel)) ended_.push_back(kernel);
}

bool Summariser::count_kernel(const TimedKernel& kernel) {
  std::uint16_t slot = slot_of_comm(0);
  if (!slots_by_id_.empty()) {
    const OfId* known = slot_of_id(kernel.id);
    if (known == nullptr) return false;
    slot = known->slot;
  }
  if (counted_until_.size() > kMostThreads) counted_until_.clear();
  // Channels, and the ops of a group, run side by side.
  std::uint64_t& until = counted_until_[{kernel.thread, slot}];
  if (until > kernel.end + kMostTimerExcessNs) until = 0;
  sums(slot, kernel.ns).record.busy_ns += kernel.end - std::clamp(until, kernel.start, kernel.end);
  until = std::max(until, kernel.end);
  return true;
}

bool Summariser::add(const format::RawRecord& record, std::int64_t ns) {
  static_assert(sizeof(format::LaunchStart) == sizeof(format::ChannelStart));
  switch (record.type) {
    case format::FactPiece::kType:
      return add_fact(record);
    case format::CallRecord::kType: {
      const auto call = record.as<format::CallRecord>();
      ++sums(slot_of_comm(call.comm), ns).called;
      // Its launch is recorded before its op.
      set_slot(call.id, slot_of_comm(call.comm));
      break;
    }
    case format::OpRecord::kType:
      add_op(record.as<format::OpRecord>(), ns);
      break;
    case format::LaunchedOp::kType: {
      const auto launched = record.as<format::LaunchedOp>();
      const OfId* known = slots_by_id_.empty() ? nullptr : slot_of_id(launched.op);
      if (known == nullptr && !slots_by_id_.empty()) break;
      const std::uint16_t slot = known != nullptr ? known->slot : slot_of_comm(0);
      ++sums(slot, ns).record.timed;
      set_slot(launched.launch, slot);
      break;
    }
    case format::LaunchStart::kType:
    case format::ChannelStart::kType: {
      const auto event = record.as<format::ChannelStart>();
      TimedKernel& kernel = running_[event.op % kMostRunning];
      if (kernel.id != event.op) kernel = {.id = event.op, .start = kernel_time(event.gpu_ns, ns), .ns = ns};
      break;
    }
    case format::LaunchEnd::kType:
    case format::ChannelEnd::kType: {
      const auto event = record.as<format::ChannelEnd>();
      end_kernel(event.op, record.thread, kernel_time(event.gpu_ns, ns), ns);
      break;
    }
    case format::BulkWriteRecord::kType:
      written_bytes_ += record.as<format::BulkWriteRecord>().bytes;
      break;
    default:
      break;
  }
  return false;
}

void Summariser::lose(std::int64_t ns) {
  for (auto& [key, open] : open_) open.record.incomplete |= key.first + kLongestStretchNs > ns ? 1U : 0U;
  incomplete_ = all_slots_;
}

void Summariser::take(std::int64_t ns, Summary& into) {
  // A kernel's end can be read before its op, which another thread wrote. It gets a second chance.
  for (TimedKernel& kernel : std::exchange(ended_, {})) {
    if (!count_kernel(kernel) && !std::exchange(kernel.deferred, true)) ended_.push_back(kernel);
  }
  const std::size_t before = into.stretches.size();
  while (!open_.empty() && open_.begin()->first.first <= ns) {
    const auto node = open_.extract(open_.begin());
    format::StretchRecord& stretch = into.stretches.emplace_back(node.mapped().record);
    stretch.calls = std::max(stretch.calls, node.mapped().called);
    stretch.timed = std::min(stretch.timed, stretch.calls);
    stretch.incomplete |= incomplete_.erase(stretch.slot);
    stretch.written_mib = static_cast<std::uint32_t>(written_bytes_ >> 20U);
    taken_until_ns_ = node.key().first;
    recent_ = nullptr;
  }
  if (into.stretches.size() > before) written_bytes_ = 0;
  checksums_.take(into.checksums);
}

void Summariser::take_all(Summary& into) {
  checksums_.end_all();
  take(INT64_MAX, into);
}

}  // namespace collsight::summary
