#include "analysis/diagnose/hang/stalls.hpp"

#include <algorithm>
#include <set>

#include "analysis/matching/links.hpp"

namespace collsight {
namespace {

/// The job-wide ranks of a communicator's unrecorded members, as far as they can be known.
std::vector<int> unrecorded_members(const Trace& trace, const Communicator& comm,
                                    std::span<const int> missing) {
  const std::size_t count = static_cast<std::size_t>(comm.size) - comm.members.size();
  if (count == 0) return {};
  if (comm.size < trace.world)
    return missing.size() == count ? std::vector(missing.begin(), missing.end()) : std::vector{-1};
  std::set<int> present;
  for (const Member& member : comm.members) present.insert(member.rank);
  std::vector<int> ranks;
  for (int rank = 0; rank < trace.world; ++rank) {
    if (!present.contains(rank)) ranks.push_back(rank);
  }
  return ranks;
}

Nanos last_moment(const Rank& rank, const Member& member) {
  return known(member.destroyed) ? member.destroyed : rank.last_seen;
}

bool has_left(const Trace& trace, const Member& member) {
  return known(member.destroyed) || trace.rank(member.rank)->ending == Ending::exited;
}

bool is_watched(const Op& op) { return known(op.start) || (op.flags & format::kTimed) != 0; }

Nanos last_progress(const Op& op, const Member& member, const Communicator& comm) {
  Nanos last = known(op.start) ? op.start : op.enqueued;
  for (const Transfer* transfer : transfers_in(op, member, comm)) {
    for (const Step& step : transfer->steps)
      last = std::max({last, step.flush, transfer->sends ? step.done : kUnknownTime});
  }
  return last;
}

Nanos last_finished_start(std::span<const Op> ops) {
  Nanos last = kUnknownTime;
  for (const Op& op : ops) {
    if (known(op.end)) last = std::max(last, op.start);
  }
  return last;
}

bool has_begun_later(const Member& member, const Op& op) {
  return std::any_of(&op + 1, member.collectives.data() + member.collectives.size(),
                     [](const Op& later) { return known(later.start); });
}

class StallFinder {
 public:
  StallFinder(const Trace& trace, const Communicator& comm, std::span<const int> missing,
              std::vector<Stall>& stalls)
      : trace_(trace), comm_(comm), unrecorded_(unrecorded_members(trace, comm, missing)), stalls_(stalls) {}

  void add_collectives(std::span<const Match> matches) {
    // Whatever came before a collective that every rank finished is over.
    const auto last_done =
        std::find_if(matches.rbegin(), matches.rend(), [](const Match& match) { return match.timed; });
    for (const Match& match : matches.subspan(static_cast<std::size_t>(matches.rend() - last_done))) {
      if (stalled_.size() == comm_.members.size()) break;
      if (!match.any->of_messages) add_collective(match);
    }
  }

  void add_messages() {
    std::map<std::tuple<int, int, Collective>, const Op*> newest;
    std::map<std::tuple<int, int, Collective>, const Op*> newest_begun;
    for (const Member& member : comm_.members) {
      for (const Op& op : member.messages) {
        newest[{member.comm_rank, op.peer, op.function}] = &op;
        if (known(op.start) || !is_watched(op)) newest_begun[{member.comm_rank, op.peer, op.function}] = &op;
      }
    }
    for (const Member& member : comm_.members) {
      // An open op that is followed by a finished one only lost its end.
      const Nanos done_until = last_finished_start(member.messages);
      for (const Op& op : member.messages) {
        const bool sends = op.function == Collective::send;
        if (!is_send_or_recv(op.function) || op.peer == member.comm_rank || known(op.end)) continue;
        const auto theirs =
            newest.find({op.peer, member.comm_rank, sends ? Collective::recv : Collective::send});
        const bool posted = theirs != newest.end() && theirs->second->seq >= op.seq;
        if ((posted && (!known(op.start) || op.start < done_until)) || (op.flags & format::kUnnumbered) != 0)
          continue;
        const auto begun = posted ? newest_begun.find(theirs->first) : newest_begun.end();
        add_message(member, op, begun == newest_begun.end() || begun->second->seq < op.seq, posted);
      }
    }
  }

