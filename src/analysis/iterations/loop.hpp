// A job's iterations: where each begins and ends, and how long it took.
#pragma once

#include <optional>
#include <vector>

#include "analysis/matching/matches.hpp"

namespace collsight {

enum class LoopSource : std::uint8_t { calls, profiler_step, nvtx };
std::string_view name(LoopSource source);

struct Loop {
  LoopSource source{};
  std::size_t rank = 0;  ///< Whose calls or marks show it, as an index into the trace's.
  /// When the first iteration began, and then when each one's last call ended.
  std::vector<Nanos> bounds;
  std::vector<Nanos> times;  ///< Between the bounds.
  bool by_ends = true;       ///< Otherwise too few calls are timed, and the bounds are the CPU's.
  /// Only the pattern shows where a turn ends, so it may be a part of an iteration, or several.
  bool may_be_parts = false;
  /// In that rank's calls: for each function of each communicator, in each iteration.
  std::vector<std::vector<double>> bytes;
  /// The first that counts. An earlier one makes connections, or lacks the work before its first call.
  std::size_t first_steady = 0;

  [[nodiscard]] std::size_t count() const { return times.size(); }
  /// The iteration in progress at `time`: `count()` before the first and after the last.
  [[nodiscard]] std::size_t at(Nanos time) const;
  [[nodiscard]] std::span<const Nanos> steady_times() const { return std::span(times).subspan(first_steady); }
  [[nodiscard]] Nanos steady_length() const { return bounds.back() - bounds[first_steady]; }
};

/// Empty if the job's calls do not repeat, and nothing marks its steps.
std::optional<Loop> find_loop(const Trace& trace, const Matches& matches);

/// Whether a call carries no more than a few numbers: a loss, a norm or a barrier.
bool is_small(const Op& op, const Communicator& comm);

}  // namespace collsight
