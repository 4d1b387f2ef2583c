// The live communicators of one recording, and the level at which their NCCL libraries report.
#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "probes/format/level.hpp"
#include "probes/nccl/communicator.hpp"
#include "probes/nccl/next_plugin.hpp"
#include "probes/nccl/sampler/sampler.hpp"
#include "probes/nccl/stamps/stampers.hpp"
#include "probes/nccl/subscription.hpp"

namespace collsight::nccl {

/// Shared by NCCL's threads and the background thread.
class CommunicatorSet {
 public:
  /// While not `recording`, it asks only for what the next plugin wants.
  /// Stamps need a kernel loaded before any collective runs, so a recording that begins at `ops` never has
  /// them.
  CommunicatorSet(bool recording, format::Level level, stamps::Stampers& stampers)
      : recording_(recording),
        requested_(level),
        stampers_(recording && level > format::Level::ops ? &stampers : nullptr) {}

  /// Gives the communicator its subscription and its `fact`, and introduces it to `next`, if any.
  void add(RecordedComm& comm, NextPlugin* next);
  /// Whether it was the last.
  bool remove(const RecordedComm& comm);
  [[nodiscard]] bool holds(const RecordedComm& comm);

  /// Brings NCCL's masks, and the `level` fact, up to date; with a `level`, to that one from now on.
  void subscribe(std::optional<format::Level> level = std::nullopt);

  /// For the sampler, each time it runs.
  std::vector<sampler::SampledMember> members();

 private:
  struct Entry {
    RecordedComm* comm;
    sampler::SampledMember member;
    int searches = 0;  ///< For its progress thread, since its first op.
  };

  void add_stamps(RecordedComm& comm, bool is_first);
  void report_stale_channels();
  [[nodiscard]] int slot_for(const RecordedComm& comm, int device) const;
  [[nodiscard]] bool seeks_progress_thread(const Subscription& subscription) const;

  std::mutex mutex_;
  bool recording_;
  format::Level requested_;
  stamps::Stampers* stampers_;
  std::vector<Entry> entries_;
  std::list<Subscription> subscriptions_;
  sampler::StandingFact level_fact_;
  sampler::StandingFact stale_fact_;
};

}  // namespace collsight::nccl