  /// Replayed sends and receives have times, but no peer.
  void add_unmatched_messages() {
    const auto open_in = [](const Member& member) -> const Op* {
      const auto begun = std::find_if(member.messages.rbegin(), member.messages.rend(),
                                      [](const Op& op) { return known(op.start); });
      const bool open = begun != member.messages.rend() && !known(begun->end) &&
                        (begun->flags & format::kUnnumbered) != 0 && begun->peer < 0;
      return open ? &*begun : nullptr;
    };
    for (const Member& member : comm_.members) {
      const Op* op = stalled_.contains(&member) ? nullptr : open_in(member);
      if (op == nullptr) continue;
      Stall stall{.comm = &comm_, .absent = {-1}};
      const Member* other = comm_.size == 2 ? comm_.member(1 - member.comm_rank) : nullptr;
      if (other != nullptr && is_complete(*other))
        stall.absent = open_in(*other) != nullptr ? std::vector<int>{} : std::vector{other->rank};
      add(stall, member, *op);
    }
  }

  /// A first call waits inside NCCL until its peers make theirs, to connect to them.
  void add_set_up() {
    std::size_t most = 0;
    for (const Member& member : comm_.members)
      most = std::max(most, member.collectives.size() + member.messages.size());
    std::vector<int> absent = unrecorded_;
    bool certain = false;
    for (const Member& member : comm_.members) {
      if (member.pending || stalled_.contains(&member) || !is_complete(member)) continue;
      absent.push_back(member.rank);
      certain |= has_left(trace_, member);
    }
    const bool never_made = most == 0 && !unrecorded_.empty() && trace_.rank(unrecorded_.front()) != nullptr;
    for (const Member& member : comm_.members) {
      const Rank& rank = *trace_.rank(member.rank);
      // A call that was captured into a graph stays pending too, but then the rank goes on to other things.
      const bool waits = member.pending ? !absent.empty() && member.pending->time > last_call(member.rank)
                                        : never_made && !has_left(trace_, member);
      if (!waits || stalled_.contains(&member) || !is_complete(member)) continue;
      const Nanos since = member.pending ? member.pending->time : member.created;
      stalls_.push_back({member.rank, &comm_, nullptr, nullptr, since, last_moment(rank, member) - since,
                         member.pending ? absent : unrecorded_,
                         certain && member.pending && !has_left(trace_, member)});
    }
  }

 private:
  /// Whether nothing of the member's is missing after its last op.
  [[nodiscard]] bool is_complete(const Member& member) const {
    const Nanos last =
        std::max(member.collectives.empty() ? member.created : member.collectives.back().enqueued,
                 member.messages.empty() ? member.created : member.messages.back().enqueued);
    const Rank& rank = *trace_.rank(member.rank);
    const bool forgotten = rank.lost_beginning && member.collectives.empty() && member.messages.empty();
    const bool uncounted = !member.messages.empty() && (member.messages.back().flags & kUnreported) != 0 &&
                           member.messages.back().enqueued == last;
    return !forgotten && !uncounted && (!known(rank.last_drop) || rank.last_drop < last);
  }

  [[nodiscard]] Nanos last_call(int rank) const {
    Nanos last = kUnknownTime;
    for (const Communicator& comm : trace_.communicators) {
      for (const Member& member : comm.members) {
        if (member.rank != rank) continue;
        if (!member.collectives.empty()) last = std::max(last, member.collectives.back().enqueued);
        if (!member.messages.empty()) last = std::max(last, member.messages.back().enqueued);
      }
    }
    return last;
  }

