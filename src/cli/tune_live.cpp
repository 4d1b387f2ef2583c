#include "cli/tune_live.hpp"

#include <cstdio>

#include <algorithm>
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/placement_options.hpp"
#include "cli/source_options.hpp"
#include "output/text/check.hpp"
#include "output/text/check_progress.hpp"
#include "output/text/search.hpp"

namespace collsight::cli {
namespace {

/// Reads "90", "90s", "10m" or "1.5h".
Nanos parse_tuning_time(std::string_view text) {
  constexpr double kWeek = 7 * 86400;
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string_view unit = trimmed(text.substr(digits));
  const double factor = unit.empty() || unit == "s"    ? 1
                        : unit == "m" || unit == "min" ? 60
                        : unit == "h"                  ? 3600
                                                       : 0;
  const double seconds = factor * to_number<double>(text.substr(0, digits)).value_or(0);
  if (seconds <= 0 || seconds > kWeek) {
    throw Error(R"("{}" is not a time of up to a week; expected seconds, or such as 90s, 10m or 1h)", text);
  }
  return from_seconds(seconds);
}

}  // namespace

Option LiveTuning::parsed(Options& options, const std::string& names,
                          std::function<void(const std::string&)> parse, const std::string& help) {
  const auto note_and_parse = [this, name = std::string(split(names, ',').back()),
                               parse = std::move(parse)](const std::string& text) {
    given_ = name;
    parse(text);
  };
  return options.parsed(names, note_and_parse, help);
}

void LiveTuning::declare(Options& options, std::span<const Option> for_files) {
  Option live = options.flag("--live", searches_, "Search on this machine's GPUs, and prove what is found");
  Option verify =
      options.path("--verify", live_.rules, "Put a file's rules to the proof on this machine's GPUs")
          .value_name("RULES")
          .excludes(live);
  for (const Option& other : for_files) {
    live.excludes(other);
    verify.excludes(other);
  }
  declare_sizes(options);
  options
      .flag("--settings", usual_settings_,
            "Also search socket threads, sockets per thread and the buffer size")
      .needs(live);
  options
      .parsed(
          "--try", [this](const std::string& text) { live_.settings.add(text); },
          "Also search a variable that needs a restart")
      .value_name("NAME=A,B")
      .needs(live);
  parsed(
      options, "--budget", [this](const std::string& text) { live_.budget = parse_tuning_time(text); },
      "For all of it, such as 90s or 1h (default: 10m)")
      .value_name("TIME");
  parsed(
      options, "--timeout", [this](const std::string& text) { live_.timeout = parse_tuning_time(text); },
      "A hang is this long with no progress (default: 30s)")
      .value_name("TIME");
  parsed(
      options, "--resume", [this](const std::string& text) { live_.folder = text; },
      "Keep the search here, and go on with one that was interrupted here")
      .value_name("DIR");
  declare_placement(options, live_.wishes, 2);
}

void LiveTuning::declare_sizes(Options& options) {
  const auto collectives = [this](const std::string& text) {
    for (const std::string_view word : split(text, ',')) {
      const std::optional<Collective> collective = rules::from_word<Collective>(word);
      if (!collective) throw Error("{}", rules::unknown_word("collective", word, rules::words<Collective>()));
      live_.collectives.push_back(*collective);
    }
  };
  parsed(
      options, "--workload", [this](const std::string& text) { workload_ = text; },
      "Tune only what this job uses, and predict its saving")
      .value_name("RECORDING");
  parsed(options, "--collectives", collectives, "Default: all_reduce,all_gather,reduce_scatter")
      .value_name("LIST");
  parsed(
      options, "-b,--min-bytes", [this](const std::string& text) { live_.smallest = parse_bytes(text); },
      "The first size (default: 8)")
      .value_name("SIZE");
  parsed(
      options, "-e,--max-bytes", [this](const std::string& text) { live_.largest = parse_bytes(text); },
      "The last size (default: 256M; 16M on a shared GPU)")
      .value_name("SIZE");
}

void LiveTuning::require_unused() const {
  const launch::Wishes& wishes = live_.wishes;
  const bool places = wishes.backend || wishes.ranks || wishes.sharing || !wishes.nccl_library.empty();
  if (given_.empty() && !places) return;
  throw Error("{} is for --live and --verify; leave it out to make rules from files",
              places ? "placing ranks" : given_);
}

std::optional<search::LiveResult> LiveTuning::run() {
  if (usual_settings_) live_.settings.add_usual();
  if (!workload_.empty()) live_.workload = [this] { return Source(workload_).trace(); };

  CheckProgress progress;
  const auto starting = [](const launch::Placement& placement, const std::filesystem::path& folder) {
    std::fprintf(stderr, "Starting %s. The search is kept in %s.\n", placement_text(placement).c_str(),
                 printable(folder.string()).c_str());
  };
  const auto show = [&progress](search::SearchPhase stage, const search::Batch& batch) {
    progress.show(static_cast<std::size_t>(stage), search::kSearchPhases, search_activity_text(stage, batch));
  };
  std::optional<search::LiveResult> result = search::run_live(live_, {starting, show});
  if (result)
    std::ranges::transform(result->notes, std::back_inserter(result->tuning.notes), search_note_text);
  return result;
}

}  // namespace collsight::cli
