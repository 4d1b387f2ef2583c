#include "trace/launch_times.hpp"

#include <algorithm>
#include <utility>

#include "base/lookup.hpp"

namespace collsight {
namespace {

/// Calls `visit` with each op of `ops` that has stamps, and the id and the times of its launch.
void for_each_launched(const WriterLog& log, std::vector<Op>& ops, const auto& visit) {
  static constexpr LoggedTimes kNotBegun;
  for (Op& op : ops) {
    const LoggedOp* logged = log.find(op.id);
    if (logged == nullptr || logged->launch == 0) continue;
    const LoggedTimes* times = value_for(log.launches, logged->launch);
    visit(op, logged->launch, times != nullptr ? *times : kNotBegun);
  }
}

void observe(const LoggedTimes& times, TickClock& clock, GpuClock& gpu_clock) {
  if (times.starts > 0) gpu_clock.observe(times.first_start_gpu_ns, clock.at(times.first_start_ticks));
  if (times.ends > 0) gpu_clock.observe(times.last_end_gpu_ns, clock.at(times.last_end_ticks));
}

void set_times(const LoggedTimes& times, TickClock& clock, GpuClock& gpu_clock, Op& op) {
  op.flags = (op.flags | format::kTimed) & ~kEndsEarly;
  op.start = op.end = kUnknownTime;
  op.open_channels = times.starts > times.ends ? 1 : 0;
  // An end alone has lost its start to the disk bound.
  if (times.starts == 0 && times.ends > 0) op.flags &= ~format::kTimed;
  if (times.starts == 0) return;
  const Nanos noticed = clock.at(times.first_start_ticks);
  op.start = gpu_clock.at(times.first_start_gpu_ns, noticed);
  // Only a timer that was reset puts a kernel long before its call.
  if (known(op.called) && op.start + std::chrono::seconds{1} < op.called) op.start = noticed;
  if (op.open_channels > 0) return;
  const std::uint64_t ns = times.last_end_gpu_ns - std::min(times.first_start_gpu_ns, times.last_end_gpu_ns);
  op.end = op.start + Nanos{std::min<std::uint64_t>(ns, kLongestKernel.count())};
}

}  // namespace

void add_launch_times(const WriterLog& log, TickClock& clock, WriterTrace& writer) {
  std::map<int, GpuClock> gpu_clocks;
  for (Membership& membership : writer.memberships) {
    for (std::vector<Op>* ops : {&membership.member.collectives, &membership.member.messages}) {
      for_each_launched(log, *ops, [&](const Op&, std::uint32_t, const LoggedTimes& times) {
        observe(times, clock, gpu_clocks[membership.slot]);
      });
    }
  }
  if (gpu_clocks.empty()) return;
  writer.shared.level = std::max(writer.shared.level, Level::launches);
  for (auto& [slot, gpu_clock] : gpu_clocks) gpu_clock.settle();
  for (Membership& membership : writer.memberships) {
    GpuClock& gpu_clock = gpu_clocks[membership.slot];
    for_each_launched(log, membership.member.messages, [&](Op& op, std::uint32_t, const LoggedTimes& times) {
      set_times(times, clock, gpu_clock, op);
    });
    std::array<std::uint32_t, 2> last_launch{};  // Of the called ops, and of the replayed.
    for_each_launched(
        log, membership.member.collectives, [&](Op& op, std::uint32_t launch, const LoggedTimes& times) {
          set_times(times, clock, gpu_clock, op);
          if (std::exchange(last_launch[(op.flags & format::kCountsReplays) != 0 ? 1 : 0], launch) != launch)
            return;
          op.start = op.end;
          op.open_channels = 0;
        });
  }
}

}  // namespace collsight
