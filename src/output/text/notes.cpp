#include "output/text/notes.hpp"

#include "base/archive.hpp"
#include "output/text/comparison.hpp"
#include "output/text/expected.hpp"
#include "output/text/history.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

bool is_unjudged_part(const Note& note) {
  return note.code >= NoteCode::results_unchecked && note.code <= NoteCode::speed_unjudged;
}

std::string several_runs_text(const std::string& folder, std::span<const std::string> job) {
  return fmt::format(
      "{} holds several runs{}, and this is the newest; collsight jobs lists them, and --run chooses one",
      folder, job.empty() ? "" : " of job " + job.front());
}

std::string pauses_text(std::uint64_t count, Nanos total, Nanos longest_at) {
  return count == 1 ? fmt::format("The job paused once, as for a checkpoint: for {}, from {} on.",
                                  show_time(total), show_time(longest_at))
                    : fmt::format(
                          "The job paused {} times, as for checkpoints, for {} in all. The longest pause "
                          "began at {}.",
                          count, show_time(total), show_time(longest_at));
}

}  // namespace

std::string note_text(const Note& note, const Diagnosis& diagnosis) {
  using enum NoteCode;
  const bool imported = diagnosis.imported;
  std::string subject = as_given(note.subject);
  const std::string ranks = show_ranks(note.ranks);
  const std::string cost = show_cost(note.time, note.whole);
  const auto sweep = [&note](const char* how) {
    return fmt::format("The sweep {} after {} of {} series, which are kept.", how, note.count, note.total);
  };
  switch (note.code) {
    case segment_refused:
    case stored:
      return subject;
    case damaged_blocks:
      return fmt::format("{}: skipped {}", subject, counted(note.count, "damaged block"));
    case segment_cut_short:
      return subject + ": cut short; read up to the cut";
    case segment_missing:
      return subject + ": the segment before it is missing";
    case stray_ops:
      return fmt::format("{}: left out {} of unknown communicators", subject, counted(note.count, "op"));
    case rank_taken:
      return subject + ": left out, as another process has its rank";
    case probe_warning:
      return fmt::format("On {}: {}.", ranks, subject);
    case wrong_kernel_times:
      return fmt::format("On {}: {}. Level launches does not depend on them.", ranks, subject);
    case more_warnings:
      return fmt::format("And {} more such warnings.", note.count);
    case several_runs:
      return several_runs_text(subject, note.names);
    case missing_ranks:
      return imported
                 ? fmt::format("No file from {}, so not judged. The times here include any waiting for them.",
                               ranks)
                 : fmt::format(
                       "No recording from {}, so not judged. If hosts record to their own disks, copy the "
                       "files together.",
                       ranks);
    case dropped_events:
      return fmt::format("The recorders dropped {}; collectives with gaps were left out.",
                         counted(note.count, "event"));
    case lost_beginning:
      return "Only the later part of the run was read.";
    case sampled:
      return fmt::format(
          "Only one collective in {} was timed. The budget is for those alone; costs are scaled up.",
          note.count);

    case span_unjudged:
      return fmt::format(
          "For {}, the calls are no longer kept, and no summary shows the job at its usual work.",
          show_cost(note.time, note.whole));
    case only_summaries:
      return "No calls of this span are kept, so a hang, or a fault that was there all along, would not "
             "show.";
    case long_pauses:
      return pauses_text(note.count, note.whole, note.time);

    case part_of_check:
      return fmt::format("This is only the recording of a check. Give {} for its whole verdict.", subject);
    case files_joined:
      return fmt::format("Read with the recording: {}.", joined(note.names, ", "));
    case files_left_out:
      return fmt::format(
          "Left out, as not known to be of the recorded job: {}. Give those files alone to judge them.",
          as_given(show_some({note.names.begin(), note.names.end()})));
    case files_unreadable:
      return fmt::format("The files beside the recording were left out: {}.", subject);
    case stacks_unreadable:
      return fmt::format("Some stacks were left out: {}.", subject);
    case facts_unreadable:
      return fmt::format("The check's stored verdict stands in for its facts: {}.", subject);
    case check_undecided:
      return fmt::format("The check in {} cannot rule a fault out; give it alone to see why.", subject);
    case sweep_broke_off:
      return "The sweep broke off, so these are not all the series that it was to measure.";
    case recording_unreadable:
      return fmt::format("The recording could not be read: {}.", subject);
    case pairs_unreadable:
      return fmt::format("The pairwise pass was not judged: {}.", subject);
    case no_recording:
      return fmt::format(
          "The ranks were not compared, for want of a recording: {}see the logs in the run folder.",
          subject == "nccl" ? "the probe must be installed, and needs NCCL 2.23 or newer; " : "");

    case no_kernel_events:
      return "NCCL before 2.26 does not say when its kernels run, so lateness cannot be judged.";
    case no_communicator:
      return "No communicator was recorded: the job made none, or its NCCL is older than 2.23.";
    case level_ops:
      return "Level ops shows only mismatches and calls never made. Late ranks need level launches; links "
             "and "
             "proxy threads need steps.";
    case one_rank:
      return imported ? "No late rank can be told from one rank. Give the other ranks' files too."
                      : fmt::format("There is only one rank{}, so nothing to compare.",
                                    note.count < 2 ? "" : " here");
    case few_collectives:
      return imported
                 ? "Too few collectives were matched across ranks to judge lateness."
                 : "Too few collectives were timed after warm-up to judge lateness; record a longer run.";
    case few_timed:
      return fmt::format(
          "Only {} of {} collectives were timed on every rank, and the others were not judged.", note.count,
          note.total);
    case unseen_graphs:
      return "Some calls in CUDA graphs got no stamps, so a late rank or a hang in their replays cannot be "
             "seen.";
    case unseen_time:
      return fmt::format(
          "Ranks may have waited for up to {}, in calls that were not timed on every rank. That time accuses "
          "nobody, and may hide a late rank.",
          show_cost(note.time, note.whole));
    case scattered_waits:
      return fmt::format(
          "The first rank to arrive waits for the last for {}, but no one rank stands out: most are late, or "
          "they take turns. Look for uneven work or input.",
          cost);
    case unplaced_clocks:
      return fmt::format(
          "No collective ties the clock of {}{} to the others, so lateness across hosts was not judged.{}",
          note.names.front(),
          note.names.size() > 1 ? " and " + counted(note.names.size() - 1, "other host") : "",
          imported ? "" : " Tree and NVLS all-reduces do so only at level steps or with --gpu-kernels.");
    case uneven:
      return fmt::format(
          "With even work, an iteration would take {} less than its {}, but no one cause stands out. More "
          "iterations may show one.",
          show_time(note.time), show_time(note.whole));
    case light_rank:
      return fmt::format(
          "{} works {} less than most of its peers in an iteration of {}. Either it has less to do, or they "
          "are slow.",
          capitalised(ranks), show_time(note.time), show_time(note.whole));
    case unproven_turns:
      return fmt::format(
          "Ranks take turns working {} longer than the others in an iteration of {}, but the others' waits "
          "may hide as much work. Look for uneven batches.",
          show_time(note.time), show_time(note.whole));
    case many_pauses:
      return fmt::format(
          "{} iterations were long, by {} in a run of {}, and no rank stands out. Unless those are "
          "checkpoints or evaluations, look for a data loader that runs dry.",
          note.count, show_time(note.time), show_time(note.whole));
    case no_loop:
      return "No loop was found in its calls, so iterations, uneven work and pipeline stages were not "
             "judged.";
    case shared_gpu:
      return fmt::format("{} processes take turns on one GPU, so lateness under {} was ignored.", note.count,
                         show_time(note.time));
    case links_unjudged:
      if (!imported && diagnosis.level == Level::steps)
        return "Links were not judged: NCCL reported no network steps, as it does not for CollNet and NVLS.";
      return imported ? "Links and proxy threads were not judged: that needs collsight record."
                      : "Links were not judged: that needs level steps.";
    case table_unfit:
      return "Algorithms were not judged: the table has no row with an algorithm for this job's collectives, "
             "sizes and numbers of ranks.";
    case slowdown:
      return fmt::format(
          "From about {} on, with all ranks present, a collective takes {} instead of {}, which cost {}.{}",
          show_time(note.time), show_time(note.slowdown.during), show_time(note.slowdown.before),
          show_cost(note.slowdown.lost, note.whole),
          diagnosis.level < Level::steps
              ? " Level steps would show whether a link or a proxy thread is to blame."
              : "");
    case unpaired_messages:
      return "Some sends and receives could not be paired across ranks, and were not judged.";

    case untimed_silence:
      return fmt::format(
          "No rank has called anything for {}, since {}. That was not timed, so the job may hang in it.",
          show_time(note.time), show_call(note.call));
    case unseen_ending:
      return fmt::format("The last events of {} were lost, so a hang cannot be ruled out.", ranks);
    case standstill:
      return fmt::format("{} has stood in {} for {}; a hang is called after {}.", capitalised(ranks),
                         show_place(note.call), show_time(note.time), show_time(note.whole));
    case checkpoint:
      return fmt::format("The others have waited {} for {}, which wrote {} meanwhile, as for a checkpoint.",
                         show_time(note.time), ranks, show_bytes(note.count));
    case idle:
      return fmt::format(
          "No rank has called anything for {}, where an iteration takes {}. The job pauses, has nothing "
          "to do, or is stuck on all ranks.",
          show_time(note.time), show_time(note.whole));
    case ended_idle:
      return fmt::format(
          "All ranks stood still for {}, where an iteration takes {}, and then ended without closing. "
          "If the job was killed, it was in a pause or stuck.",
          show_time(note.time), show_time(note.whole));
    case ending_not_copied:
      return "The job ended without closing, and its last second is still in its hosts' staging folders, so "
             "a crash would not show. `collsight record -o DIR -- true` on those hosts delivers it.";
    case died_first:
      return fmt::format(
          "The job was killed in mid-run, and {} fell silent {} before the last of its host, as after a "
          "crash. Look in its log.",
          ranks, show_time(note.time));
    case missing_dumps:
      return fmt::format("No dump from {}.", ranks);
    case dumps_behind:
      return fmt::format(
          "In {}, others have got to #{}, but not {}. No dump shows a wait for that, so they may only have "
          "been taken at different moments.",
          subject, note.count, ranks);
    case dumps_in_motion:
      return fmt::format(
          "Ranks wait in {}{}, but nothing has timed out and the job had only just got there. These look "
          "like "
          "dumps of a running job: take them again to see whether it moves.",
          show_call(note.call), note.ranks.empty() ? "" : " for " + ranks);
    case dumps_have_no_lengths:
      return "A dump does not say how long its calls had stood. If these were taken of a running job, take "
             "them again to see whether it moves.";
    case empty_dumps:
      return "The dumps have no entries. They hold only unfinished calls, or TORCH_FR_BUFFER_SIZE was 0.";

    case nccl_warning:
      return "NCCL warned. " + show_warning(note.warning);
    case more_nccl_warnings:
      return fmt::format("And {} of warning.", counted(note.count, "more kind"));
    case idle_sockets:
      return "NCCL's network is TCP sockets. The log shows no traffic on it, but a job on several hosts "
             "would use it.";
    case no_gpudirect:
      return "RDMA is used without GPUDirect, so data passes through the hosts' memory.";
    case unfinished_set_up:
      return fmt::format(
          "On {}, the set-up of a communicator began and did not end: the log is cut short, or the job "
          "failed or hung there.",
          show_some({note.names.begin(), note.names.end()}));

    case log_has_no_ending:
      return "The log shows neither a failure nor a good ending: the job may be running, stuck or killed, or "
             "its "
             "errors may be in another file. If it is stuck, give the output of ncclras, or use collsight "
             "record.";
    case errors_got_over:
      return fmt::format("The job printed {} and went on, as at {}: {}", counted(note.count, "error"),
                         note.warning.place, note.warning.text);
    case unrelated_fault:
      return fmt::format("The kernel{} reports a fault that does not explain this job's ending, at {}: {}",
                         subject.empty() ? "" : " of " + subject, note.warning.place, note.warning.text);
    case stale_dumps:
      return "The dumps were left out: they do not fit the log, and may be of an earlier run. Give them "
             "alone to judge them.";
    case several_failures:
      return fmt::format(
          "The logs hold {} starts of a job that failed. Each cause is given once, the earliest first.",
          note.count);
    case log_events_dropped:
      return fmt::format("The log is past a limit, and {} left out.",
                         counted(note.count, "event") + (note.count == 1 ? " was" : " were"));
    case ras_in_motion:
      return "The ranks launched more collectives between two RAS reports, so the job was moving.";
    case ras_even:
      return "RAS finds all ranks alive, and none behind. It shows the same where they all stand in one "
             "collective, or a kernel never ends.";

    case results_unchecked:
      return "the results, which the benchmark did not check";
    case dips_unjudged:
      return "dips, which need several sizes timed on several ranks";
    case spread_unjudged:
      return "how well sizes repeat, which needs several runs, or nccl-tests' -N or -I";
    case speed_unjudged:
      return unjudged_speed_text(note.expected.value());
    case speed_in_doubt:
      return speed_doubt_text(note.expected.value());
    case hosts_without_peers:
      return fmt::format(
          "{} could be held against no other host. If all are of one kind, check that each run lists all its "
          "GPUs.",
          show_some({note.names.begin(), note.names.end()}));
    case slightly_slow_runs:
      return fmt::format(
          "Slower than the rest, with no host to explain it: {}. The one at {} has {} of the usual speed; "
          "run it again.",
          counted(note.count, "run"), subject, show_percent(note.share));
    case no_threshold:
      return "Absolute speed was not judged: give --min-busbw or --baseline.";
    case bandwidth_met:
      return "The peak bus bandwidth meets --min-busbw.";
    case baseline_met:
      return fmt::format("At none of {} is it slower than the baseline by over {:g}%, beyond noise.{}",
                         counted(note.count, "size"), 100 * note.share, show_differences(note.names));
    case baseline_unsure:
      return fmt::format("Cannot tell whether it is slower than the baseline by over {:g}%. {}{}",
                         100 * note.share, doubt_text(note.doubt), show_differences(note.names));
    case sweep_interrupted:
      return sweep("was interrupted");
    case sweep_out_of_time:
      return sweep("reached --time-limit");
    case sweep_ended:
      return sweep("ended");
    case all_to_all_untimed:
      return "Lateness in all-to-all was not judged: this NCCL misreports its kernels' times.";
    case times_of_threads:
      return "The ranks shared one GPU, so these are true times of NCCL's kernels, proxy threads and sockets "
             "over loopback. They say nothing of NVLink or a network.";
    case times_of_direct_path:
      return "The ranks shared one GPU, so these are true times of the kernels that NCCL runs within a host, "
             "through that GPU's memory. They say nothing of NVLink or a network.";
    case times_of_time_slices:
      return "The ranks shared a GPU as processes, which the driver runs in turns: the times are its time "
             "slices, not NCCL's speed. Use --share-gpu threads for timing.";
    case busy_first_rank:
      return fmt::format(
          "The others have waited {} for {}, which works on its CPU, as in an evaluation. A hang is called "
          "when it stops working, or after {}.",
          show_time(note.time), ranks, show_time(note.whole));
    case lone_pauses:
      return fmt::format(
          "{} made {}, which cost {}, and wrote no checkpoint meanwhile. Unless it evaluates or saves "
          "through another process, look at its input and its host.",
          capitalised(ranks), counted(note.count, "pause"), cost);
    case unbridged_pair:
      return fmt::format(
          "On {}, {} have no NVLink between them, and the host's other two GPUs do. If they have a "
          "bridge, it is broken.",
          subject, ranks);
    case dumps_apart:
      return fmt::format(
          "Others finished calls that {} had not made when dumped, so the job went on between the "
          "dumps. If it stands now, take them again.",
          ranks);
    case times_of_mpi:
      break;
  }
  return "These are the times of MPI on CPUs. They say nothing of GPUs or NCCL.";
}

std::vector<std::string> note_texts(const Diagnosis& diagnosis) {
  std::vector<std::string> texts = note_texts(diagnosis.import_notes);
  std::vector<std::string> unjudged;
  for (const Note& note : diagnosis.notes)
    (is_unjudged_part(note) ? unjudged : texts).push_back(note_text(note, diagnosis));
  if (diagnosis.coverage) texts.push_back(coverage_text(diagnosis));
  if (!unjudged.empty()) texts.push_back(fmt::format("Not judged: {}.", joined(unjudged, "; ")));
  return texts;
}

}  // namespace collsight
