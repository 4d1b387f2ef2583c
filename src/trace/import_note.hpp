// What an importer assumed or left out, as data. output/text/import_notes words it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/collective.hpp"

namespace collsight {

/// "night.log:14". `line` is 0 where there is none.
inline std::string place_of(std::string_view file, std::size_t line) {
  return std::string(file) + (line == 0 ? "" : ':' + std::to_string(line));
}

struct UnreadRows {
  std::string file;
  std::size_t line = 0;
  std::string cause;  ///< The reader's message, as for an error.
  std::uint64_t count = 1;
};

/// Each comment names the members that the note has beside `place`.
enum class ImportCode : std::uint8_t {
  unread_rows,      ///< `count`, and the first few in `unread`.
  files_cut_short,  ///< `names`.
  files_unknown,    ///< `names`.

  format_left_out,   ///< `names`: it, and the one that the trace is from.
  trace_refused,     ///< `names`: the error's message.
  several_runs,      ///< `count`.
  no_gpu_kernels,    ///< `count` of other such profiles; `names`: the backend, unless it is NCCL.
  no_nccl_kernels,   ///< `count` of other such profiles.
  profile_repeated,  ///< `names`: the file that it repeats.
  ranks_numbered,    ///< `ranks`: the first number given.
  dump_without_rank,
  unknown_torch_type,  ///< `names`.
  grouped_by_stream,
  unmatched_ranks,  ///< `ranks`.
  starts_inferred,
  ranks_not_job_wide,

  // Of a benchmark's run. `count` is of the other runs that have the same note.
  collective_inferred,    ///< `collectives`.
  collective_against_op,  ///< `collectives`. It was inferred, and is not that of --op.
  op_not_used,            ///< `collectives`.
  ranks_not_used,         ///< `ranks`: how many the log shows.
  one_rank,
  ranks_unknown,
  unknown_type,       ///< `names`.
  unknown_reduction,  ///< `names`.
  cpu_times,
  bandwidth_disagrees,  ///< `size`.
  no_summary,           ///< `size`: the last row's.
  no_row,

  // Questions.
  which_collective,  ///< `collectives` that fit; `ranks`: how many.
  how_many_ranks,    ///< `collectives`.
};

struct ImportNote {
  ImportCode code{};
  std::string place;
  std::vector<std::string> names;
  std::vector<Collective> collectives;
  std::vector<int> ranks;
  Bytes size = 0;
  std::uint64_t count = 0;
  std::vector<UnreadRows> unread;
};

}  // namespace collsight