  void add_collective(const Match& match) {
    Stall stall{.comm = &comm_, .match = &match};
    bool uncalled = false;
    std::vector<int> unseen = unrecorded_;
    for (std::size_t at = 0; at < match.ops.size(); ++at) {
      const Member& member = comm_.members[at];
      const Op* op = match.ops[at];
      const bool called = op != nullptr || (!member.collectives.empty() &&
                                            position(member.collectives.back()) > position(*match.any));
      if (called && (op == nullptr || known(op->start) || !is_watched(*op))) continue;
      if (!is_complete(member)) {
        unseen.push_back(member.rank);
        continue;
      }
      stall.absent.push_back(member.rank);
      stall.certain |= !called && has_left(trace_, member);
      uncalled |= !called;
    }
    if (stall.absent.empty()) stall.absent = unseen;
    for (std::size_t at = 0; at < match.ops.size(); ++at) {
      const Member& member = comm_.members[at];
      const Op* op = match.ops[at];
      if (op == nullptr || stalled_.contains(&member)) continue;
      // An abort ends a kernel that waited in vain. Where nothing is timed, a missing call is the only sign.
      const bool aborted = known(op->end) && uncalled && synchronises(op->function);
      const bool open = known(op->start) && !known(op->end) && !known(member.collectives.back().end);
      const auto is_open = [](const Transfer& transfer) { return !transfer.sends && !known(transfer.end); };
      const bool receiving = !is_watched(*op) && std::ranges::any_of(member.transfers_of(*op), is_open);
      const bool may_wait = !is_watched(*op) && uncalled && !has_begun_later(member, *op);
      if (aborted || open || receiving || may_wait) add(stall, member, *op);
    }
  }

  void add_message(const Member& member, const Op& op, bool peer_absent, bool posted) {
    if (is_watched(op) && !known(op.start) && !known(member.messages.back().start)) return;
    Stall stall{.comm = &comm_};
    const Member* peer = comm_.member(op.peer);
    if (peer == nullptr) {
      if (!known(op.start)) return;
      stall.absent = {comm_.size == trace_.world ? op.peer
                      : unrecorded_.size() == 1  ? unrecorded_.front()
                                                 : -1};
    } else if (peer_absent) {
      if (!is_complete(*peer)) return;
      stall.absent = {peer->rank};
      stall.certain = !posted && has_left(trace_, *peer);
    }
    const auto earlier = std::find_if(stalls_.rbegin(), stalls_.rend(), [&](const Stall& each) {
      return each.comm == &comm_ && each.rank == member.rank;
    });
    if (earlier == stalls_.rend()) return add(stall, member, op);
    if (earlier->match != nullptr || stall.absent.empty()) return;
    if (earlier->absent.empty()) earlier->op = &op;
    earlier->absent.push_back(stall.absent.front());
  }

  void add(Stall stall, const Member& member, const Op& op) {
    const Rank& rank = *trace_.rank(member.rank);
    if (known(rank.last_drop) && rank.last_drop >= op.enqueued) return;
    stall.rank = member.rank;
    stall.op = &op;
    stall.since = known(op.end) ? op.start : last_progress(op, member, comm_);
    stall.length = (known(op.end) ? op.end : last_moment(rank, member)) - stall.since;
    stall.certain &= !known(op.end);
    stalled_.insert(&member);
    stalls_.push_back(std::move(stall));
  }

