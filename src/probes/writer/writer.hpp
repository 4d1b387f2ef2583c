// The recording that this library or program writes: one at a time, into COLLSIGHT_DIR. Any thread may call
// any of this. What is here may lock and allocate; the calls for each event are in cursor.hpp.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string_view>

#include "probes/format/fields.hpp"
#include "probes/format/level.hpp"
#include "probes/format/records.hpp"
#include "probes/writer/cursor.hpp"

namespace collsight::record {

/// Starts a recording, or joins the open one. `probe` names the writer: nccl, mpi, cupti or socket. `fields`
/// add to those that describe the process, or replace them. False, after one warning, if it cannot record.
/// A forked child starts with no recording open.
bool open(std::string_view probe, const format::Fields& fields = {}) noexcept;

/// Undoes one `open` that succeeded. The last one ends the recording, as the process's exit does. A later
/// `open` reads the environment anew.
void close() noexcept;

enum class Holds {
  now,             ///< Written once.
  until_retracted  ///< Repeated in every segment.
};

/// Writes a fact, whose field `kind` says what it describes, and gives its id.
std::uint32_t state_fact(const format::Fields& fields, Holds holds) noexcept;
void retract_fact(std::uint32_t id) noexcept;

/// Runs `task` on a background thread, every `period` and once more as the recording ends.
void repeat(std::chrono::milliseconds period, std::function<void()> task) noexcept;

/// Repeats `take`, with the level that was asked for since its last call, if any.
using LevelPoll = std::function<void(std::optional<format::Level>)>;
void poll_level(std::chrono::milliseconds period, const LevelPoll& take);

}  // namespace collsight::record
