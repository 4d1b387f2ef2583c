// The notes of a diagnosis: what a trace could not show.
#include <algorithm>
#include <array>

#include "analysis/diagnose/parts.hpp"
#include "analysis/diagnose/slow/uneven_findings.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// With fewer steady collectives or messages, even a rank that is late for all of them could be chance.
constexpr std::size_t kFewestToClear = 5;

/// Time in which ranks may have waited unseen leaves the verdict open from this share of the run on.
constexpr double kLeastUnseenShare = 0.1;
/// And so does waiting that nobody is to blame for, from this share on.
constexpr double kLeastScatteredShare = 0.4;

/// And pauses or turns that have no proven cause.
constexpr double kLeastOpenShare = 0.25;

/// Profiler interfaces 1 and 2 have no kernel events.
bool reports_no_kernels(const Rank& rank) {
  const auto version = rank.settings.find("nccl_version");
  return version != rank.settings.end() &&
         std::ranges::any_of(std::array{"2.23.", "2.24.", "2.25."},
                             [&version](const char* old) { return version->second.starts_with(old); });
}

/// Why there is too little to judge lateness at all. Empty if there is enough.
std::optional<Note> why_too_little(const JobModel& model, const ExcessWork& excess, bool imported) {
  const Trace& trace = model.trace;
  const Matches& matches = model.matches;
  // A pipeline's ranks are held against each other's stages.
  const bool has_stages = model.layout.stages > 1 && model.is_whole;
  const std::size_t meetings = excess.comparisons + (has_stages ? matches.messages().size() : 0);
  if (!imported && std::ranges::any_of(trace.ranks, reports_no_kernels))
    return Note{NoteCode::no_kernel_events};
  if (!imported && trace.communicators.empty()) return Note{NoteCode::no_communicator};
  if (trace.level == Level::ops && matches.steady().empty()) return Note{NoteCode::level_ops};
  if (trace.ranks.size() < 2 && (imported || meetings < kFewestToClear))
    return Note{.code = NoteCode::one_rank, .count = static_cast<std::uint64_t>(trace.world)};
  if (meetings < kFewestToClear) return Note{NoteCode::few_collectives};
  const auto timed = static_cast<std::size_t>(std::ranges::count_if(matches.all(), &Match::timed));
  std::size_t stood_for = 0;
  for (const Match& match : matches.all())
    stood_for += match.timed ? static_cast<std::size_t>(match.stands_for) : 0;
  if (2 * stood_for >= matches.all().size()) return std::nullopt;
  return Note{.code = NoteCode::few_timed, .count = timed, .total = matches.all().size()};
}

std::vector<std::string> unplaced_hosts(const Trace& trace, const ExcessWork& excess) {
  std::vector<std::string> hosts;
  for (const HostClock& clock : trace.clocks) {
    if (!clock.error || (excess.within_hosts_only && clock.loose())) hosts.push_back(clock.host);
  }
  return hosts;
}

std::optional<Note> unexplained_unevenness(const Trace& trace, const Iterations& iterations) {
  if (!iterations.breakdown) return std::nullopt;
  const Nanos whole = iterations.breakdown->total;
  // Time slices alone make a job seem uneven.
  const double least = processes_on_a_gpu(trace) > 1 ? kLeastScatteredShare : kLeastUnevenShare;
  if (share(iterations.uneven, whole) >= least)
    return Note{.code = NoteCode::uneven, .time = iterations.uneven, .whole = whole};
  if (share(iterations.lighter_by, whole) < least) return std::nullopt;
  return Note{.code = NoteCode::light_rank,
              .ranks = {trace.ranks[iterations.lightest].rank},
              .time = iterations.lighter_by,
              .whole = whole};
}

/// A replay finds nothing to save where the other ranks' waits may hide as much work as the busiest has.
std::optional<Note> unproven_turns(const JobModel& model, Nanos least_lag) {
  if (!model.loop || !model.is_whole || !model.understates()) return std::nullopt;
  // Time slices alone make one rank the busiest by up to this many.
  constexpr int kLeastSlices = 3;
  const IterationRange steady{model.loop->first_steady, model.loop->count(), model.paces.pauses};
  const Nanos beyond = lower_median(transformed(imbalances_of(model, steady), &Imbalance::time));
  const std::span<const Nanos> times = model.loop->steady_times();
  const Nanos usual = lower_median(std::vector(times.begin(), times.end()));
  if (share(beyond, usual) < kLeastOpenShare || beyond < kLeastSlices * least_lag) return std::nullopt;
  return Note{.code = NoteCode::unproven_turns, .time = beyond, .whole = usual};
}

/// All ranks pause together for a checkpoint, and also when their input runs dry.
std::optional<Note> unexplained_pauses(const JobModel& model) {
  // A server pauses whenever it has no requests.
  const bool trains = std::ranges::any_of(
      model.layout.roles, [](Role role) { return role == Role::data || role == Role::pipeline; });
  if (!model.loop || !model.loop->by_ends || !trains) return std::nullopt;
  const LongIterations paused = find_long_iterations(*model.loop, model.paces);
  const double least = paused.count < kFewestLongDelays ? 2 * kLeastOpenShare : kLeastOpenShare;
  if (paused.count < 2 || share(paused.extra, model.loop->steady_length()) < least) return std::nullopt;
  return Note{.code = NoteCode::many_pauses,
              .count = paused.count,
              .time = paused.extra,
              .whole = model.loop->steady_length()};
}

