#include "trace/writer_log.hpp"

#include "base/lookup.hpp"

namespace collsight {
namespace {

template <class Record>
Stamped<Record> stamped(const RawRecord& record) {
  return {record.as<Record>(), record.ticks, record.thread};
}

/// A connection has eight slots, so no more steps than that are under way at once.
constexpr std::ptrdiff_t kMostOpenSteps = 8;

}  // namespace

void LoggedTimes::add_start(std::uint64_t ticks, std::uint64_t gpu_ns) {
  const bool first = starts++ == 0;
  first_start_ticks = first ? ticks : std::min(first_start_ticks, ticks);
  first_start_gpu_ns = first ? gpu_ns : std::min(first_start_gpu_ns, gpu_ns);
}

void LoggedTimes::add_end(std::uint64_t ticks, std::uint64_t gpu_ns) {
  ++ends;
  last_end_ticks = std::max(last_end_ticks, ticks);
  last_end_gpu_ns = std::max(last_end_gpu_ns, gpu_ns);
}

std::uint32_t& WriterLog::place_of(std::uint32_t id) {
  const auto page = static_cast<std::uint32_t>(id / Page{}.size());
  if (recent_ == nullptr || recent_->first != page) recent_ = &*pages_.try_emplace(page).first;
  return recent_->second[id % Page{}.size()];
}

LoggedOp& WriterLog::op(std::uint32_t id) {
  std::uint32_t& place = place_of(id);
  if (place == 0) {
    ops.emplace_back().id = id;
    place = static_cast<std::uint32_t>(ops.size());
  }
  return ops[place - 1];
}

const LoggedOp* WriterLog::find(std::uint32_t id) const {
  const auto page = pages_.find(static_cast<std::uint32_t>(id / Page{}.size()));
  const std::uint32_t place = page != pages_.end() ? page->second[id % Page{}.size()] : 0;
  return place != 0 ? &ops[place - 1] : nullptr;
}

void WriterLog::add_step(const RawRecord& record) {
  const auto sized = record.as<format::SizedStep>();
  if (sized.step.state > static_cast<std::uint32_t>(format::StepState::done)) return;
  std::vector<LoggedStep>& steps = transfers[sized.step.transfer].steps;
  const auto oldest_open = steps.rbegin() + std::min(2 * kMostOpenSteps, std::ssize(steps));
  const auto found = std::find_if(steps.rbegin(), oldest_open, [&sized](const LoggedStep& step) {
    return step.number == sized.step.step;
  });
  LoggedStep& step =
      found != oldest_open ? *found : steps.emplace_back(LoggedStep{.number = sized.step.step});
  // NCCL repeats a state for as long as the network refuses the request.
  if (step.ticks[sized.step.state] == 0) step.ticks[sized.step.state] = record.ticks;
  if (sized.bytes != 0) step.bytes = static_cast<std::uint32_t>(sized.bytes);
}

void WriterLog::add_sample(const RawRecord& record) {
  // A job that stands for days goes on taking samples. They are totals, so every other one can go.
  constexpr std::size_t kMostSamples = 1U << 17U;
  if (samples.size() == kMostSamples) {
    std::unordered_map<std::uint32_t, bool> drops_next;
    std::erase_if(samples, [&drops_next](const auto& sample) {
      bool& drops = drops_next.try_emplace(sample.record.thread, true).first->second;
      return drops = !drops;
    });
  }
  samples.push_back(stamped<format::ThreadSampleRecord>(record));
}

void WriterLog::add_all(std::span<const RawRecord> records) {
  for (const RawRecord& record : records) add(record);
}

void WriterLog::add(const RawRecord& record) {
  newest_ticks = std::max(newest_ticks, record.ticks);
  switch (record.type) {
    case format::ClockRecord::kType:
      return clocks.push_back(record.as<format::ClockRecord>().pair);
    case format::FactPiece::kType:
      return facts.add(record);
    case format::ThreadSampleRecord::kType:
      return add_sample(record);
    case format::BulkWriteRecord::kType:
      return writes.push_back(stamped<format::BulkWriteRecord>(record));
    case format::SocketUseRecord::kType:
      socket_uses.push_back(stamped<format::SocketUseRecord>(record));
      if (socket_uses.back().record.bytes == 0) return;
      break;
    case format::MarkRecord::kType:
      return marks.push_back(stamped<format::MarkRecord>(record));
    case format::CallRecord::kType:
      op(record.as<format::CallRecord>().id).call = stamped<format::CallRecord>(record);
      break;
    case format::CallSize::kType:
      call_sizes[record.as<format::CallSize>().id] = record.as<format::CallSize>();
      return;
    case format::OpRecord::kType:
      op(record.as<format::OpRecord>().id).op = stamped<format::OpRecord>(record);
      break;
    case format::ChannelStart::kType: {
      const auto channel = record.as<format::ChannelStart>();
      LoggedOp& logged = op(channel.op);
      logged.add_start(record.ticks, channel.gpu_ns);
      logged.channel_thread = record.thread;
      break;
    }
    case format::ChannelEnd::kType:
      op(record.as<format::ChannelEnd>().op).add_end(record.ticks, record.as<format::ChannelEnd>().gpu_ns);
      break;
    case format::LaunchedOp::kType:
      op(record.as<format::LaunchedOp>().op).launch = record.as<format::LaunchedOp>().launch;
      break;
    case format::LaunchStart::kType:
      launches[record.as<format::LaunchStart>().launch].add_start(record.ticks,
                                                                  record.as<format::LaunchStart>().gpu_ns);
      break;
    case format::LaunchEnd::kType:
      launches[record.as<format::LaunchEnd>().launch].add_end(record.ticks,
                                                              record.as<format::LaunchEnd>().gpu_ns);
      break;
    case format::TransferRecord::kType:
      transfers[record.as<format::TransferRecord>().id].start = stamped<format::TransferRecord>(record);
      break;
    case format::TransferEnd::kType:
      transfers[static_cast<std::uint32_t>(record.as<format::TransferEnd>().id)].end_ticks = record.ticks;
      break;
    case format::StepRecord::kType:
      add_step(record);
      break;
    case format::GpuActivityRecord::kType:
      activities.push_back(stamped<format::GpuActivityRecord>(record));
      break;
    case format::SocketMoveRecord::kType:
      socket_moves.push_back(stamped<format::SocketMoveRecord>(record));
      break;
    default:
      return;
  }
  progress_ticks = std::max(progress_ticks, record.ticks);
}

void WriterLog::forget_events(std::uint64_t from, std::uint64_t until) {
  const auto is_outside = [=](const auto& entry) { return entry.ticks < from || entry.ticks >= until; };
  std::erase_if(marks, is_outside);
  std::erase_if(samples, is_outside);
  std::erase_if(writes, is_outside);
  std::erase_if(socket_uses, is_outside);
  std::erase_if(socket_moves, is_outside);
}

void WriterLog::place_ops_anew() {
  pages_.clear();
  recent_ = nullptr;
  for (std::uint32_t at = 0; at < ops.size(); ++at) place_of(ops[at].id) = at + 1;
}

void WriterLog::forget_before(std::uint64_t ticks) {
  forget_events(ticks, UINT64_MAX);
  std::erase_if(activities, [ticks](const auto& entry) { return entry.ticks < ticks; });
  std::erase_if(clocks, [ticks](const format::ClockPair& pair) { return pair.ticks < ticks; });
  std::erase_if(transfers, [ticks](const auto& entry) {
    return entry.second.end_ticks != 0 && entry.second.end_ticks < ticks;
  });
  const auto is_over = [ticks](const LoggedTimes& times) {
    return times.ends >= times.starts && times.last_end_ticks < ticks;
  };
  const std::size_t forgotten = std::erase_if(ops, [&](const LoggedOp& logged) {
    const auto launch = launches.find(logged.launch);
    return is_over(logged) && (launch == launches.end() || is_over(launch->second)) &&
           std::max(logged.call.ticks, logged.op.ticks) < ticks;
  });
  std::erase_if(launches, [&is_over](const auto& launch) { return is_over(launch.second); });
  if (forgotten == 0) return;
  forgot = true;
  place_ops_anew();
  std::erase_if(call_sizes, [this](const auto& size) { return find(size.first) == nullptr; });
}

std::uint64_t WriterLog::quietest_between(std::uint64_t from, std::uint64_t until) const {
  std::vector<std::uint64_t> times{from, until};
  for (const LoggedOp& logged : ops) {
    if (logged.made_ticks() > from && logged.made_ticks() < until) times.push_back(logged.made_ticks());
  }
  std::ranges::sort(times);
  std::size_t best = 1;
  for (std::size_t at = 2; at < times.size(); ++at) {
    if (times[at] - times[at - 1] > times[best] - times[best - 1]) best = at;
  }
  return times[best];
}

bool WriterLog::awaits_a_call_before(std::uint64_t ticks) const {
  const LoggedOp* last = nullptr;
  for (const LoggedOp& logged : ops) {
    const bool is_timed = logged.launch != 0 || (logged.op.record.flags & format::kTimed) != 0;
    if (is_timed && logged.made_ticks() < ticks &&
        (last == nullptr || logged.made_ticks() > last->made_ticks()))
      last = &logged;
  }
  if (last == nullptr) return false;
  const LoggedTimes* times = last->launch != 0 ? value_for(launches, last->launch) : last;
  return times == nullptr || times->ends == 0 || times->ends < times->starts;
}

void WriterLog::keep_between(std::uint64_t from, std::uint64_t until, const TimeSpan& span) {
  forget_events(from, until);
  std::erase_if(activities, [&span](const auto& entry) {
    return !span.holds(
        Nanos{entry.record.launched_ns != 0 ? entry.record.launched_ns : entry.record.start_ns});
  });
  std::erase_if(ops, [=](const LoggedOp& logged) {
    return logged.made_ticks() < from || logged.made_ticks() >= until;
  });
  place_ops_anew();
  forgot |= from > 0;
}

}  // namespace collsight
