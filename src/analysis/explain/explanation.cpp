#include "analysis/explain/explanation.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

bool is_named(const Communicator& comm, const std::string& text) {
  const std::string digits = lowered(text);
  return comm.name == text ||
         show_comm(comm.id).starts_with(digits.starts_with("0x") ? digits : "0x" + digits);
}

/// The member whose part to show, if the collective fits the choice.
std::optional<std::size_t> chosen_member(const Match& match, const CollectiveChoice& choice) {
  if ((choice.comm && !is_named(*match.comm, *choice.comm)) ||
      choice.function.value_or(match.any->function) != match.any->function ||
      choice.seq.value_or(match.any->seq) != match.any->seq) {
    return std::nullopt;
  }
  if (match.timed && !choice.rank) return match.last;
  for (std::size_t at = 0; at < match.ops.size(); ++at) {
    const int rank = match.comm->members[at].rank;
    if (match.ops[at] != nullptr && choice.rank.value_or(rank) == rank) return at;
  }
  return std::nullopt;
}

/// Connecting makes a first collective the slowest, and says little of the others.
std::pair<bool, Nanos> slowness(const Trace& trace, const Match& match) {
  Nanos longest{};
  bool open = false;
  for (const Op* op : match.ops) {
    if (op == nullptr || !known(op->start)) continue;
    longest = std::max(longest, (known(op->end) ? op->end : trace.end()) - op->start);
    open |= !known(op->end);
  }
  return {match.earlier_of_kind > 0 || open, longest};
}

}  // namespace

Explanation explain(const Trace& trace, const CollectiveChoice& choice, bool imported) {
  if (choice.function == Collective::send || choice.function == Collective::recv) {
    throw Error("only collectives can be explained, not single sends and receives");
  }
  const Matches matches(trace);
  const Match* slowest = nullptr;
  std::size_t place = 0;
  std::pair<bool, Nanos> most{};
  for (const Match& match : matches.all()) {
    const std::optional<std::size_t> at = chosen_member(match, choice);
    if (!at || (slowest != nullptr && slowness(trace, match) <= most)) continue;
    slowest = &match;
    place = *at;
    most = slowness(trace, match);
  }
  if (matches.all().empty())
    throw Error("the trace holds no collective; sends and receives cannot be explained");
  if (slowest == nullptr) throw Error("no collective fits that choice; collsight export lists them all");

  const Member& member = slowest->comm->members[place];
  const Op& op = *slowest->ops[place];
  Explanation explanation{
      .collective = summarise(*slowest, slowest->timed ? budget_of(trace, *slowest) : Budget{}),
      .ranks = slowest->comm->size,
      .rank = member.rank,
      .host = trace.rank(member.rank)->host,
      .channels = op.channels > 0 ? std::optional<int>(op.channels) : std::nullopt,
      .origin = known(op.called)  ? op.called
                : known(op.start) ? std::min(op.start, op.enqueued)
                                  : op.enqueued};
  add_path(trace, *slowest, place, explanation);
  // Other tools' files time a kernel at most, and no level of recording would add to them.
  for (PathStage& stage : explanation.stages) {
    if (!imported || (stage.kind == StageKind::kernel && stage.start)) continue;
    stage.duration.reset();
    stage.notes = {{StageNote::Code::imported}};
  }
  return explanation;
}

}  // namespace collsight
