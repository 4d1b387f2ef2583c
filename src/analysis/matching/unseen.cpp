#include "analysis/matching/unseen.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/matching/rank_ops.hpp"
#include "analysis/matching/spans.hpp"
#include "analysis/matching/weights.hpp"
#include "base/lookup.hpp"
#include "base/parallel.hpp"

namespace collsight {
namespace {

using Sight = Unseen::Sight;
using Stretch = Unseen::Stretch;

/// Timed ops are a sample of the untimed ones among them while they come this many times in a run.
constexpr int kFewestSamples = 10;

/// For each op, whether judged ones of its sort are close on both sides, or on one with the run's edge on the
/// other.
std::vector<bool> find_sampled(std::span<const RankOp> ops, Nanos from, Nanos to) {
  struct Sort {
    Nanos last_judged = kUnknownTime;
    std::vector<std::size_t> since;
  };
  std::vector<bool> sampled(ops.size());
  const auto close = [&](Sort& sort, Nanos time) {
    for (const std::size_t at : sort.since)
      sampled[at] = time - std::max(from, sort.last_judged) <= (to - from) / kFewestSamples;
    sort.since.clear();
    sort.last_judged = time;
  };
  constexpr std::uint8_t kWays = format::kFromGraph | format::kCopyEngine | kUnreported;
  std::map<std::tuple<const Communicator*, Collective, int>, Sort> sorts;
  for (std::size_t at = 0; at < ops.size(); ++at) {
    const RankOp& each = ops[at];
    if (each.op == nullptr) continue;
    Sort& sort = sorts[{each.comm, each.op->function, each.op->flags & kWays}];
    each.judged ? close(sort, each.queued) : sort.since.push_back(at);
  }
  for (auto& [key, sort] : sorts) {
    if (known(sort.last_judged)) close(sort, to);
  }
  return sampled;
}

/// The same on every rank that takes part in an op: a collective's position, or a message's number and ends.
using SharedOpKey = std::tuple<const Communicator*, std::uint64_t, int, int>;

SharedOpKey shared_key_of(const RankOp& each, int rank) {
  const Op& op = *each.op;
  if (!is_send_or_recv(op.function)) return {each.comm, position(op), -1, -1};
  const int peer = each.comm->job_rank(op.peer).value_or(-1);
  const bool sends = op.function == Collective::send;
  return {each.comm, op.seq, sends ? rank : peer, sends ? peer : rank};
}

/// An op with no times can go on while later ones run on another stream. But a rank that has begun a later op
/// has got to that one too. This gives, for each such op, the time by which all its ranks had.
std::map<SharedOpKey, Nanos> find_latest_arrivals(const Trace& trace, const RankOps& rank_ops) {
  std::vector<std::vector<std::pair<SharedOpKey, Nanos>>> by_rank(trace.ranks.size());
  for_each_index(trace.ranks.size(), [&](std::size_t index) {
    if (rank_ops.is_plain(index)) return;
    const std::vector<RankOp> ops = rank_ops.of(index);
    const Op* next = nullptr;
    for (const RankOp& each : ops | std::views::reverse) {
      if (each.op == nullptr) continue;
      if (known(each.op->start)) {
        next = each.op;
      } else if (next != nullptr && next->stream != 0 && each.op->stream != 0 &&
                 next->stream != each.op->stream) {
        by_rank[index].emplace_back(shared_key_of(each, trace.ranks[index].rank), next->start);
      }
    }
  });
  std::map<SharedOpKey, Nanos> latest;
  for (const auto& arrivals : by_rank) {
    for (const auto& [key, time] : arrivals) {
      Nanos& known_time = latest.try_emplace(key, time).first->second;
      known_time = std::max(known_time, time);
    }
  }
  return latest;
}

/// NCCL 2.28 gives a profiler no event of a collective that copy engines run, which this policy asks for.
bool hides_copy_engines(const Rank& rank) {
  const std::string* version = value_for(rank.settings, "nccl_version");
  const std::string* policy = value_for(rank.settings, "NCCL_CTA_POLICY");
  return version != nullptr && version->starts_with("2.28.") && policy != nullptr &&
         (*policy == "2" || *policy == "0x2");
}

/// An op with no times begins after its call and after the ops enqueued before it. It is taken to be over
/// when a later op begins, unless its peers had not called by then, or had not `reached` it as that op ended.
class StretchMaker {
 public:
  void add(const RankOp& each, bool sampled, Nanos reached) {
    const Op* op = each.op;
    if (op != nullptr && known(op->start)) close_before(op->start, std::max(op->start, each.end));
    if (op == nullptr) return open({.from = std::max(each.queued, busy_until_)}, {.until = each.open_until});
    const bool is_message = is_send_or_recv(op->function);
    Stretch stretch{op->start, each.end, {}, {}, each.comm, is_message ? op->peer : -1, op->function};
    if (each.judged) {
      stretch.sight = Sight::judged;
      evened_.erase(each.comm);
      if (!evened_.empty()) stretches_.push_back(stretch);
    } else if (op->timed() && (op->flags & kEndsEarly) == 0 && op->function != Collective::recv) {
      // A receive can seem to end with the send beside it, and only its sender's times would show that.
      stretch.sight = Sight::timed;
      stretches_.push_back(stretch);
      if (!sampled) unsampled_.add(stretch.from, stretch.to);
    } else {
      if (!known(op->start)) stretch.from = std::max(call_time(*op), busy_until_);
      if (open_.empty() && call_time(*op) >= busy_until_) stretch.call_lag = each.call_lag;
      open(stretch, {.until = each.open_until, .reached = reached, .sampled = sampled});
    }
    if (!each.judged && synchronises(op->function)) evened_.insert(each.comm);
    busy_until_ = std::max({busy_until_, op->start, each.end});
  }

