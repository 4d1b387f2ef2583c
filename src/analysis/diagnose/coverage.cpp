#include "analysis/diagnose/coverage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/diagnose/phrases.hpp"
#include "analysis/diagnose/slow/slowdown.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

/// With fewer steady collectives or messages, even a rank that is late for all of them could be chance.
constexpr std::size_t kFewestToClear = 5;

/// Lateness within the clocks' error leaves the verdict open from this share of the run on.
constexpr double kLeastBlurredShare = 0.1;
/// And so does waiting that nobody is to blame for, from this share on.
constexpr double kLeastScatteredShare = 0.4;

/// Profiler interfaces 1 and 2 have no kernel events.
bool reports_no_kernels(const Rank& rank) {
  const auto version = rank.settings.find("nccl_version");
  return version != rank.settings.end() &&
         std::ranges::any_of(std::array{"2.23.", "2.24.", "2.25."},
                             [&version](const char* old) { return version->second.starts_with(old); });
}

/// Why there is too little to judge lateness at all. Empty if there is enough.
std::string why_too_little(const Trace& trace, const Matches& matches, const Blame& blame, bool imported) {
  std::size_t meetings = 0;
  for (const Group& group : blame.groups) meetings += group.times.size();
  if (!imported && std::ranges::any_of(trace.ranks, reports_no_kernels))
    return "NCCL before 2.26 does not say when its kernels run, so lateness cannot be judged.";
  if (!imported && trace.communicators.empty())
    return "No communicator was recorded: the job made none, or its NCCL is older than 2.23.";
  if (trace.level == Level::ops && matches.steady().empty()) {
    return "Level ops shows only mismatches and calls never made. Late ranks need level kernels; links and "
           "proxy threads need steps.";
  }
  if (imported && trace.ranks.size() < 2)
    return "No late rank can be told from one rank. Give the other ranks' files too.";
  if (meetings < kFewestToClear) {
    if (imported) return "Too few collectives were matched across ranks to judge lateness.";
    return trace.ranks.size() < 2
               ? fmt::format("There is only one rank{}, so nothing to compare.",
                             trace.world < 2 ? "" : " here")
               : "Too few collectives were timed after warm-up to judge lateness; record a longer run.";
  }
  const auto timed = static_cast<std::size_t>(std::count_if(matches.all().begin(), matches.all().end(),
                                                            [](const Match& each) { return each.timed; }));
  if (2 * timed * static_cast<std::size_t>(matches.sample()) >= matches.all().size()) return {};
  return fmt::format("Only {} of {} collectives were timed on every rank, and the others were not judged.",
                     timed, matches.all().size());
}

std::vector<std::string> unplaced_hosts(const Trace& trace, const Blame& blame) {
  std::vector<std::string> hosts;
  for (const HostClock& clock : trace.clocks) {
    if (!clock.error || (blame.within_hosts_only && clock.loose())) hosts.push_back(clock.host);
  }
  return hosts;
}

}  // namespace

