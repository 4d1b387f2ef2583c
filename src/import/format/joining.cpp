#include "import/format/joining.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "trace/assembly.hpp"

namespace collsight::imports {
namespace {

void set_spans_of_life(Trace& trace) {
  const auto see = [](Rank& rank, Nanos time) {
    if (!known(time)) return;
    rank.first_seen = known(rank.first_seen) ? std::min(rank.first_seen, time) : time;
    rank.last_seen = std::max(rank.last_seen, time);
  };
  for (Rank& rank : trace.ranks) {
    rank.first_seen = rank.last_seen = kUnknownTime;
    for (const GpuActivity& activity : rank.activities) {
      for (const Nanos time : {activity.launched, activity.start, activity.end}) see(rank, time);
    }
  }
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      Rank& rank = trace.ranks[static_cast<std::size_t>(trace.rank(member.rank) - trace.ranks.data())];
      for (const std::vector<Op>* ops : {&member.collectives, &member.messages}) {
        for (const Op& op : *ops) {
          for (const Nanos time : {op.called, op.enqueued, op.start, op.end}) see(rank, time);
        }
      }
    }
  }
  const Nanos last = trace.end();  // For a rank with an empty dump.
  for (Rank& rank : trace.ranks) {
    if (!known(rank.first_seen)) see(rank, last);
  }
}

}  // namespace

std::size_t Joining::choose_run(std::size_t count) {
  const std::size_t back = choices.run.empty() ? 1 : to_number<std::size_t>(choices.run).value_or(0);
  if (back == 0 || back > count) {
    throw Error("--run {}: the files hold {}; give a number that counts back from the last, which is 1",
                printable(choices.run), counted(count, "run"));
  }
  if (count > 1 && choices.run.empty()) note({.code = ImportCode::several_runs, .count = count});
  return count - back;
}

void Joining::offer_trace(const std::function<Trace()>& make) {
  if (evidence.trace)
    return note({.code = ImportCode::format_left_out, .names = {format, evidence.trace_format}});
  try {
    evidence.trace = make();
    evidence.trace_format = format;
  } catch (const Error& error) {
    if (evidence.formats.size() == 1 || !choices.run.empty()) throw;
    note({.code = ImportCode::trace_refused, .names = {error.what()}});
  }
}

void finish_trace(Trace& trace, bool one_clock) {
  std::ranges::sort(trace.ranks, {}, &Rank::rank);
  std::ranges::stable_sort(trace.communicators, std::greater<>(), &Communicator::size);
  std::map<std::string, std::size_t> clocks;
  for (Rank& rank : trace.ranks) {
    const std::string host = one_clock           ? "all hosts"
                             : rank.host.empty() ? fmt::format("rank {}'s host", rank.rank)
                                                 : rank.host;
    const auto [clock, is_new] = clocks.try_emplace(host, trace.clocks.size());
    if (is_new) trace.clocks.push_back({host});
    rank.clock = clock->second;
    rank.level = trace.level;
    trace.world = std::max(trace.world, rank.rank + 1);
  }
  if (trace.names.empty()) trace.names.emplace_back();
  set_spans_of_life(trace);
  align_clocks(trace, std::vector<Nanos>(trace.clocks.size()), true);
}

}  // namespace collsight::imports
