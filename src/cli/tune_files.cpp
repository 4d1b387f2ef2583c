#include "cli/tune_files.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/input.hpp"
#include "base/text.hpp"
#include "cli/source.hpp"

namespace collsight::cli {
namespace {

/// JSON, or the output of nccl-tests.
bool begins_as_measurements(std::string_view beginning) {
  return trimmed(beginning.substr(0, 4096)).starts_with('{') ||
         beginning.find("# nThread ") != std::string_view::npos;
}

void add_to_sweep(tune::Sweep& sweep, const std::string& path) {
  if (std::error_code absent; !std::filesystem::is_directory(path, absent)) {
    Input input(path);
    if (path == "-" || !begins_as_measurements(input.beginning())) {
      Table table(
          input.name(), [&input](std::span<char> room) { return input.read(room); },
          tune::required_columns(sweep.metric));
      tune::add_table(sweep, table);
      if (input.cut_short()) throw Error("{}: the packed file is cut short", input.name());
      return;
    }
  }
  const Source source(path);
  tune::add_measurements(sweep, source.measurements(), path);
  sweep.notes.insert(sweep.notes.end(), source.notes().begin(), source.notes().end());
}

bool holds_a_candidate(const tune::Sweep& sweep) {
  for (const auto& [scope, by_size] : sweep.scopes) {
    for (const auto& [size, samples] : by_size) {
      if (!std::ranges::all_of(samples, &rules::Choice::is_default, &tune::Sample::choice)) return true;
    }
  }
  return false;
}

}  // namespace

tune::Sweep read_sweep(std::span<const std::string> paths, tune::Metric metric) {
  tune::Sweep sweep{metric};
  for (const std::string& path : paths) add_to_sweep(sweep, path);
  if (holds_a_candidate(sweep)) return sweep;
  const char* lack = sweep.samples == 0 ? "no row that can be used"
                                        : "only the library's own choices, and so nothing to choose from; "
                                          "`collsight tune --live` tries the others";
  throw Error("{}: {}{}{}", joined(paths, ", "), lack, sweep.notes.empty() ? "" : "\n",
              joined(sweep.notes, "\n"));
}

}  // namespace collsight::cli
