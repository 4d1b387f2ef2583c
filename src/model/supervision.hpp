// What the supervisor saw of a job's ranks: facts, from which a failure is diagnosed now or later.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace collsight {

/// A live rank reports this often, whatever it is doing.
constexpr std::chrono::milliseconds kProgressPeriod{200};

/// How a process ended.
struct Exit {
  int status = 0;
  int signal = 0;

  [[nodiscard]] bool clean() const { return status == 0 && signal == 0; }
  bool operator==(const Exit&) const = default;
};

enum class RankState : std::uint8_t {
  connecting,
  running,
  finished,
  failed,   ///< With an error of its own.
  died,     ///< This and the next are added by the collsight that started it.
  stopped,  ///< From outside, for no fault of its own.
};

constexpr std::array<std::string_view, 6> kStateNames{"connecting", "running", "finished",
                                                      "failed",     "died",    "stopped"};

/// One report of a rank.
struct Progress {
  std::int64_t unix_us = 0;
  RankState state = RankState::connecting;
  std::string host;
  int pid = 0;
  std::uint64_t calls = 0;  ///< Into the library, counted as they begin. Every rank makes the same ones.
  std::size_t series = 0;   ///< That it has completed.
  std::string text;         ///< What it is doing, or what went wrong.

  bool operator==(const Progress&) const = default;
};

enum class JobEnding : std::uint8_t { finished, failed, stalled, interrupted };

/// What was last seen of a rank.
struct RankStatus {
  std::optional<Progress> progress;  ///< None if it never began, or writes to another host's disk.
  Nanos silent{};                    ///< Since its last report.
  std::optional<Exit> exit;          ///< Of its process, if that died where the supervisor could see it.
  std::string log;                   ///< The file with its output. Empty if none is kept.
};

struct Supervision {
  JobEnding outcome = JobEnding::finished;
  std::vector<RankStatus> ranks;
  Nanos still{};                     ///< Since any rank last made a call.
  std::optional<Exit> unattributed;  ///< Of a process that failed and was no known rank's.
};

}  // namespace collsight
