// Chooses the samples that bear on a finding: the accused's, on its threads that matter, from the time in
// which it was stuck or late.
#include <algorithm>
#include <deque>
#include <set>

#include "analysis/diagnose/stacks/stacks.hpp"
#include "base/error.hpp"

namespace collsight {
namespace {

/// Enough that the peers' side of a comparison is the surer one.
constexpr std::size_t kMostSampledPeers = 6;
/// A host that has booted again can repeat a process id and a monotonic time, but not the wall clock's too.
constexpr Nanos kMostWallClockStep = std::chrono::minutes{1};

/// By their beginnings, to their ends. None overlap.
using Turns = std::map<Nanos, Nanos>;

bool within(const Turns& turns, Nanos time) {
  const auto later = turns.upper_bound(time);
  return later != turns.begin() && time <= std::prev(later)->second;
}

class StackFiles {
 public:
  StackFiles(const Trace& trace, Assessment& assessment) : trace_(trace), assessment_(assessment) {}

  /// By time, which is the run's.
  std::vector<StackSample> samples_of(const Rank& rank, const Turns& turns) {
    if (listed_.insert(rank.folder).second) list(rank.folder);
    const HostClock& clock = trace_.clocks[rank.clock];
    std::vector<StackSample> samples;
    for (const auto& [file, header] : files_[{rank.host, rank.pid}]) {
      const Nanos by_wall_clock = header.realtime - Nanos{trace_.began_unix_ns} - clock.offset;
      if (std::chrono::abs(by_wall_clock - clock.run_time(header.monotonic)) > kMostWallClockStep) continue;
      try {
        read_stack_samples(file, [&](StackSample sample) {
          sample.time = clock.run_time(sample.time);
          if (within(turns, sample.time)) samples.push_back(std::move(sample));
        });
      } catch (const Error& error) {
        note(error);
      }
    }
    std::ranges::stable_sort(samples, {}, &StackSample::time);
    // A file may have been copied twice.
    samples.erase(std::ranges::unique(samples, {}, &StackSample::time).begin(), samples.end());
    return samples;
  }

 private:
  void list(const std::filesystem::path& folder) {
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
      const std::string name = entry.path().filename();
      if (!name.ends_with(kStacksSuffix) || name.starts_with('.') || !entry.is_regular_file(absent)) continue;
      try {
        StacksHeader header = read_stacks_header(entry);
        files_[{header.host, header.pid}].emplace(entry, header);
      } catch (const Error& error) {
        note(error);
      }
    }
  }

  void note(const Error& error) {
    if (!std::exchange(noted_, true)) assessment_.note({NoteCode::stacks_unreadable, error.what()});
  }

