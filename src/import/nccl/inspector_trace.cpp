#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "import/nccl/inspector.hpp"
#include "import/pytorch/timeline.hpp"
#include "import/streams/runs.hpp"

namespace collsight::imports {
namespace {

using HostAndPid = std::pair<std::string, int>;

/// Sides are of one job if a communicator or a process spans the time between them.
std::vector<InspectedSide> choose_job(std::vector<InspectedSide> sides, const std::string& run,
                                      std::vector<std::string>& notes) {
  std::map<std::string, std::pair<Nanos, Nanos>> lives;
  for (const InspectedSide& side : sides) {
    const auto [first, last] = std::ranges::minmax(side.ops, {}, &InspectedOp::dumped);
    for (const std::string& key : {show_comm(side.comm), fmt::format("{} {}", side.host, side.pid)}) {
      auto& [from, to] = lives.try_emplace(key, first.dumped, last.dumped).first->second;
      from = std::min(from, first.dumped);
      to = std::max(to, last.dumped);
    }
  }
  std::vector<std::pair<Nanos, Nanos>> spans;
  spans.reserve(lives.size());
  for (const auto& [key, life] : lives) spans.push_back(life);
  std::ranges::sort(spans);
  std::vector<std::pair<Nanos, Nanos>> jobs;
  for (const auto& [from, to] : spans) {
    if (jobs.empty() || from > jobs.back().second) jobs.emplace_back(from, to);
    jobs.back().second = std::max(jobs.back().second, to);
  }
  if (jobs.size() > 1 && run.empty())
    notes.push_back(
        fmt::format("The files hold {} runs. This is the newest; --run 2 is the one before.", jobs.size()));
  const std::pair<Nanos, Nanos> job = jobs[chosen_run(run, jobs.size())];
  std::erase_if(sides, [&job](const InspectedSide& side) {
    return side.ops.front().dumped < job.first || side.ops.front().dumped > job.second;
  });
  return sides;
}

/// One collective, on the ranks that kept it.
struct SeenSpan {
  Nanos first = Nanos::max();
  std::size_t comm = 0;
  std::vector<std::pair<std::size_t, const InspectedOp*>> parts;  ///< By member.
};

class InspectorAssembly {
 public:
  InspectorAssembly(bool has_starts, Unread& unread) : has_starts_(has_starts), unread_(unread) {}

  /// Sides come by communicator, the largest first, and then by rank.
  void add(const InspectedSide& side) {
    std::vector<Communicator>& comms = trace_.communicators;
    if (comms.empty() || comms.back().id != side.comm) {
      comms.push_back({side.comm, side.name, side.ranks, side.nodes});
      trace_.world = std::max(trace_.world, side.ranks);
      members_of_.clear();
    }
    std::vector<Member>& members = comms.back().members;
    if (members.empty() || members.back().comm_rank != side.comm_rank) {
      members.push_back({.rank = rank_of(side), .comm_rank = side.comm_rank});
    }
    for (const InspectedOp& each : side.ops) {
      const bool is_message = each.op.function == Collective::send || each.op.function == Collective::recv;
      SeenSpan& sighting =
          sightings_[{comms.size() - 1, each.op.function, each.op.seq, is_message ? side.comm_rank : -1}];
      if (!sighting.parts.empty() && sighting.parts.back().first == members.size() - 1) {
        unread_.add(side.file, 0, "a record repeats another's collective");
        continue;
      }
      sighting.comm = comms.size() - 1;
      sighting.first = std::min(sighting.first, has_starts_ && each.length ? each.op.start : each.dumped);
      sighting.parts.emplace_back(members.size() - 1, &each);
    }
  }

  [[nodiscard]] bool numbered_some() const { return numbered_some_; }

  Trace finish() {
    std::vector<const SeenSpan*> in_order;
    in_order.reserve(sightings_.size());
    for (const auto& [key, sighting] : sightings_) in_order.push_back(&sighting);
    std::ranges::stable_sort(in_order, {}, &SeenSpan::first);
    std::vector<std::uint32_t> orders(trace_.communicators.size());
    for (const SeenSpan* sighting : in_order) place(*sighting, orders[sighting->comm]++);
    finish_trace(trace_, !has_starts_);
    return std::move(trace_);
  }