  const Trace& trace_;
  const Communicator& comm_;
  std::vector<int> unrecorded_;
  std::vector<Stall>& stalls_;
  std::set<const Member*> stalled_;
};

/// If a rank is missed elsewhere after an untimed collective that nobody is known to have left, it may be
/// waiting there.
void add_untimed_stalls(const Trace& trace, const Matches& matches, std::vector<Stall>& stalls) {
  std::set<int> missed;
  for (const Stall& stall : stalls) missed.insert(stall.absent.begin(), stall.absent.end());
  std::set<int> stalled;
  for (const Stall& stall : stalls) stalled.insert(stall.rank);
  std::erase_if(missed, [&stalled](int rank) { return stalled.contains(rank); });
  if (missed.empty()) return;
  const std::map<int, const Op*> reached = last_reached(trace);
  for (const Match& match : matches.all()) {
    const std::vector<Member>& members = match.comm->members;
    const auto may_be_in_it = [&](const Member& member) {
      const Op* op = match.ops[&member - members.data()];
      return op != nullptr && !known(op->end) && !stalled.contains(member.rank) &&
             reached.at(member.rank) == op && !has_left(trace, member);
    };
    const auto is_missed = [&missed](const Member& member) { return missed.contains(member.rank); };
    if (members.size() < 2 || !std::ranges::all_of(members, may_be_in_it) ||
        std::ranges::none_of(members, is_missed))
      continue;
    for (const Member& member : members) {
      const Op* op = reached.at(member.rank);
      stalls.push_back({member.rank, match.comm, op, &match, op->enqueued,
                        trace.rank(member.rank)->last_seen - op->enqueued});
    }
  }
}

/// NCCL starts its profiler only after every rank has joined, so until then only the socket probe sees a
/// rank.
void add_bootstrap_stalls(const Trace& trace, std::span<const int> missing, std::vector<Stall>& stalls) {
  std::vector<int> absent(missing.begin(), missing.end());
  std::vector<Stall> waiting;
  for (const Rank& rank : trace.ranks) {
    if (!rank.library.empty()) return;
    Nanos last_moved = kUnknownTime;
    for (const SocketUse& use : rank.socket_uses) {
      if (use.from_nccl && (use.bytes > 0 || !known(last_moved)))
        last_moved = use.bytes > 0 ? use.last : use.first;
    }
    if (known(last_moved)) {
      waiting.push_back({.rank = rank.rank, .since = last_moved, .length = rank.last_seen - last_moved});
    } else {
      absent.push_back(rank.rank);
    }
  }
  for (Stall& stall : waiting) {
    stall.absent = absent;
    stalls.push_back(std::move(stall));
  }
}

}  // namespace

std::map<int, const Op*> last_reached(const Trace& trace) {
  std::map<int, const Op*> reached;
  const auto is_reached = [](const Op& op) { return known(op.start) || !is_watched(op); };
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      const Op*& last = reached[member.rank];
      for (const std::vector<Op>* ops : {&member.collectives, &member.messages}) {
        const auto own = std::find_if(ops->rbegin(), ops->rend(), is_reached);
        if (own != ops->rend() && (last == nullptr || own->enqueued > last->enqueued)) last = &*own;
      }
    }
  }
  return reached;
}

std::vector<Stall> stalls_among_untimed(const Trace& trace, Nanos least_length) {
  std::map<int, Nanos> moved;
  std::vector<Stall> stalls;
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      Nanos& last_move = moved[member.rank];
      for (const std::vector<Op>* ops : {&member.collectives, &member.messages}) {
        const auto begun =
            std::find_if(ops->rbegin(), ops->rend(), [](const Op& op) { return known(op.start); });
        if (begun != ops->rend()) last_move = std::max({last_move, begun->start, begun->end});
        const auto waiting = std::find_if(begun.base(), ops->end(), is_watched);
        const Rank& rank = *trace.rank(member.rank);
        if (waiting == ops->end() || waiting == begun.base() || rank.last_drop >= begun.base()->enqueued)
          continue;
        stalls.push_back(
            {member.rank, &comm, &*begun.base(), nullptr, waiting->enqueued, last_moment(rank, member)});
      }
    }
  }
  for (Stall& stall : stalls) {
    stall.since = std::max(stall.since, moved[stall.rank]);
    stall.length -= stall.since;
  }
  const auto is_long = [least_length](const Stall& stall) { return stall.length >= least_length; };
  return std::ranges::any_of(stalls, is_long) ? stalls : std::vector<Stall>{};
}

std::vector<Stall> find_stalls(const Trace& trace, const Matches& matches) {
  const std::vector<int> missing = trace.missing_ranks();
  std::vector<Stall> stalls;
  std::span<const Match> left = matches.all();
  for (const Communicator& comm : trace.communicators) {
    const auto end = std::partition_point(left.begin(), left.end(),
                                          [&comm](const Match& match) { return match.comm == &comm; });
    StallFinder finder(trace, comm, missing, stalls);
    if (numbered_alike(comm)) finder.add_collectives({left.begin(), end});
    finder.add_messages();
    finder.add_unmatched_messages();
    finder.add_set_up();
    left = {end, left.end()};
  }
  add_untimed_stalls(trace, matches, stalls);
  add_bootstrap_stalls(trace, missing, stalls);
  return stalls;
}

}  // namespace collsight