  const Trace& trace_;
  Assessment& assessment_;
  std::set<std::string> listed_;
  std::map<std::pair<std::string, int>, std::map<std::filesystem::path, StacksHeader>> files_;
  bool noted_ = false;
};

/// Those that call NCCL, and last the main thread, unless that serves other ranks too.
std::vector<std::uint32_t> threads_that_matter(const Trace& trace, const Rank& rank) {
  const auto main_thread = static_cast<std::uint32_t>(rank.pid);
  bool has_main = std::ranges::none_of(trace.ranks, [&rank](const Rank& other) {
    return &other != &rank && other.pid == rank.pid && other.host == rank.host;
  });
  std::vector<std::uint32_t> threads;
  for (const Thread& thread : rank.threads) {
    if (thread.role != "caller") continue;
    has_main |= thread.id == main_thread;
    if (thread.id != main_thread) threads.push_back(thread.id);
  }
  if (has_main) threads.push_back(main_thread);
  return threads;
}

/// An idle thread may once have made a call too, so the one that last called where the others wait comes
/// alone, or with the main thread, which a backward pass works for.
std::vector<std::uint32_t> threads_of_hang(const Trace& trace, const Rank& rank, const Hang& hang) {
  std::vector<std::uint32_t> threads = threads_that_matter(trace, rank);
  for (const Communicator& comm : trace.communicators) {
    const auto member = std::ranges::find(comm.members, rank.rank, &Member::rank);
    if (comm.id != hang.waiter.call.comm || member == comm.members.end() || member->last_caller == 0)
      continue;
    const bool has_main = std::ranges::count(threads, rank.pid) > 0;
    threads = {member->last_caller};
    if (has_main) threads.push_back(rank.pid);
  }
  return threads;
}

std::optional<StackEvidence> stack_of_hang(const Trace& trace, const Rank& rank, const Hang& hang,
                                           StackFiles& files) {
  if (!hang.awaited || !hang.waiter.length) return std::nullopt;
  const AwaitedRank& awaited = *hang.awaited;
  if (awaited.fate != Fate::alive && awaited.fate != Fate::killed) return std::nullopt;
  const Nanos since = std::max(hang.waiter.since, awaited.called_at.value_or(Nanos{}));
  const Nanos until = hang.waiter.since + *hang.waiter.length;
  const std::vector<StackSample> samples = files.samples_of(rank, {{since, until}});
  // A rank that died early in the hang was not stuck in its last line.
  if (samples.empty() || (awaited.fate == Fate::killed && 2 * (samples.back().time - since) < until - since))
    return std::nullopt;
  return where_stuck(samples, threads_of_hang(trace, rank, hang));
}

void add_profile(std::span<const StackSample> samples, std::span<const std::uint32_t> threads,
                 RankProfile& profile) {
  for (const StackSample& sample : samples) {
    std::vector<CallPath> paths;
    // While a thread in the background has the interpreter, the lines of the others are not what holds the
    // rank up.
    const auto holder = std::ranges::find(sample.stacks, true, &ThreadStack::has_interpreter);
    const bool is_held_up = holder != sample.stacks.end() && std::ranges::count(threads, holder->thread) == 0;
    for (const std::uint32_t thread : is_held_up ? std::span(&holder->thread, 1) : threads) {
      if (CallPath path = path_of(sample, thread); !path.empty()) paths.push_back(std::move(path));
    }
    if (!paths.empty()) profile.push_back(std::move(paths));
  }
}

/// The stretches of work that made a rank late, each up to its next launch.
struct LateTurns {
  Turns turns;
  Nanos length{};
  Nanos lateness{};
};

LateTurns late_turns(const JobModel& model, const ExcessWork& excess, std::uint32_t rank,
                     const Finding& finding) {
  const Nanos since = finding.since.value_or(Nanos{});
  LateTurns late;
  if (const auto& details = std::get<LateRank>(finding.detail); details.sign != LateSign::calls) {
    late.turns.emplace(since, model.loop->bounds.back());
    return {late.turns, model.loop->bounds.back() - since,
            details.typical_lag * static_cast<std::int64_t>(details.late)};
  }
  for (const Charge& charge : excess.charges[rank]) {
    // The CPU runs ahead of the GPU, so the turn begins with the launch before.
    const Nanos from = model.graph[{rank, charge.launch - model.graph[{rank, charge.launch}].after}].start;
    const Nanos to = model.graph[{rank, charge.launch}].start;
    if (charge.time < since || !late.turns.emplace(from, to).second) continue;
    late.length += to - from;
    late.lateness += charge.amount;
  }
  return late;
}

std::optional<StackEvidence> stack_of_late_rank(const JobModel& model, const ExcessWork& excess,
                                                const Rank& rank, const Assessment& assessment,
                                                const Finding& finding, StackFiles& files) {
  const Trace& trace = model.trace;
  const auto culprit = static_cast<std::uint32_t>(trace.index_of(rank.rank));
  const LateTurns late = late_turns(model, excess, culprit, finding);
  std::vector<std::size_t> others = model.layout.ranks_of(model.layout.stage[culprit]);
  if (others.size() == 1) others = model.layout.ranks_of(model.layout.stage[culprit] == 0 ? 1 : 0);
  // The profiles point into these.
  std::deque<std::vector<StackSample>> samples;
  RankProfile own;
  add_profile(samples.emplace_back(files.samples_of(rank, late.turns)), threads_that_matter(trace, rank),
              own);
  if (own.empty()) return std::nullopt;

  RankProfile peers;
  for (const std::size_t index : others) {
    const Rank& peer = trace.ranks[index];
    if (samples.size() > kMostSampledPeers) break;
    if (std::ranges::count(assessment.findings, std::optional(peer.rank), &Finding::rank) > 0) continue;
    std::vector<StackSample> theirs = files.samples_of(peer, late.turns);
    if (!theirs.empty())
      add_profile(samples.emplace_back(std::move(theirs)), threads_that_matter(trace, peer), peers);
  }
  return where_late(own, peers, share(late.lateness, late.length));
}

}  // namespace

void add_stacks(const JobModel& model, const ExcessWork& excess, Assessment& assessment) {
  const Trace& trace = model.trace;
  StackFiles files(trace, assessment);
  for (Finding& finding : assessment.findings) {
    const Rank* rank = trace.rank(finding.rank().value_or(-1));
    if (rank == nullptr || rank->folder.empty()) continue;
    if (const auto* hang = std::get_if<Hang>(&finding.detail))
      finding.stack = stack_of_hang(trace, *rank, *hang, files);
    // Behind slow kernels, the CPU only waits for its GPU.
    if (const auto* late = std::get_if<LateRank>(&finding.detail); late != nullptr && !late->slow_kernels)
      finding.stack = stack_of_late_rank(model, excess, *rank, assessment, finding, files);
  }
}

}  // namespace collsight
