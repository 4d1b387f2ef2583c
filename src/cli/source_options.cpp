#include "cli/source_options.hpp"

#include "base/text.hpp"
#include "output/text/import_notes.hpp"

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
            "Which run: a job id, or a number that counts back from the newest, which is 1")
      .value_name("RUN");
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

}  // namespace collsight::cli
