// What `record` says on stderr.
#include <fmt/core.h>

#include "base/text.hpp"
#include "output/text/commands.hpp"

namespace collsight {
namespace {

std::string why_no_recording(const record::NoRecording& nothing) {
  const std::string subject = printable(nothing.subject);
  switch (nothing.cause) {
    using enum record::NoRecording::Reason;
    case rccl:
      return "the job uses RCCL, whose events collsight cannot read; collsight why reads its logs, profiles "
             "and dumps";
    case old_nccl:
      return subject + " is too old for profiler plugins; use NCCL 2.23 or later";
    case variables_lost:
      return "the process that loaded NCCL had lost or replaced NCCL_PROFILER_PLUGIN or COLLSIGHT_DIR; put "
             "collsight record inside the script that sets them";
    case no_new_file:
      return "NCCL loaded the plugin, but " + subject + " has no new file; see the job's warnings";
    case no_communicator:
      return "the job loaded " + subject +
             " but made no communicator, or that NCCL could not load the plugin; NCCL_DEBUG=INFO shows which";
    case ranks_elsewhere:
      return "no process on this host was seen to use NCCL; if the ranks ran elsewhere, record each one: " +
             subject + " ... collsight record -o DIR -- PROGRAM";
    case no_nccl:
      break;
  }
  return "the job was not seen to use NCCL; if NCCL is linked into the program, it must be 2.23 or later";
}

}  // namespace

std::string recorded_text(const std::filesystem::path& folder, const record::RecordedJob& job) {
  if (job.nothing)
    return fmt::format("collsight: nothing was recorded: {}\n", why_no_recording(*job.nothing));
  return fmt::format("collsight: recorded into {0}; next: collsight why {0}\n", printable(folder.string()));
}

std::string level_request_text(const std::filesystem::path& folder, const std::string& level) {
  return fmt::format("collsight: asked the ranks that record into {} for level {}\n",
                     printable(folder.string()), level);
}

}  // namespace collsight
