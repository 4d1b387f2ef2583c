#include "trace/recorded_job.hpp"

#include "base/lookup.hpp"
#include "base/parallel.hpp"
#include "trace/assembly.hpp"
#include "trace/liveness.hpp"

namespace collsight {
namespace {

/// A communicator's ranks make it at about one time. Wall clocks that say otherwise by more are wrong.
constexpr Nanos kLongestCreation = std::chrono::seconds{2};

/// Gives how far each clock's wall time was moved.
std::map<std::string, Nanos> mend_wall_clocks(RecordedRun& run) {
  std::vector<ProcessWriters*> by_rank;
  for (ProcessWriters& process : run) {
    if (has_communicators(process)) by_rank.push_back(&process);
  }
  std::ranges::stable_sort(by_rank, {}, [](const ProcessWriters* process) {
    return number_field(process->front().process, "rank");
  });
  std::map<std::string, Nanos> moves;
  std::map<std::uint64_t, Nanos> created;
  for (const ProcessWriters* process : by_rank) {
    std::optional<Nanos> apart;
    for (const WriterTrace& writer : *process) {
      for (const Membership& each : writer.memberships) {
        if (const Nanos* theirs = value_for(created, each.id); theirs != nullptr && !apart)
          apart = *theirs - each.member.created - writer.wall_offset;
      }
    }
    const std::string clock(format::field(process->front().process, "clock"));
    const Nanos move =
        moves.try_emplace(clock, apart && abs(*apart) > kLongestCreation ? *apart : Nanos{}).first->second;
    for (const WriterTrace& writer : *process) {
      for (const Membership& each : writer.memberships)
        created.try_emplace(each.id, each.member.created + writer.wall_offset + move);
    }
  }
  for (ProcessWriters& process : run) {
    for (WriterTrace& writer : process)
      writer.wall_offset += moves[std::string(format::field(writer.process, "clock"))];
  }
  return moves;
}

/// A process opens a writer each time that it makes a communicator and has no other.
TimeSpan writers_gone_between(const WriterTrace* before, const WriterTrace& writer) {
  const auto earlier = [](const WriterTrace& each) {
    return number_field(each.process, "earlier_writers").value_or(0);
  };
  if (earlier(writer) - 1 <= (before != nullptr ? earlier(*before) : -1)) return {{}, {}};
  return {before != nullptr ? before->shared.last_seen : Nanos::min(), writer.shared.first_seen};
}

/// Leaves out the processes that have no writer left.
RecordedRun without_empty(RecordedRun run) {
  std::erase_if(run, [](const ProcessWriters& process) { return process.empty(); });
  return run;
}

}  // namespace

RecordedJob::RecordedJob(RecordedRun outlines, std::map<std::uint64_t, WriterFiles>& files, Nanos read_at) {
  const std::map<std::string, Nanos> moves = mend_wall_clocks(outlines);
  for (const ProcessWriters& outlined : outlines) {
    JobProcess& process = processes_.emplace_back(JobProcess{.ranks = ranks_of_slots(outlined)});
    std::map<std::pair<std::uint64_t, int>, int> uses;
    std::map<std::string_view, const WriterTrace*> last_of_probe;
    for (const WriterTrace& writer : outlined) {
      JobWriter& own =
          process.writers.emplace_back(JobWriter{std::move(files.at(writer.id)), writer.process});
      own.gone = writers_gone_between(std::exchange(last_of_probe[writer.shared.library], &writer), writer);
      for (const Membership& each : writer.memberships)
        own.comms[each.number] = {each.slot, {each.id, uses[{each.id, each.member.comm_rank}]++}};
      // Those on segments come again when their events are read.
      std::ranges::copy_if(writer.warnings, std::back_inserter(warnings_),
                           [](const Note& note) { return note.subject.ends_with(format::kSummarySuffix); });
    }
  }
  outline_ = assemble(std::move(outlines));
  std::map<std::string_view, std::size_t> clocks;
  for (HostClock& clock : outline_.clocks) {
    clocks[clock.name] = origins_.size();
    origins_.push_back(-clock.run_time(Nanos{}));
    clock.offset -= moves.at(clock.name);
  }
  drifted_origins_ = origins_;
  for (JobProcess& process : processes_)
    process.clock = clocks[format::field(process.writers.front().process, "clock")];
  outline_.running = is_running(outline_, read_at);
  find_held_spans();
  find_busiest();
}

void RecordedJob::warn(const Note& note) {
  outline_.warnings.push_back(note);
  warnings_.push_back(note);
}

std::vector<std::filesystem::path> RecordedJob::files() const {
  std::vector<std::filesystem::path> paths;
  for (const JobProcess& process : processes_) {
    for (const JobWriter& writer : process.writers) {
      for (const SegmentReader& file : writer.files.files()) paths.push_back(file.path());
    }
  }
  return paths;
}

void RecordedJob::find_held_spans() {
  std::vector<TimeSpan> deleted;
  std::vector<TimeSpan> held;
  for (const JobProcess& process : processes_) {
    const Nanos origin = origins_[process.clock];
    // One with no events at all counts as missing, and takes nothing from the others.
    const bool has_events = std::ranges::any_of(
        process.writers, [](const JobWriter& writer) { return !writer.files.segments().empty(); });
    for (const JobWriter& writer : process.writers) {
      for (const TimeSpan& span : writer.files.held()) held.push_back(span.moved(-origin, -origin));
      if (!has_events || !writer.files.records_collectives()) continue;
      deleted.push_back(writer.gone.moved(-origin, -origin));
      for (const TimeSpan& span : writer.files.deleted()) {
        // Ranks begin a little apart.
        const bool is_first = &writer == &process.writers.front() && !writer.files.held().empty() &&
                              span.until <= writer.files.held().front().from;
        deleted.push_back({is_first ? Nanos::min() : span.from - origin, span.until - origin});
      }
    }
  }
  held_by_any_ = united(std::move(held));
  if (!held_by_any_.empty()) held_by_all_ = without({}, united(std::move(deleted)));
}

void RecordedJob::find_busiest() {
  const JobProcess* busiest = nullptr;
  std::pair<std::uint64_t, int> most;
  for (const JobProcess& process : processes_) {
    for (const auto& [slot, rank] : process.ranks) {
      std::uint64_t calls = 0;
      for (const JobWriter& writer : process.writers) {
        if (const std::uint64_t* own = value_for(writer.files.calls(), slot)) calls += *own;
      }
      if (calls <= most.first) continue;
      most = {calls, rank};
      busiest = &process;
    }
  }
  for (RankHistory& history : busiest != nullptr ? histories_of(*busiest) : std::vector<RankHistory>()) {
    if (history.rank == most.second) busiest_ = std::move(history);
  }
  calls_ = CallCount(busiest_.stretches);
}

double RecordedJob::bytes_per_call() const {
  double bytes = 0;
  for (const JobProcess& process : processes_) {
    const Nanos origin = origins_[process.clock];
    Bytes held = 0;
    std::vector<TimeSpan> spans;
    for (const JobWriter& writer : process.writers) {
      held += writer.files.held_bytes();
      for (const TimeSpan& span : writer.files.held()) spans.push_back(span.moved(-origin, -origin));
    }
    double calls = 1;
    for (const TimeSpan& span : united(std::move(spans))) calls += calls_.in(span);
    bytes += static_cast<double>(held) / calls;
  }
  return bytes;
}

std::vector<RankHistory> RecordedJob::histories_of(const JobProcess& process) const {
  std::vector<RankHistory> histories;
  std::map<int, std::size_t> places;
  for (const auto& [slot, rank] : process.ranks) {
    places[slot] = histories.size();
    histories.push_back({rank});
  }
  const Nanos origin = origins_[process.clock];
  for (const JobWriter& writer : process.writers) {
    const summary::Summary read = writer.files.summary();
    for (const format::StretchRecord& record : read.stretches) {
      const std::size_t* place = value_for(places, int{record.slot});
      if (place == nullptr) continue;
      std::vector<RankStretch>& stretches = histories[*place].stretches;
      const bool follows_gone =
          !writer.gone.empty() && (stretches.empty() || stretches.back().last < writer.gone.until - origin);
      stretches.emplace_back(stretch_of(record, origin, stretches)).incomplete |= follows_gone;
    }
    for (const format::CallsChecksum& record : read.checksums) {
      const auto* comm = value_for(writer.comms, record.comm);
      const std::size_t* place = comm != nullptr ? value_for(places, comm->first) : nullptr;
      const auto time = [origin](std::int64_t ns) { return Nanos{ns % (std::int64_t{1} << 60U)} - origin; };
      if (place == nullptr) continue;
      histories[*place].series.push_back({comm->second.comm,
                                          comm->second.use,
                                          record.first,
                                          record.calls,
                                          record.checksum,
                                          {time(record.first_ns), time(record.last_ns)}});
    }
  }
  return histories;
}

void RecordedJob::for_each_history(const std::function<void(const RankHistory&)>& visit) const {
  for_each_index(processes_.size(), [&](std::size_t at) {
    for (const RankHistory& history : histories_of(processes_[at])) {
      if (outline_.rank(history.rank) != nullptr) visit(history);
    }
  });
}

void RecordedJob::finish(Trace& trace) const {
  trace.world = std::max(trace.world, outline_.world);
  trace.running = outline_.running;
  trace.warnings.insert(trace.warnings.end(), warnings_.begin(), warnings_.end());
}

Trace RecordedJob::read_latest() const {
  RecordedRun run(processes_.size());
  for_each_index(run.size(), [&](std::size_t at) {
    for (const JobWriter& writer : processes_[at].writers) {
      if (!writer.files.segments().empty())
        run[at].emplace_back(writer.files.read_latest()).process = writer.process;
    }
  });
  run = without_empty(std::move(run));
  if (!has_ranks(run)) return outline_;
  Trace trace = assemble(std::move(run));
  finish(trace);
  return trace;
}

Trace RecordedJob::read(const TimeSpan& span, bool with_last_calls) {
  // How many calls a CPU may be ahead of its GPU.
  std::vector<Nanos> later;
  for (const double calls : {64, 512, 4096, 32768}) later.push_back(calls_.after(span.until, calls));
  const std::vector<Nanos> first_origins =
      last_cut_ && last_cut_->first == span.from ? last_cut_->second : drifted_origins_;
  last_cut_.emplace(span.until, drifted_origins_);

  RecordedRun run(processes_.size());
  for_each_index(run.size(), [&](std::size_t at) {
    JobProcess& process = processes_[at];
    const Nanos origin = drifted_origins_[process.clock];
    TimeSpan own = span.moved(first_origins[process.clock], origin);
    std::optional<TimeSpan> last;
    for (const JobWriter& writer : process.writers)
      last = writer.files.last_calls() ? writer.files.last_calls() : last;
    if (with_last_calls && last && last->until < own.from) own.from = last->from - kLongestCreation;
    std::vector<Nanos> own_later;
    for (const Nanos time : later) own_later.push_back(TimeSpan{time, time}.moved(origin, origin).until);
    for (JobWriter& writer : process.writers) {
      if (auto read = writer.files.read(own, own_later))
        run[at].emplace_back(std::move(*read)).process = writer.process;
    }
  });
  run = without_empty(std::move(run));
  if (!has_ranks(run)) return outline_;
  Trace trace = assemble(std::move(run), [this](const Rank& first) {
    const Rank* outlined = outline_.rank(first.rank);
    return outlined != nullptr ? drifted_origins_[outlined->clock] : first.first_seen;
  });
  follow_clocks(trace, span);
  // A clock's fit holds only near the window.
  for (Rank& rank : trace.ranks) {
    const Rank* outlined = outline_.rank(rank.rank);
    if (outlined != nullptr && span.from != Nanos::min()) rank.first_seen = outlined->first_seen;
    if (outlined != nullptr && span.until != Nanos::max()) rank.last_seen = outlined->last_seen;
  }
  finish(trace);
  return trace;
}

Trace RecordedJob::read_busiest(const TimeSpan& span) {
  RecordedRun run(1);
  for (JobProcess& process : processes_) {
    const auto is_busiest = [this](const auto& slot) { return slot.second == busiest_.rank; };
    if (!run.front().empty() || std::ranges::none_of(process.ranks, is_busiest)) continue;
    const Nanos origin = origins_[process.clock];
    for (JobWriter& writer : process.writers) {
      if (auto read = writer.files.read(span.moved(origin, origin), {}))
        run.front().emplace_back(std::move(*read)).process = writer.process;
    }
    if (has_ranks(run)) return assemble(std::move(run), [origin](const Rank& /*first*/) { return origin; });
  }
  return outline_;
}

void RecordedJob::follow_clocks(const Trace& window, const TimeSpan& span) {
  const Nanos time = span.within({Nanos{}, outline_.end()}).until;
  for (const Rank& rank : window.ranks) {
    const Rank* outlined = outline_.rank(rank.rank);
    const HostClock& clock = window.clocks[rank.clock];
    if (outlined == nullptr || !clock.error) continue;
    Nanos& origin = drifted_origins_[outlined->clock];
    origin += time - clock.run_time(origin + time);
  }
}

}  // namespace collsight
