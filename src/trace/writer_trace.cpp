#include "trace/writer_trace.hpp"

#include <fmt/core.h>

namespace collsight {
namespace {

using format::field;

void add_status(std::span<const SegmentReader> segments, const WriterLog& log, TickClock& clock, Rank& rank) {
  std::uint64_t alive_ticks = log.newest_ticks;
  for (const SegmentReader& segment : segments) {
    const format::WriterStatus& status = segment.header().status;
    alive_ticks = std::max(alive_ticks, status.alive_ticks);
    if (status.dropped > rank.dropped) {
      rank.dropped = status.dropped;
      rank.last_drop = clock.at(status.last_drop_ticks);
    }
    if (status.state == format::WriterState::closed) rank.ending = Ending::closed;
    if (status.state == format::WriterState::exited) rank.ending = Ending::exited;
  }
  rank.first_seen = clock.at(segments.front().header().clocks[0].ticks);
  rank.last_seen = std::max(rank.first_seen, clock.at(alive_ticks));
  rank.lost_beginning = segments.front().header().number > 0 || log.forgot;
}

/// What cannot be read leaves holes, just as drops do.
void add_damage(std::span<const SegmentReader> segments, TickClock& clock, WriterTrace& writer) {
  Rank& rank = writer.shared;
  for (std::size_t at = 0; at < segments.size(); ++at) {
    const std::size_t before = writer.warnings.size();
    const SegmentReader& segment = segments[at];
    const std::string path = segment.path().string();
    if (const std::size_t blocks = segment.damaged_blocks()) {
      writer.warnings.push_back({.code = NoteCode::damaged_blocks, .subject = path, .count = blocks});
    }
    if (segment.cut_short()) writer.warnings.push_back({NoteCode::segment_cut_short, path});
    if (at > 0 && segment.header().number > segments[at - 1].header().number + 1 && !segment.is_summary() &&
        !follows_deleted(segments, at)) {
      writer.warnings.push_back({NoteCode::segment_missing, path});
    }
    if (writer.warnings.size() == before || segment.is_summary()) continue;
    // A segment is made ahead of its use, so threads may still fill this one after the next was made.
    const std::size_t later = at + 2;
    rank.last_drop =
        std::max(rank.last_drop, later < segments.size() ? clock.at(segments[later].header().clocks[1].ticks)
                                                         : rank.last_seen);
  }
}

Thread& thread_of(Rank& rank, std::uint32_t id) {
  const auto found = std::ranges::find(rank.threads, id, &Thread::id);
  return found != rank.threads.end() ? *found : rank.threads.emplace_back(Thread{.id = id});
}

void add_thread_fact(const format::Fields& fields, Nanos time, WriterTrace& writer) {
  Thread& thread = thread_of(writer.shared, number_field<std::uint32_t>(fields, "thread").value_or(0));
  thread.name = field(fields, "name");
  thread.role = field(fields, "role");
  if (fields.contains("cpus")) thread.allowed_cpus.emplace_back(time, field(fields, "cpus"));
  for (Membership& membership : writer.memberships) {
    if (membership.number == number_field<std::uint32_t>(fields, "comm"))
      membership.threads.insert(thread.id);
  }
}

void add_fact(const StatedFact& fact, TickClock& clock, WriterTrace& writer) {
  const std::string_view kind = field(fact.fields, "kind");
  Rank& rank = writer.shared;
  if (kind == "level") {
    rank.level = std::max(rank.level, format::level_named(field(fact.fields, "level")).value_or(Level::ops));
    rank.unseen_graphs = fact.fields.contains("unseen_graphs");
    rank.sample = std::max(rank.sample, number_field(fact.fields, "sample").value_or(1));
  } else if (kind == "thread") {
    add_thread_fact(fact.fields, clock.at(fact.ticks), writer);
  } else if (kind == "gpu" || kind == "ib_port" || kind == "cgroup" || kind == "net") {
    rank.readings.push_back({clock.at(fact.ticks), fact.fields});
  } else if (kind == "tuner") {
    rank.settings["tuner_rules"] = field(fact.fields, "digest");
  } else if (kind == "connection") {
    writer.connections[fact.id] = fact.fields;
  } else if (kind == "name") {
    writer.names[fact.id] = field(fact.fields, "text");
  } else if (kind == "warning") {
    writer.probe_warnings.emplace(field(fact.fields, "text"));
  }
}

void add_samples(const WriterLog& log, TickClock& clock, Rank& rank) {
  const auto time = [](std::uint64_t ns) {
    return ns == format::kAbsent ? std::nullopt : std::optional(Nanos{ns % (std::uint64_t{1} << 60U)});
  };
  for (const auto& [sample, ticks, by] : log.samples) {
    const std::uint64_t switches = sample.involuntary_switches;
    thread_of(rank, sample.thread)
        .samples.push_back({clock.at(ticks), time(sample.run_ns), time(sample.run_queue_ns),
                            switches == format::kAbsent ? std::nullopt : std::optional(switches),
                            sample.cpu});
  }
  for (const auto& [write, ticks, by] : log.writes) rank.writes.push_back({clock.at(ticks), write.bytes});
}

void add_sockets(const WriterLog& log, TickClock& clock, WriterTrace& writer) {
  for (const auto& [use, ticks, by] : log.socket_uses) {
    writer.socket_uses.push_back({{.first = clock.at(use.first_ticks),
                                   .last = clock.at(use.last_ticks),
                                   .busy = clock.span(use.busy_ticks),
                                   .moving = clock.span(use.moving_ticks),
                                   .calls = use.calls,
                                   .would_block = use.would_block,
                                   .delayed_calls = use.delayed_calls,
                                   .bytes = use.bytes,
                                   .thread = use.thread,
                                   .call = use.call},
                                  use.connection});
  }
  for (const auto& [move, ticks, thread] : log.socket_moves) {
    writer.socket_moves.push_back(
        {{clock.at(move.began_ticks), clock.at(ticks), move.bytes, thread, std::nullopt, move.sends != 0},
         move.connection});
  }
}

void add_activities(const WriterLog& log, WriterTrace& writer) {
  const auto time = [](std::int64_t ns) { return Nanos{ns % (std::int64_t{1} << 60U)}; };
  for (const auto& [activity, ticks, by] : log.activities) {
    writer.activities.emplace_back(
        static_cast<int>(activity.device),
        GpuActivity{activity.launched_ns == 0 ? kUnknownTime : time(activity.launched_ns),
                    time(activity.start_ns), time(activity.end_ns), activity.bytes, activity.name,
                    activity.stream, static_cast<format::Activity>(activity.activity)});
  }
}

}  // namespace

WriterTrace make_writer_trace(std::span<const SegmentReader> segments, const WriterLog& log) {
  std::vector<format::ClockPair> pairs = log.clocks;
  for (const SegmentReader& segment : segments) {
    pairs.insert(pairs.end(), segment.header().clocks.begin(), segment.header().clocks.end());
  }
  TickClock clock(std::move(pairs));
  WriterTrace writer{.process = segments.front().process(), .wall_offset = clock.wall_offset()};
  writer.id = segments.front().header().writer;
  writer.folder = segments.front().path().parent_path();
  Rank& rank = writer.shared;
  rank.host = field(writer.process, "host");
  rank.pid = number_field(writer.process, "pid").value_or(0);
  rank.library = field(writer.process, "probe");
  if (const std::optional<int> period = number_field(writer.process, "alive_ms"); period > 0)
    rank.sign_period = std::chrono::milliseconds{*period};
  if (segments.back().header().status.state == format::WriterState::copied)
    rank.sign_period += format::kCopyPeriod;
  for (const auto& [name, value] : writer.process) {
    if (name.starts_with("NCCL_") || name.ends_with("_version")) rank.settings[name] = value;
  }
  add_status(segments, log, clock, rank);
  add_damage(segments, clock, writer);

  const std::vector<StatedFact> facts = log.facts.facts();
  add_memberships(facts, log, clock, writer);
  for (const StatedFact& fact : facts) add_fact(fact, clock, writer);
  for (const auto& [mark, ticks, thread] : log.marks) {
    rank.marks.push_back({clock.at(ticks), mark.id, thread, mark.stage});
  }
  add_samples(log, clock, rank);
  add_sockets(log, clock, writer);
  add_activities(log, writer);
  return writer;
}

std::string show_process(const Rank& process) {
  return fmt::format("{}, process {}", process.host, process.pid);
}

}  // namespace collsight