 private:
  /// The largest communicator gives the job's numbers. A process with several ranks has them in one order in
  /// all.
  int rank_of(const InspectedSide& side) {
    std::vector<int>& own = ranks_of_[{side.host, side.pid}];
    const std::size_t nth = members_of_[{side.host, side.pid}]++;
    if (nth == own.size()) {
      numbered_some_ |= trace_.communicators.size() > 1;
      own.push_back(trace_.communicators.size() == 1 ? side.comm_rank : trace_.world++);
      trace_.ranks.push_back({.rank = own.back(), .host = side.host, .pid = side.pid, .library = "nccl"});
    }
    return own[nth];
  }

  /// With only durations to go by, all ranks end together, as soon as the records and their earlier ops
  /// allow.
  void place(const SeenSpan& sighting, std::uint32_t order) {
    std::vector<Member>& members = trace_.communicators[sighting.comm].members;
    Nanos end = sighting.first;
    for (const auto& [member, part] : sighting.parts) {
      if (const auto busy = busy_until_.find(members[member].rank); busy != busy_until_.end())
        end = std::max(end, busy->second + part->length.value_or(Nanos{}));
    }
    for (const auto& [member, part] : sighting.parts) {
      Op op = part->op;
      op.order = order;
      op.id = ++ids_;
      if (part->length) {
        op.start = has_starts_ ? op.start : end - *part->length;
        op.end = op.start + *part->length;
      }
      if (!has_starts_ || !known(op.enqueued)) op.enqueued = part->length ? op.start : end;
      busy_until_[members[member].rank] = std::min(end, kLatest);
      // Inspector counts a rank's messages together, so they cannot be paired.
      const bool is_message = op.function == Collective::send || op.function == Collective::recv;
      if (is_message) op.flags |= format::kUnnumbered;
      const bool comparable = !is_message && (has_starts_ || synchronises(op.function));
      (comparable ? members[member].collectives : members[member].messages).push_back(op);
    }
  }

  /// Keeps the sum of absurd durations from overflowing.
  static constexpr Nanos kLatest{5'000'000'000'000'000'000};

  bool has_starts_;
  Unread& unread_;
  Trace trace_{.level = Level::kernels};
  std::map<HostAndPid, std::vector<int>> ranks_of_;
  std::map<HostAndPid, std::size_t> members_of_;  ///< In the newest communicator.
  bool numbered_some_ = false;
  std::map<std::tuple<std::size_t, Collective, std::uint32_t, int>, SeenSpan> sightings_;
  std::map<int, Nanos> busy_until_;
  std::uint32_t ids_ = 0;
};

}  // namespace

Trace trace_of(std::vector<InspectedSide> sides, const std::string& run, std::vector<std::string>& notes,
               Unread& unread) {
  sides = choose_job(std::move(sides), run, notes);
  std::ranges::stable_sort(sides, {}, [](const InspectedSide& side) {
    return std::tuple(-side.ranks, side.comm, side.comm_rank);
  });
  const bool has_starts = std::ranges::all_of(sides, [](const InspectedSide& side) {
    return std::ranges::all_of(side.ops,
                               [](const InspectedOp& each) { return !each.length || known(each.op.start); });
  });
  InspectorAssembly assembly(has_starts, unread);
  for (const InspectedSide& side : sides) assembly.add(side);
  if (!has_starts) {
    notes.emplace_back(
        "These records have durations but no starts, so the starts are worked out: ranks are taken to end a "
        "collective "
        "together. NCCL_INSPECTOR_DUMP_VERBOSE=1 records the true ones.");
  }
  if (assembly.numbered_some())
    notes.emplace_back(
        "No communicator has all the processes, so the ranks' numbers are not the job's. Go by their hosts.");
  return assembly.finish();
}

}  // namespace collsight::imports
