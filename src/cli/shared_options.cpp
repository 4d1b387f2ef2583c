#include "cli/shared_options.hpp"

#include "base/text.hpp"
#include "output/text/notes.hpp"

namespace collsight::cli {

Option declare_paths(Options& options, Source& source) {
  options
      .list("PATH", source.paths,
            "A recording, measurements or a run folder; or other tools' logs, traces and dumps, as files, "
            "folders, archives or - for stdin")
      .value_name("")
      .required();
  return options
      .text("--run", source.choices.run,
            "Which run: a job id; a number that counts back from the newest, which is 1; or both, as 4711:2")
      .value_name("RUN");
}

std::array<Option, 2> declare_span(Options& options, Source& source) {
  return {
      options
          .value("--since", source.since, parse_moment,
                 "Begin there: 2h30m after the start, -10m before the end, or \"2026-03-01 04:12\" in UTC")
          .value_name("TIME"),
      options.value("--until", source.until, parse_moment, "End there; as for --since").value_name("TIME")};
}

void declare_import_choices(Options& options, ImportChoices& choices) {
  declare_collective(options, choices.collective, "The collective of a benchmark log that does not name it");
  options.number("--ranks", choices.ranks, "The ranks of a benchmark log that does not list them")
      .between(1, 1 << 20);
}

Option declare_collective(Options& options, std::optional<Collective>& target, const std::string& help) {
  const auto choose = [&target](const std::string& text) {
    target = from_name<Collective>(text);
    if (!target)
      throw Error("unknown collective \"{}\"; expected a name such as all_reduce or all_gather",
                  printable(text));
  };
  return options.parsed("--op", choose, help).value_name("NAME");
}

Option declare_hang_after(Options& options, std::optional<Nanos>& hang_after) {
  const auto parse = [&hang_after](const std::string& text) {
    hang_after = from_seconds(to_number<double>(text).value_or(0));
  };
  return options
      .parsed("--hang-after", parse,
              "Seconds of standstill that make a hang (default: 10, and 1 once the job has ended)")
      .between(0.1, 1e6)
      .value_name("S");
}

void print_notes(const Source& source) {
  for (const ImportNote& note : source.evidence().notes)
    fmt::print(stderr, "collsight: {}\n", printable(note_text(note)));
}

void declare_backend(Options& options, std::optional<launch::BackendKind>& backend, const std::string& help) {
  using enum launch::BackendKind;
  const auto parse = [](const std::string& text) { return text == "nccl" ? nccl : mpi; };
  options.value("--backend", backend, parse, help).one_of({"nccl", "mpi"});
}

void declare_placement(Options& options, launch::Wishes& wishes, int fewest_ranks) {
  // Every rank holds a share of every other's times, and makes its input for the data check.
  constexpr int kMostRanks = 65536;
  declare_backend(options, wishes.backend, "Default: NCCL where there is a GPU, else MPI");
  options.number("--ranks", wishes.ranks, "Default: one for each of several GPUs, else 4")
      .between(fewest_ranks, kMostRanks);
  declare_gpu_use(options, wishes);
}

void declare_gpu_use(Options& options, launch::Wishes& wishes) {
  using enum launch::Sharing;
  const auto parse = [](const std::string& text) {
    return text == "threads" ? threads : text == "direct" ? direct : processes;
  };
  options
      .value("--share-gpu", wishes.sharing, parse, "Put all ranks on one GPU (default with one GPU: threads)")
      .one_of({"threads", "processes", "direct"});
  options.text("--nccl-library", wishes.nccl_library, "The libnccl.so to load, in place of a search")
      .value_name("FILE");
}

}  // namespace collsight::cli
