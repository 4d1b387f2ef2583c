// What the process's environment asks of a recording, and says about the job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "probes/format/fields.hpp"
#include "probes/format/level.hpp"

namespace collsight::record {

/// `fallback` if it is not set, or empty.
std::string variable(const std::string& name, const char* fallback = "");

std::string host_name();
/// The same in all of a host's containers, until it restarts.
std::string boot_id();

/// COLLSIGHT_DIR as an absolute path. The default is collsight-recording in the working folder.
std::string recording_folder();

/// COLLSIGHT_LEVEL. A bad value gives a warning and the default.
format::Level requested_level();

/// A whole number, with an optional K, M or G for powers of 1,024. A value that is bad or out of range
/// gives a warning and `fallback`.
std::uint64_t number_variable(const char* name, std::uint64_t fallback, std::uint64_t least,
                              std::uint64_t most);

/// The job-wide rank and the number of ranks that a launcher gave this process.
std::optional<int> launcher_rank();
std::optional<int> launcher_ranks();

/// The fields of a segment's header. Of the environment they hold only the job's identity and NCCL's
/// settings, without the values of secrets.
format::Fields describe_process();

}  // namespace collsight::record
