// What one rank did in a stretch of time, as the lanes of a timeline.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.hpp"

namespace collsight::page {

struct Window {
  Nanos from{};
  Nanos to{};

  [[nodiscard]] bool meets(Nanos start, Nanos end) const { return end >= from && start <= to; }
};

struct Span {
  std::string_view kind;  ///< A `SpanKind` of script/data.d.ts.
  Nanos start{};
  Nanos end{};
  std::string text;
};

struct Lane {
  std::string_view name;
  std::vector<Span> spans;
};

/// When the op is first seen: its kernel's start, or failing that, its way there.
Nanos first_sign(const Op& op);

/// "all_reduce #12, 4 MiB".
std::string op_label(const Op& op, const Communicator& comm);

/// The rank's ops other than `chosen`, in a lane with no name; then its steps and its compute, if it has any.
/// A lane of more than `most_spans` has its closest spans merged.
std::vector<Lane> lanes_around(const Trace& trace, int rank, const Op* chosen, Window window,
                               std::size_t most_spans);

}  // namespace collsight::page
