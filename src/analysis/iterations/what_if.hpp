// The changes under which a job is replayed.
#pragma once

#include "analysis/iterations/breakdown.hpp"
#include "analysis/iterations/replay.hpp"

namespace collsight {

enum class Levelling : std::uint8_t {
  none,
  shared,    ///< Peers share their work evenly.
  unpaused,  ///< No rank works longer than the median of its peers.
};

/// Shortens a stage's stretches of work of at least `longest`.
struct StageCut {
  int stage = 0;
  Nanos longest{};
  Nanos by{};
};

struct WhatIf {
  std::vector<bool> as_peers;  ///< Beside the trace's ranks: those that become as quick as their peers.
  Levelling levelling = Levelling::none;
  Nanos least_spread{};              ///< Work that differs by less is not levelled.
  std::vector<double> stage_scales;  ///< What each stage's work is multiplied by. Empty to leave it.
  std::optional<StageCut> cut;
};

Replayed replay(const JobModel& model, const WhatIf& change, std::optional<std::size_t> waits_from = {});

/// Each stage's work in an iteration: the mean over its ranks, or the median, which a late rank does not
/// move.
std::vector<Nanos> stage_works(const Layout& layout, std::span<const RankLoad> loads, bool by_median);

/// The scales that give every stage the mean.
std::vector<double> evening(std::span<const Nanos> stage_works);

/// Replays the job with even work on all ranks, and moves what they would still wait into the bubble of
/// `parts`.
std::vector<Nanos> balance(const JobModel& model, IterationRange range, std::span<const RankLoad> loads,
                           Breakdown& parts);

/// How much sooner the range's iterations end in `after` than in `before`.
Nanos saved_in(IterationRange range, std::span<const Nanos> before, std::span<const Nanos> after);

}  // namespace collsight