  /// Such as those of graph replays that NCCL did not report.
  void add_kernels_without_ops(const Trace& trace, const Rank& rank, std::span<const RankOp> ops) {
    Spans in_ops;
    for (const RankOp& each : ops) {
      if (each.op != nullptr) in_ops.add(each.op->start, each.op->end);
    }
    for (const Stretch& stretch : stretches_) in_ops.add(stretch.from, stretch.to);
    in_ops.merge();
    for (const GpuActivity& kernel : rank.activities) {
      if (!trace.is_nccl_kernel(kernel) || in_ops.within(kernel.start, kernel.end) > Nanos{}) continue;
      stretches_.push_back({.from = kernel.start, .to = kernel.end, .sight = Sight::timed});
      unsampled_.add(kernel.start, kernel.end);
    }
  }

  /// An MPI rank makes its own socket calls, also in a barrier or a message that is not recorded. A slow one
  /// is its link's doing, and no work.
  void add_slow_sends(const Rank& rank) {
    constexpr Nanos kSlowSend = std::chrono::microseconds{100};
    for (const SocketMove& move : rank.socket_moves) {
      if (move.sends && move.peer && move.end - move.start >= kSlowSend)
        stretches_.push_back({.from = move.start, .to = move.end, .sight = Sight::timed});
    }
  }

  /// For a rank that may have been in a call at any time.
  void add_whole_run(Nanos from, Nanos to) {
    stretches_.push_back({.from = from, .to = to});
    unsampled_.add(from, to);
  }

  void close_all(Nanos time) {
    for (Open& each : open_) each.until = each.reached = kUnknownTime;
    close_before(time, time);
  }

  Nanos unsampled_within(Nanos from, Nanos to) { return unsampled_.merge().within(from, to); }

  std::vector<Stretch> take() {
    std::ranges::stable_sort(stretches_, {}, &Stretch::from);
    Nanos reach = kUnknownTime;
    for (Stretch& stretch : stretches_) stretch.reach = reach = std::max(reach, stretch.to);
    return std::move(stretches_);
  }

 private:
  struct Open {
    std::size_t stretch = 0;
    Nanos until{};
    Nanos reached = kUnknownTime;
    bool sampled = false;
  };

  /// A run of like ops is one stretch.
  void open(const Stretch& stretch, Open added) {
    if (!open_.empty() && open_.back().stretch + 1 == stretches_.size() &&
        open_.back().sampled == added.sampled) {
      const Stretch& last = stretches_.back();
      if (last.comm == stretch.comm && last.function == stretch.function && last.peer == stretch.peer &&
          last.from >= busy_until_) {
        open_.back().until = std::max(open_.back().until, added.until);
        open_.back().reached = std::max(open_.back().reached, added.reached);
        return;
      }
    }
    added.stretch = stretches_.size();
    open_.push_back(added);
    stretches_.push_back(stretch);
  }

