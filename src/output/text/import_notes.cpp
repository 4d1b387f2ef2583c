#include "output/text/notes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/transformed.hpp"
#include "trace/trace.hpp"

namespace collsight {
namespace {

std::string first_files(const std::vector<std::string>& names) {
  const std::size_t shown = std::min<std::size_t>(names.size(), 3);
  return joined(std::span(names).first(shown), ", ") +
         (names.size() > shown ? fmt::format(" and {} more", names.size() - shown) : "");
}

/// "a.log:17, 19: the row is cut short; line 20: …; and 3 more".
std::string unread_places(const std::vector<UnreadRows>& first, std::uint64_t others) {
  std::vector<std::string> texts;
  std::string place;
  const UnreadRows* before = nullptr;
  for (const UnreadRows& each : first) {
    others -= each.count;
    if (before == nullptr || before->file != each.file || before->line == 0 || each.line == 0) {
      place = place_of(each.file, each.line);
    } else if (before->cause != each.cause) {
      place = fmt::format("line {}", each.line);
    } else {
      place += fmt::format(", {}", each.line);
      texts.pop_back();
    }
    texts.push_back(place + ": " + each.cause + (each.count > 1 ? fmt::format(" ({})", each.count) : ""));
    before = &each;
  }
  if (others > 0) texts.push_back(fmt::format("and {} more", others));
  return joined(texts, "; ");
}

}  // namespace

std::string note_text(const ImportNote& note) {
  using enum ImportCode;
  const std::string first_name = note.names.empty() ? "" : note.names.front();
  const int number = note.ranks.empty() ? 0 : note.ranks.front();
  const std::string collectives =
      joined(transformed(note.collectives, [](auto each) { return std::string(name(each)); }), " or ");
  const auto of_profile = [&note](std::string_view cause) {
    return fmt::format("{} was left out{}: {}.", note.place,
                       note.count > 0 ? fmt::format(", with {} more", note.count) : "", cause);
  };
  const auto of_run = [&note](std::string_view text) {
    return fmt::format("{}: {}{}", note.place, text,
                       note.count > 0 ? " Likewise " + counted(note.count, "other run") + '.' : "");
  };
  switch (note.code) {
    case unread_rows:
      return fmt::format("Could not read {}: {}.", counted(note.count, "row"),
                         unread_places(note.unread, note.count));
    case files_cut_short:
      return fmt::format("Cut short, and read as far as it goes: {}.", first_files(note.names));
    case files_unknown:
      return fmt::format("In no format that collsight reads, and left out: {}.", first_files(note.names));
    case format_left_out:
      return fmt::format("The {} files were left out for the {} ones; give them alone to read them.",
                         first_name, note.names.back());
    case trace_refused:
      return first_name + '.';
    case several_runs:
      return fmt::format("The files hold {} runs. This is the newest; --run 2 is the one before.",
                         note.count);
    case no_gpu_kernels:
      return of_profile(first_name.empty()
                            ? "it has no GPU kernels; profile with ProfilerActivity.CUDA"
                            : "it has no GPU kernels, and its backend is " + first_name + ", not NCCL");
    case no_nccl_kernels:
      return of_profile("none of its GPU kernels is NCCL's");
    case profile_repeated:
      return fmt::format("{} repeats {}, and was left out.", note.place, first_name);
    case ranks_numbered:
      return fmt::format("{} does not give its rank. Such files were numbered from {} on.", note.place,
                         number);
    case dump_without_rank:
      return note.place + " was taken for rank 0: a dump's rank is only in its file's name.";
    case unknown_torch_type:
      return fmt::format("{}: the data type \"{}\" is not known, so its collectives have no size.",
                         note.place, first_name);
    case grouped_by_stream:
      return "Kernels that have only their names have no size, and were sorted into groups by their streams "
             "and by when they ended.";
    case unmatched_ranks:
      return "Collectives of " + show_ranks(note.ranks) +
             " do not end in step with their group's, and were not matched. Were the same steps profiled?";
    case starts_inferred:
      return "These records have durations but no starts, so the starts are worked out: ranks are taken to "
             "end a collective together. NCCL_INSPECTOR_DUMP_VERBOSE=1 records the true ones.";
    case ranks_not_job_wide:
      return "No communicator has all the processes, so the ranks' numbers are not the job's. Go by their "
             "hosts.";
    case collective_inferred:
      return of_run("Taken for " + collectives + ", by its columns and bandwidths.");
    case collective_against_op:
      return of_run("Taken for " + collectives + ", by its columns and bandwidths, which do not fit --op.");
    case op_not_used:
      return of_run("It is of " + collectives + ", so --op was not used.");
    case ranks_not_used:
      return of_run("It shows " + counted(number, "rank") + ", so --ranks was not used.");
    case one_rank:
      return of_run(
          "It ran on one rank, so nothing was sent and the bus bandwidth means nothing. Under mpirun or srun "
          "that is a build without MPI, in which each process runs alone: build with MPI=1.");
    case ranks_unknown:
      return of_run("It does not say how many ranks there were; --ranks gives it a bus bandwidth.");
    case unknown_type:
      return of_run("The data type \"" + first_name + "\" is not known, so its rows have none.");
    case unknown_reduction:
      return of_run("The reduction \"" + first_name + "\" is not known, so its rows have none.");
    case cpu_times:
      return of_run("It ran with -C, so its times are the CPU's in the call, not the collective's.");
    case bandwidth_disagrees:
      return of_run("At " + show_bytes(note.size) +
                    ", the printed bandwidth is not the size over the time. The time was used.");
    case no_summary:
      return of_run("The run has no summary after its row for " + show_bytes(note.size) +
                    ": it was cut short, or it hung.");
    case no_row:
      return of_run("The run has no row: it was cut short, or it failed or hung as it began.");
    case which_collective:
      return of_run(
          fmt::format("the log does not name its collective, and its table{} fits {}; choose with "
                      "--op, or put the name in the file's name.",
                      number == 1 ? " of one rank" : "", collectives));
    case how_many_ranks:
      return of_run("its sizes of " + collectives +
                    " are per rank, and it does not say how many ranks there were; give --ranks.");
  }
  return {};
}

std::vector<std::string> note_texts(const std::vector<ImportNote>& notes) {
  return transformed(notes, [](const ImportNote& note) { return note_text(note); });
}

}  // namespace collsight
