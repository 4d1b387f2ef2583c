#include "output/report/worst.hpp"

#include <algorithm>

#include "output/report/round_times.hpp"
#include "stats/summary.hpp"
#include "trace/rounds.hpp"

namespace collsight::page {
namespace {

/// As many as a person will look through.
constexpr std::size_t kMostSuspects = 12;

void add_slow_suspects(const Communicator& comm, std::vector<Suspect>& suspects) {
  for (const auto& [shape, rounds] : round_times(comm)) {
    std::vector<Nanos> shortest;
    for (const RoundTime& round : rounds) shortest.push_back(round.shortest);
    const Nanos usual = lower_median(std::move(shortest));
    for (const RoundTime& round : rounds) {
      const Trouble trouble = &round == rounds.data() ? Trouble::set_up : Trouble::slow;
      if (round.mean >= usual)
        suspects.push_back({&comm, round.position, trouble, usual, round.mean - usual});
    }
  }
}

bool ranks_disagree(Round round) {
  std::optional<Shape> first;
  for (const Op* op : round) {
    // An all-to-all of sends and receives may rightly have another size on each rank.
    if (op == nullptr || op->of_messages) continue;
    if (first && *first != shape_of(*op)) return true;
    first = shape_of(*op);
  }
  return false;
}

/// The first mismatch, or else the first collective after the last that every rank finished.
std::optional<Suspect> stopping_point(const Communicator& comm, bool timed) {
  std::optional<Suspect> found;
  for_each_round(comm, [&](Round round) {
    if (found && found->trouble == Trouble::mismatch) return;
    const Op& any = **std::ranges::find_if(round, [](const Op* op) { return op != nullptr; });
    const auto finished = [timed](const Op* op) { return op != nullptr && (!timed || known(op->end)); };
    if (ranks_disagree(round)) {
      found = Suspect{&comm, position(any), Trouble::mismatch};
    } else if (std::ranges::all_of(round, finished)) {
      found.reset();
    } else if (!found) {
      found = Suspect{&comm, position(any), Trouble::unfinished};
    }
  });
  return found;
}

bool found_stopped(const Diagnosis* diagnosis, const Communicator& comm) {
  return diagnosis != nullptr && std::ranges::any_of(diagnosis->findings, [&comm](const Finding& finding) {
           const bool stops = finding.cause == Cause::hang || finding.cause == Cause::dead_rank ||
                              finding.cause == Cause::mismatch;
           return stops && finding.comm.value_or(comm.id) == comm.id;
         });
}

}  // namespace

std::vector<Suspect> worst_collectives(const Trace& trace, const Diagnosis* diagnosis) {
  std::vector<Suspect> suspects;
  for (const Communicator& comm : trace.communicators) {
    if (found_stopped(diagnosis, comm)) {
      if (const auto stop = stopping_point(comm, trace.level != Level::ops)) suspects.push_back(*stop);
    }
    add_slow_suspects(comm, suspects);
    std::ranges::stable_sort(suspects, {},
                             [](const Suspect& each) { return std::pair(each.trouble, -each.excess); });
    suspects.resize(std::min(suspects.size(), kMostSuspects));
  }
  return suspects;
}

}  // namespace collsight::page
