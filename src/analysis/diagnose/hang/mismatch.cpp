#include <fmt/core.h>

#include <algorithm>

#include "analysis/diagnose/causes.hpp"
#include "analysis/diagnose/phrases.hpp"
#include "base/text.hpp"
#include "trace/imported_ops.hpp"

namespace collsight {
namespace {

/// What every rank must pass alike.
struct Signature {
  Collective function{};
  std::uint64_t count = 0;
  DataType type = DataType::unknown;
  int root = -1;

  auto operator<=>(const Signature&) const = default;
};

Signature signature_of(const Op& op) {
  // PyTorch's all-to-all may give each rank another size.
  if (op.function == Collective::all_to_all && (op.flags & kCountIsSize) != 0) return {op.function};
  return {op.function, op.count, op.type, has_root(op.function) ? op.peer : -1};
}

std::string show_signature(const Signature& call) {
  if (call.count == 0 && call.type == DataType::unknown) return std::string(name(call.function));
  return fmt::format("{} of {} {}{}", name(call.function), call.count, name(call.type),
                     call.root < 0 ? "" : fmt::format(" with root {}", call.root));
}

const char* difference(const Signature& a, const Signature& b) {
  if (a.function != b.function) return "function";
  if (a.type != b.type) return "data type";
  return a.count != b.count ? "count" : "root";
}

bool all_agree(const Match& match) {
  const Signature first = signature_of(*match.any);
  return match.any->of_messages || match.any->function == Collective::all_gather_v ||
         std::all_of(match.ops.begin(), match.ops.end(),
                     [&](const Op* op) { return op == nullptr || signature_of(*op) == first; });
}

using RanksBySignature = std::map<Signature, std::vector<int>>;

/// A call that needs new connections never becomes an op if the other ranks are in another collective.
RanksBySignature sides_with_pending(const Match& match) {
  RanksBySignature sides;
  for (std::size_t at = 0; at < match.ops.size(); ++at) {
    const Member& member = match.comm->members[at];
    const bool is_next = member.collectives.empty() ? match.any->order == 0
                                                    : member.collectives.back().order + 1 == match.any->order;
    if (match.ops[at] != nullptr) {
      sides[signature_of(*match.ops[at])].push_back(member.rank);
    } else if (member.pending && is_next && member.pending->function <= Collective::all_reduce &&
               member.pending->function != match.any->function) {
      sides[{member.pending->function}].push_back(member.rank);
    }
  }
  return sides;
}

/// The majority is taken to be right; in a tie, the side whose call the communicator has seen before.
Finding describe_sides(const Trace& trace, const Match& match, const RanksBySignature& sides,
                       const std::set<Signature>& seen) {
  const auto standing = [&seen](const RanksBySignature::value_type& side) {
    return std::pair(side.second.size(), seen.contains(side.first));
  };
  std::vector<const RanksBySignature::value_type*> ranked;
  for (const auto& side : sides) ranked.push_back(&side);
  std::sort(ranked.begin(), ranked.end(), [&](auto* a, auto* b) {
    return std::pair(standing(*a), b->second.front()) > std::pair(standing(*b), a->second.front());
  });
  const auto& [right, right_ranks] = *ranked.front();
  const auto& [wrong, wrong_ranks] = *ranked.back();

  Finding finding = finding_against(trace, Cause::mismatch, wrong_ranks.front());
  finding.comm = match.comm->id;
  finding.since = match.any->enqueued;
  finding.summary = fmt::format("{} called a collective with another {} than {}.",
                                capitalised(show_rank(trace, wrong_ranks.front())), difference(wrong, right),
                                show_ranks(right_ranks));
  finding.evidence.push_back(fmt::format("It is call {} on {}, at {}.", match.any->order,
                                         show_communicator(*match.comm), show_time(match.any->enqueued)));
  constexpr std::size_t kMostSides = 4;
  for (const auto* side : std::span(ranked).last(std::min(kMostSides, ranked.size()))) {
    finding.evidence.push_back(
        fmt::format("{}: {}.", capitalised(show_ranks(side->second)), show_signature(side->first)));
  }
  if (standing(*ranked.front()) == standing(*ranked.back())) {
    finding.peer = right_ranks.front();
    finding.evidence.emplace_back("The sides are even, so either may be the wrong one.");
  }
  if (std::all_of(match.ops.begin(), match.ops.end(),
                  [](const Op* op) { return op != nullptr && known(op->end); })) {
    finding.evidence.emplace_back("It completed with no error, so the job went on with wrong data.");
  }
  finding.advice =
      "Look for a branch or a tensor shape that depends on the rank or its data, or for a call that it "
      "skipped just before.";
  return finding;
}

std::optional<Finding> first_mismatch(const Trace& trace, std::span<const Match> matches) {
  std::set<Signature> seen;
  for (const Match& match : matches) {
    const bool has_gap =
        !match.timed && std::find(match.ops.begin(), match.ops.end(), nullptr) != match.ops.end();
    if (!match.any->of_messages && (has_gap || !all_agree(match))) {
      if (const RanksBySignature sides = sides_with_pending(match); sides.size() > 1) {
        Finding finding = describe_sides(trace, match, sides, seen);
        const auto later = std::count_if(&match + 1, matches.data() + matches.size(),
                                         [](const Match& each) { return !all_agree(each); });
        if (later > 0) finding.evidence.push_back(fmt::format("Later calls that differ too: {}.", later));
        return finding;
      }
    }
    seen.insert(signature_of(*match.any));
  }
  return std::nullopt;
}

Finding describe_pair(const Trace& trace, const MessagePair& pair) {
  Finding finding = finding_against(trace, Cause::mismatch, pair.sender->rank);
  finding.peer = pair.receiver->rank;
  finding.comm = pair.comm->id;
  finding.since = pair.send->enqueued;
  finding.summary =
      fmt::format("{} sent another size than {} expected.", capitalised(show_rank(trace, pair.sender->rank)),
                  show_rank(trace, pair.receiver->rank));
  finding.evidence.push_back(fmt::format("On {}, {} met {}.", show_communicator(*pair.comm),
                                         show_op(*pair.send, *pair.comm),
                                         show_op(*pair.receive, *pair.comm)));
  finding.advice =
      "Check that both ranks compute the same shapes, and post their sends and receives in the same order.";
  return finding;
}

}  // namespace

std::vector<Finding> find_mismatches(const Trace& trace, const Matches& matches) {
  std::vector<Finding> findings;
  for (std::span<const Match> left = matches.all(); !left.empty();) {
    const Communicator* comm = left.front().comm;
    const auto end =
        std::find_if(left.begin(), left.end(), [comm](const Match& match) { return match.comm != comm; });
    if (numbered_alike(trace, *comm)) {
      if (std::optional<Finding> finding = first_mismatch(trace, {left.begin(), end}))
        findings.push_back(std::move(*finding));
    }
    left = {end, left.end()};
  }
  std::set<const Communicator*> reported;
  for (const MessagePair& pair : matches.messages()) {
    const std::optional<Bytes> sent = size_of(*pair.send, *pair.comm);
    const std::optional<Bytes> expected = size_of(*pair.receive, *pair.comm);
    if (sent && expected && *sent != *expected && reported.insert(pair.comm).second)
      findings.push_back(describe_pair(trace, pair));
  }
  return findings;
}

}  // namespace collsight
