#include "cli/source.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "model/measurements_file.hpp"
#include "trace/recording.hpp"

namespace collsight::cli {

void Source::declare(Options& options) {
  options.path("PATH", path_, "A recording's folder, a measurements file, or a run folder of check")
      .required();
  options
      .text("--run", run_,
            "Which run of the recording, by job id, or counting back from the newest, which is 1")
      .value_name("RUN");
}

void Source::require_data() const {
  if (::access(path_.c_str(), R_OK) != 0)
    throw Error("{}: cannot read: {}", path_.string(), last_system_error());
  if (has_trace()) return;
  if (!has_measurements()) {
    throw Error(
        "{}: holds neither a recording nor measurements; expected the folder that collsight record or "
        "collsight check wrote, or its {}",
        path_.string(), kMeasurementsName);
  }
  if (chooses_run())
    throw Error("{}: holds no recording for --run to choose from; leave --run out", path_.string());
}

void Source::refuse_to_replace(const std::filesystem::path& output) const {
  std::error_code absent;
  if (equivalent(output, path_, absent) || equivalent(output, path_ / kMeasurementsName, absent)) {
    throw Error("{}: is the input; give --output another name", output.string());
  }
}

bool Source::has_trace() const { return std::filesystem::is_directory(path_) && holds_recording(path_); }
bool Source::has_measurements() const { return holds_measurements(path_); }

Trace Source::trace() const {
  if (!has_trace()) throw Error("{}: holds measurements, but no recording", path_.string());
  return read_recording(path_, run_);
}

Measurements Source::measurements() const {
  if (!has_measurements()) throw Error("{}: holds a recording, but no measurements", path_.string());
  return read_measurements(path_);
}

}  // namespace collsight::cli