  void close_before(Nanos start, Nanos end) {
    std::erase_if(open_, [&](const Open& each) {
      if (start < each.until || end < each.reached) return false;
      Stretch& stretch = stretches_[each.stretch];
      stretch.to = std::max(stretch.from, start);
      if (!each.sampled) unsampled_.add(stretch.from, stretch.to);
      return true;
    });
  }

  std::vector<Stretch> stretches_;
  std::vector<Open> open_;
  std::set<const Communicator*> evened_;  ///< Those whose last collective was not judged.
  Nanos busy_until_ = kUnknownTime;
  Spans unsampled_;
};

Nanos last_enqueued_in(const Trace& trace) {
  Nanos last = kUnknownTime;
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      for (const std::vector<Op>* ops : {&member.collectives, &member.messages}) {
        if (!ops->empty()) last = std::max(last, ops->back().enqueued);
      }
    }
  }
  return last;
}

}  // namespace

Unseen::Unseen(const Trace& trace, const Matches& matches) : stretches_(trace.ranks.size()) {
  const Nanos from = matches.steady_from();
  if (!known(from)) return;
  const Nanos to = std::max(from + matches.steady_time(), last_enqueued_in(trace));
  run_time_ = to - from;

  const RankOps rank_ops(trace, matches);
  const std::map<SharedOpKey, Nanos> arrivals = find_latest_arrivals(trace, rank_ops);
  std::vector<Nanos> unsampled(trace.ranks.size());
  for_each_index(trace.ranks.size(), [&](std::size_t index) {
    const Rank& rank = trace.ranks[index];
    const bool sends_itself = rank.library == "mpi" && !rank.socket_moves.empty();
    const bool is_hidden = hides_copy_engines(rank);
    if (rank_ops.is_plain(index) && rank.activities.empty() && !sends_itself && !is_hidden) return;
    const std::vector<RankOp> ops = rank_ops.of(index);
    const std::vector<bool> sampled = find_sampled(ops, from, to);
    StretchMaker maker;
    for (std::size_t at = 0; at < ops.size(); ++at) {
      const bool may_last = !arrivals.empty() && ops[at].op != nullptr && !known(ops[at].op->start);
      const Nanos* arrival = may_last ? value_for(arrivals, shared_key_of(ops[at], rank.rank)) : nullptr;
      maker.add(ops[at], sampled[at], arrival != nullptr ? *arrival : kUnknownTime);
    }
    maker.close_all(ops.empty() ? from : ops.back().queued);
    if (!rank.activities.empty()) maker.add_kernels_without_ops(trace, rank, ops);
    if (sends_itself) maker.add_slow_sends(rank);
    if (is_hidden) maker.add_whole_run(from, to);
    unsampled[index] = maker.unsampled_within(from, to);
    stretches_[index] = maker.take();
  });
  unsampled_ = std::max(std::ranges::max(unsampled), late_calls_among_untimed(matches.all()));
}

UnseenTime Unseen::between(const Question& question) const {
  const std::vector<Stretch>& all = stretches_[question.rank];
  const auto first = std::ranges::upper_bound(all, question.from, {}, &Stretch::reach);
  const auto last = std::max(first, std::ranges::lower_bound(all, question.to, {}, &Stretch::from));
  UnseenTime time;
  Spans possible;
  Spans certain;
  for (const Stretch& stretch : std::ranges::subrange(first, last) | std::views::reverse) {
    if (stretch.to <= question.from || stretch.sight == Sight::judged) continue;
    const bool own = stretch.comm == question.comm;
    time.evened = own && synchronises(stretch.function);
    if (time.evened) break;
    const bool only_for_group =
        stretch.peer < 0 ? question.late_alone
                         : question.partner != nullptr && question.partner->comm_rank == stretch.peer;
    if (own && only_for_group && stretch.sight == Sight::none) continue;
    possible.add(stretch.from, stretch.to);
    if (stretch.sight == Sight::timed) certain.add(stretch.from, stretch.to);
    time.call_lag = stretch.call_lag;
  }
  time.at_most = possible.merge().within(question.from, question.to);
  time.at_least = certain.merge().within(question.from, question.to);
  return time;
}

}  // namespace collsight