/// A rank with no peers may pause for what only its stage does, so a few pauses do not accuse it.
std::optional<Note> lone_pauses(const JobModel& model) {
  if (!model.loop || !model.is_whole || model.layout.stages == 1) return std::nullopt;
  const Loop& loop = *model.loop;
  const Nanos usual = lower_median(loop.times);
  std::map<std::size_t, Note> by_rank;
  for (const Imbalance& each : imbalances_of(model, {loop.first_steady, loop.count()})) {
    const Nanos pause = std::min(each.time, loop.times[each.iteration] - usual);
    if (pause < kStall || model.layout.ranks_of(model.layout.stage[each.rank]).size() > 1 ||
        checkpoint_in(model, each) > 0)
      continue;
    ++by_rank[each.rank].count;
    by_rank[each.rank].time += pause;
  }
  const auto worst = std::ranges::max_element(by_rank, {}, [](const auto& each) { return each.second.time; });
  if (worst == by_rank.end() || share(worst->second.time, loop.steady_length()) < kLeastStallShare)
    return std::nullopt;
  return Note{.code = NoteCode::lone_pauses,
              .ranks = {model.trace.ranks[worst->first].rank},
              .count = worst->second.count,
              .time = worst->second.time,
              .whole = loop.steady_length()};
}

std::optional<Note> open_question(const JobModel& model, const Iterations& iterations, Nanos least_lag) {
  if (std::optional<Note> note = lone_pauses(model)) return note;
  if (std::optional<Note> note = unexplained_unevenness(model.trace, iterations)) return note;
  if (std::optional<Note> note = unexplained_pauses(model)) return note;
  return unproven_turns(model, least_lag);
}

}  // namespace

bool note_limits(const JobModel& model, const ExcessWork& excess, Diagnosis& diagnosis) {
  const Trace& trace = model.trace;
  if (const std::optional<Note> cause = why_too_little(model, excess, diagnosis.imported)) {
    diagnosis.note(*cause);
    return false;
  }
  const bool unseen_graphs = std::ranges::any_of(trace.ranks, &Rank::unseen_graphs);
  if (unseen_graphs) diagnosis.note({NoteCode::unseen_graphs});
  const Nanos run_time = model.matches.steady_time();
  const bool on_mpi = trace.ranks.front().library == "mpi";
  const bool unseen = share(excess.unseen, model.unseen.run_time()) >= kLeastUnseenShare;
  if (unseen)
    diagnosis.note({.code = NoteCode::unseen_time, .time = excess.unseen, .whole = model.unseen.run_time()});
  // Ranks that share CPUs, as MPI's may, wait for each other's turn.
  const bool scattered = diagnosis.findings.empty() && !unseen && !on_mpi && !excess.within_hosts_only &&
                         share(excess.scattered, run_time) >= kLeastScatteredShare;
  if (scattered)
    diagnosis.note({.code = NoteCode::scattered_waits, .time = excess.scattered, .whole = run_time});
  const bool may_be_uneven = diagnosis.findings.empty() && !scattered && !on_mpi && diagnosis.iterations;
  const std::optional<Note> uneven =
      may_be_uneven ? open_question(model, *diagnosis.iterations, excess.least_lag) : std::nullopt;
  if (uneven) diagnosis.note(*uneven);
  const std::vector<std::string> unplaced = unplaced_hosts(trace, excess);
  if (!unplaced.empty()) diagnosis.note({.code = NoteCode::unplaced_clocks, .names = unplaced});
  if (const int sharing = processes_on_a_gpu(trace); sharing > 1)
    diagnosis.note({.code = NoteCode::shared_gpu,
                    .count = static_cast<std::uint64_t>(sharing),
                    .time = excess.least_lag});
  const bool crosses_nodes =
      std::ranges::any_of(trace.communicators, [](const Communicator& comm) { return comm.nodes != 1; });
  if (diagnosis.imported || (diagnosis.links.empty() && crosses_nodes && !on_mpi))
    diagnosis.note({NoteCode::links_unjudged});
  return unplaced.empty() && !scattered && !uneven && !unseen && !unseen_graphs;
}

void note_gaps(const Trace& trace, Diagnosis& diagnosis) {
  constexpr std::size_t kMostWarnings = 8;
  for (const Note& warning : std::span(trace.warnings).first(std::min(kMostWarnings, trace.warnings.size())))
    diagnosis.note(warning);
  if (trace.warnings.size() > kMostWarnings)
    diagnosis.note({.code = NoteCode::more_warnings, .count = trace.warnings.size() - kMostWarnings});
  if (!diagnosis.missing_ranks.empty())
    diagnosis.note({.code = NoteCode::missing_ranks, .ranks = diagnosis.missing_ranks});
  if (trace.dropped > 0) diagnosis.note({.code = NoteCode::dropped_events, .count = trace.dropped});
  if (std::ranges::any_of(trace.ranks, &Rank::lost_beginning)) diagnosis.note({NoteCode::lost_beginning});
  if (const int sample = trace.ranks.empty() ? 1 : trace.ranks.front().sample; sample > 1)
    diagnosis.note({.code = NoteCode::sampled, .count = static_cast<std::uint64_t>(sample)});
}

}  // namespace collsight