bool note_limits(const Trace& trace, const Matches& matches, const Blame& blame, bool judged_links,
                 bool imported, Diagnosis& diagnosis) {
  std::vector<std::string>& notes = diagnosis.notes;
  if (std::string cause = why_too_little(trace, matches, blame, imported); !cause.empty()) {
    notes.push_back(std::move(cause));
    return false;
  }
  // Ranks that share CPUs, as MPI's may, wait for each other's turn.
  const bool scattered = diagnosis.findings.empty() && trace.ranks.front().library != "mpi" &&
                         !blame.within_hosts_only &&
                         share(blame.scattered, matches.steady_time()) >= kLeastScatteredShare;
  if (scattered) {
    notes.push_back(
        fmt::format("The first rank to arrive waits for the last for {}, but no one rank stands out: most "
                    "are late, or they take turns. Look for uneven work or input.",
                    show_cost(blame.scattered, matches.steady_time())));
  }
  const std::vector<std::string> unplaced = unplaced_hosts(trace, blame);
  if (!unplaced.empty()) {
    notes.push_back(fmt::format(
        "No collective ties the clock of {}{} to the others, so lateness across hosts was not judged.{}",
        unplaced.front(), unplaced.size() > 1 ? " and " + counted(unplaced.size() - 1, "other host") : "",
        imported ? "" : " Tree and NVLS all-reduces do so only at level steps or with --gpu-kernels."));
  }
  const bool blurred = unplaced.empty() && share(blame.unjudged, matches.steady_time()) >= kLeastBlurredShare;
  if (blurred) {
    notes.push_back(fmt::format(
        "Ranks seem to wait for others for {}, but the hosts' clocks are not aligned well enough "
        "to be sure.{}",
        show_cost(blame.unjudged, matches.steady_time()),
        imported ? "" : " Short ring collectives, level steps or --gpu-kernels align them better."));
  }
  if (const int sharing = processes_on_a_gpu(trace); sharing > 1) {
    notes.push_back(fmt::format("{} processes take turns on one GPU, so lateness under {} was ignored.",
                                sharing, show_time(blame.least_lag)));
  }
  const bool crosses_nodes = std::any_of(trace.communicators.begin(), trace.communicators.end(),
                                         [](const auto& comm) { return comm.nodes != 1; });
  if (imported) {
    notes.emplace_back("Links and proxy threads were not judged: that needs collsight record.");
  } else if (!judged_links && crosses_nodes && trace.ranks.front().library != "mpi") {
    notes.emplace_back("Links were not judged: that needs level steps.");
  }
  return unplaced.empty() && !blurred && !scattered;
}

bool note_slowdown(const Trace& trace, const Matches& matches, Diagnosis& diagnosis) {
  const auto slowed = find_unexplained_slowdown(matches);
  if (!slowed) return false;
  const auto& [since, slowdown] = *slowed;
  diagnosis.notes.push_back(fmt::format(
      "From about {} on, with all ranks present, a collective takes {} instead of {}, which cost {}.{}",
      show_time(since), show_time(slowdown.during), show_time(slowdown.before),
      show_cost(slowdown.lost, matches.steady_time()),
      trace.level < Level::steps ? " Level steps would show whether a link or a proxy thread is to blame."
                                 : ""));
  return true;
}

void note_gaps(const Trace& trace, bool imported, Diagnosis& diagnosis) {
  std::vector<std::string>& notes = diagnosis.notes;
  constexpr std::size_t kMostWarnings = 8;
  notes.insert(
      notes.end(), trace.warnings.begin(),
      trace.warnings.begin() + static_cast<std::ptrdiff_t>(std::min(kMostWarnings, trace.warnings.size())));
  if (trace.warnings.size() > kMostWarnings)
    notes.push_back(fmt::format("And {} more such warnings.", trace.warnings.size() - kMostWarnings));
  if (!diagnosis.missing_ranks.empty() && imported) {
    notes.push_back(
        fmt::format("No file from {}, so not judged. The times here include any waiting for them.",
                    show_ranks(diagnosis.missing_ranks)));
  } else if (!diagnosis.missing_ranks.empty()) {
    notes.push_back(fmt::format(
        "No recording from {}, so not judged. If hosts record to their own disks, copy the files together.",
        show_ranks(diagnosis.missing_ranks)));
  }
  if (trace.dropped > 0)
    notes.push_back(fmt::format("The recorders dropped {}; collectives with gaps were left out.",
                                counted(trace.dropped, "event")));
  if (std::any_of(trace.ranks.begin(), trace.ranks.end(),
                  [](const Rank& rank) { return rank.lost_beginning; })) {
    notes.emplace_back("Only the later part of the run was read.");
  }
  if (const int sample = trace.ranks.empty() ? 1 : trace.ranks.front().sample; sample > 1) {
    notes.push_back(
        fmt::format("Only one collective in {} was timed. The budget is for those alone; costs are scaled "
                    "up, and a rank that waited in another group may be taken for late.",
                    sample));
  }
}

}  // namespace collsight
