#include "output/export/perfetto/packets.hpp"

#include <algorithm>
#include <queue>
#include <set>

#include "base/text.hpp"
#include "output/export/perfetto/message.hpp"

namespace collsight::perfetto {
namespace {

constexpr std::uint32_t kTracePacket = 1;

namespace packet {
constexpr std::uint32_t kTimestamp = 8, kSequence = 10, kEvent = 11, kNames = 12, kFlags = 13, kTrack = 60;
constexpr std::uint32_t kStateCleared = 1, kNeedsState = 2;
}  // namespace packet

namespace descriptor {
constexpr std::uint32_t kId = 1, kName = 2, kProcess = 3, kParent = 5, kCounter = 8;
constexpr std::uint32_t kPid = 1, kProcessName = 6;
}  // namespace descriptor

namespace event {
constexpr std::uint32_t kCategory = 3, kArgument = 4, kType = 9, kName = 10, kTrack = 11, kValue = 44,
                        kFlow = 47, kEndingFlow = 48;
constexpr std::int32_t kBegin = 1, kEnd = 2, kCounter = 4;
}  // namespace event

namespace annotation {
constexpr std::uint32_t kName = 1, kWhole = 4, kReal = 5, kText = 6;
}  // namespace annotation

namespace interned {
constexpr std::uint32_t kId = 1, kText = 2;
}  // namespace interned

/// Gives each slice, in order of start, the lowest lane that is free.
class FreeLanes {
 public:
  std::size_t take(Nanos start, Nanos end) {
    for (; !busy_.empty() && busy_.top().first <= start; busy_.pop()) free_.insert(busy_.top().second);
    const std::size_t lane = free_.empty() ? busy_.size() : free_.extract(free_.begin()).value();
    busy_.emplace(known(end) ? end : Nanos::max(), lane);
    return lane;
  }

 private:
  using Busy = std::pair<Nanos, std::size_t>;
  std::priority_queue<Busy, std::vector<Busy>, std::greater<>> busy_;
  std::set<std::size_t> free_;
};

}  // namespace

Packets::Packets(std::function<void(std::string_view)> sink, std::int64_t origin_ns)
    : sink_(std::move(sink)), origin_ns_(origin_ns) {
  ProtoMessage(packet_).add_whole(packet::kFlags, packet::kStateCleared);
  send_packet();
}

TrackId Packets::process(std::int32_t pid, std::string_view name) {
  {
    ProtoMessage whole(packet_);
    ProtoMessage track(whole, packet::kTrack);
    track.add_whole(descriptor::kId, ++tracks_);
    ProtoMessage process(track, descriptor::kProcess);
    process.add_whole(descriptor::kPid, pid);
    process.add_bytes(descriptor::kProcessName, printable(name));
  }
  send_packet();
  return tracks_;
}

TrackId Packets::track(TrackId process, std::string_view name, bool counts) {
  {
    ProtoMessage whole(packet_);
    ProtoMessage track(whole, packet::kTrack);
    track.add_whole(descriptor::kId, ++tracks_);
    track.add_whole(descriptor::kParent, process);
    track.add_bytes(descriptor::kName, printable(name));
    if (counts) track.add_bytes(descriptor::kCounter, std::string());
  }
  send_packet();
  return tracks_;
}

void Packets::value(TrackId counter, Nanos time, double value) {
  ProtoMessage message(event_);
  message.add_whole(event::kType, event::kCounter);
  message.add_whole(event::kTrack, counter);
  message.add_double(event::kValue, value);
  send_event(time);
}

void Packets::row(TrackId process, std::string_view name, std::string_view category,
                  std::vector<Slice> slices) {
  std::ranges::stable_sort(slices, {}, &Slice::start);
  FreeLanes free;
  std::vector<TrackId> lanes;
  for (Slice& slice : slices) {
    if (known(slice.end)) slice.end = std::max(slice.start, slice.end);
    const std::size_t lane = free.take(slice.start, slice.end);
    if (lane == lanes.size()) lanes.push_back(track(process, name, false));
    begin(lanes[lane], category, slice);
    for (const Phase& phase : slice.phases) {
      begin(lanes[lane], category, {std::string(phase.name), phase.start});
      if (known(phase.end)) end(lanes[lane], phase.end, {});
    }
    if (known(slice.end)) end(lanes[lane], slice.end, slice.flows_in);
  }
}

void Packets::begin(TrackId track, std::string_view category, const Slice& slice) {
  ProtoMessage message(event_);
  message.add_whole(event::kType, event::kBegin);
  message.add_whole(event::kTrack, track);
  message.add_whole(event::kCategory, intern(kCategories, category));
  message.add_whole(event::kName, intern(kEvents, slice.name));
  for (const Argument& argument : slice.arguments) {
    ProtoMessage each(message, event::kArgument);
    each.add_whole(annotation::kName, intern(kArguments, argument.name));
    if (const auto* whole = std::get_if<std::int64_t>(&argument.value))
      each.add_whole(annotation::kWhole, *whole);
    if (const auto* real = std::get_if<double>(&argument.value)) each.add_double(annotation::kReal, *real);
    if (const auto* text = std::get_if<std::string>(&argument.value))
      each.add_bytes(annotation::kText, printable(*text));
  }
  for (const FlowId flow : slice.flows_out) message.add_fixed64(event::kFlow, flow);
  if (!known(slice.end)) {
    for (const FlowId flow : slice.flows_in) message.add_fixed64(event::kEndingFlow, flow);
  }
  send_event(slice.start);
}

// Perfetto follows a flow in order of time. A receive may begin before its send, but cannot end before it.
void Packets::end(TrackId track, Nanos time, const std::vector<FlowId>& flows_in) {
  ProtoMessage message(event_);
  message.add_whole(event::kType, event::kEnd);
  message.add_whole(event::kTrack, track);
  for (const FlowId flow : flows_in) message.add_fixed64(event::kEndingFlow, flow);
  send_event(time);
}

std::uint64_t Packets::intern(NameKind kind, std::string_view name) {
  auto& names = names_.at(kind);
  if (const auto found = names.find(name); found != names.end()) return found->second;
  const std::uint64_t id = names.size() + 1;
  names.emplace(name, id);
  ProtoMessage all(new_names_);
  // `InternedData` lists the kinds in the same order, from 1.
  ProtoMessage entry(all, kind + 1U);
  entry.add_whole(interned::kId, id);
  entry.add_bytes(interned::kText, printable(name));
  return id;
}

void Packets::send_event(Nanos time) {
  ProtoMessage message(packet_);
  message.add_whole(packet::kTimestamp, std::max<std::int64_t>(0, origin_ns_ + time.count()));
  message.add_whole(packet::kFlags, packet::kNeedsState);
  if (!new_names_.empty()) message.add_bytes(packet::kNames, new_names_);
  message.add_bytes(packet::kEvent, event_);
  new_names_.clear();
  event_.clear();
  send_packet();
}

void Packets::send_packet() {
  // 1 is the tracing service's own.
  constexpr std::uint32_t kOurSequence = 2;
  ProtoMessage(packet_).add_whole(packet::kSequence, kOurSequence);
  ProtoMessage(framed_).add_bytes(kTracePacket, packet_);
  sink_(framed_);
  packet_.clear();
  framed_.clear();
}

}  // namespace collsight::perfetto
