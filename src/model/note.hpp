// What could not be read or judged in a run, and other remarks that accuse nobody. output/text has the words.
#pragma once

#include "model/details/expected.hpp"
#include "model/details/gates.hpp"
#include "model/details/setup.hpp"
#include "model/details/slow.hpp"
#include "model/details/stopped.hpp"

namespace collsight {

/// The comments name the members of `Note` that each uses.
enum class NoteCode : std::uint8_t {
  // Reading a recording.
  segment_refused,     ///< `subject` is the error.
  damaged_blocks,      ///< `count` in the file `subject`.
  segment_cut_short,   ///< `subject`
  segment_missing,     ///< Before `subject`.
  stray_ops,           ///< `count` in the process `subject`.
  rank_taken,          ///< The process `subject` has another's.
  probe_warning,       ///< `subject` on `ranks`.
  wrong_kernel_times,  ///< On `ranks`.
  more_warnings,       ///< `count`
  several_runs,        ///< In the folder `subject`; of the job in `names`, if one was asked for.
  missing_ranks,       ///< `ranks`
  dropped_events,      ///< `count`
  lost_beginning,
  sampled,  ///< One in `count`.

  // Long runs.
  span_unjudged,  ///< `time` of `whole`.
  only_summaries,
  long_pauses,  ///< `count`, which took `whole`; the longest began at `time`.

  // Joining a run's files.
  part_of_check,     ///< The run folder `subject`.
  files_joined,      ///< The formats `names`.
  files_left_out,    ///< The formats or files `names`.
  files_unreadable,  ///< `subject` is the error, as for the next three.
  facts_unreadable,
  recording_unreadable,
  pairs_unreadable,
  stacks_unreadable,  ///< `subject` is the error.
  check_undecided,    ///< Another than the run, in the folder `subject`.
  sweep_broke_off,
  no_recording,  ///< From the backend `subject`.
  stored,        ///< `subject` is a note from a verdict.json.

  // Lateness and links.
  no_kernel_events,
  no_communicator,
  level_ops,
  one_rank,  ///< Of `count` in the job.
  few_collectives,
  few_timed,  ///< `count` of `total`.
  unseen_graphs,
  unseen_time,      ///< `time` of `whole`.
  scattered_waits,  ///< `time` of `whole`.
  unplaced_clocks,  ///< The hosts `names`.
  no_loop,
  uneven,          ///< By `time` of an iteration of `whole`.
  light_rank,      ///< `ranks`, by the same.
  unproven_turns,  ///< The same.
  many_pauses,     ///< `count`, which added `time` to a run of `whole`.
  shared_gpu,      ///< By `count` processes, so `time` was ignored.
  links_unjudged,
  table_unfit,
  slowdown,  ///< From `time` on, in a run of `whole`.
  unpaired_messages,

  // Hangs.
  untimed_silence,  ///< For `time`, since `call`.
  unseen_ending,    ///< Of `ranks`.
  standstill,       ///< `ranks` in `call` for `time`; a hang takes `whole`.
  checkpoint,       ///< `ranks` wrote `count` bytes while others waited for `time`.
  idle,             ///< All ranks, for `time`, where an iteration takes `whole`; as for the next.
  ended_idle,
  ending_not_copied,
  died_first,       ///< `ranks`, `time` before the last of their host.
  missing_dumps,    ///< `ranks`
  dumps_behind,     ///< `ranks` have not got to `count` in the group `subject`.
  dumps_in_motion,  ///< `ranks` have not got to `call`.
  dumps_have_no_lengths,
  empty_dumps,

  // NCCL's log.
  nccl_warning,        ///< `warning`
  more_nccl_warnings,  ///< `count`
  idle_sockets,
  no_gpudirect,       ///< Where that is no fault.
  unfinished_set_up,  ///< On the hosts `names`.

  // A job's log.
  log_has_no_ending,
  errors_got_over,  ///< `count`, and the last of them in `warning`.
  unrelated_fault,  ///< `warning`, on the host `subject`.
  stale_dumps,
  several_failures,    ///< `count`
  log_events_dropped,  ///< `count`
  ras_in_motion,
  ras_even,

  // Benchmarks. The first four are things that were not judged.
  results_unchecked,
  dips_unjudged,
  spread_unjudged,
  speed_unjudged,       ///< For the reason in `expected`.
  speed_in_doubt,       ///< `expected`
  hosts_without_peers,  ///< `names`
  slightly_slow_runs,   ///< `count`; the one at `subject` has `share` of the usual speed.
  no_threshold,
  bandwidth_met,
  baseline_met,       ///< At `count` sizes, within `share`; the settings `names` differ.
  baseline_unsure,    ///< The same, but for the noise in `doubt`.
  sweep_interrupted,  ///< After `count` of `total` series, as for the next two.
  sweep_out_of_time,
  sweep_ended,
  all_to_all_untimed,
  times_of_threads,
  times_of_direct_path,
  times_of_time_slices,
  times_of_mpi,

  // A fault, or something harmless that looks the same.
  busy_first_rank,  ///< `ranks`, while others waited for `time`; a hang takes `whole`.
  lone_pauses,      ///< `count` of `ranks`, which added `time` to a run of `whole`.
  unbridged_pair,   ///< `ranks`, on the host `subject`.
  dumps_apart,      ///< `ranks` went on after their dumps.
};

struct Note {
  NoteCode code{};
  std::string subject;
  std::vector<std::string> names;
  std::vector<int> ranks;
  std::uint64_t count = 0;
  std::uint64_t total = 0;
  double share = 0;
  Nanos time{};
  Nanos whole{};
  CallPlace call;
  Slowdown slowdown;
  LoggedWarning warning;
  std::optional<ExpectedSpeed> expected;
  GateDoubt doubt;
};

}  // namespace collsight
