#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/transformed.hpp"
#include "output/html/data.hpp"
#include "output/html/lanes.hpp"
#include "output/html/worst.hpp"

namespace collsight::page {
namespace {

/// As many as fit on a screen.
constexpr std::size_t kMostSceneRanks = 32;
/// Shared among the ranks, for each kind of lane. Twelve full scenes then take about 3 MiB.
constexpr std::size_t kSceneSpans = 1024;
constexpr Nanos kShortestScene = std::chrono::microseconds{1};

/// One rank's part in the chosen collective.
struct RankOp {
  const Member* member = nullptr;
  const Op* op = nullptr;  ///< Null if it never called.

  [[nodiscard]] Nanos arrival() const {
    return op != nullptr && known(first_sign(*op)) ? first_sign(*op) : Nanos::max();
  }
};

std::vector<RankOp> parts_by_arrival(const Match& match) {
  std::vector<RankOp> parts;
  for (std::size_t at = 0; at < match.ops.size(); ++at)
    parts.push_back({&match.comm->members[at], match.ops[at]});
  std::ranges::stable_sort(parts, {}, &RankOp::arrival);
  return parts;
}

/// The culprits, the latest and an even spread of the rest, by rank.
std::vector<RankOp> parts_to_show(const std::vector<RankOp>& parts, const std::vector<int>& culprits) {
  std::set<std::size_t> chosen;
  for (std::size_t at = 0; at < parts.size() && chosen.size() < kMostSceneRanks / 4; ++at) {
    if (std::ranges::find(culprits, parts[at].member->rank) != culprits.end()) chosen.insert(at);
  }
  for (std::size_t at = 0; at < kMostSceneRanks / 2; ++at)
    chosen.insert(at * parts.size() / (kMostSceneRanks / 2));
  for (std::size_t at = parts.size(); at > 0 && chosen.size() < kMostSceneRanks; --at) chosen.insert(at - 1);
  std::vector<RankOp> shown = transformed(chosen, [&parts](std::size_t at) { return parts[at]; });
  std::ranges::sort(shown, {}, [](const RankOp& part) { return part.member->rank; });
  return shown;
}

class Scene {
 public:
  Scene(const Trace& trace, const NotableMatch& suspect)
      : trace_(trace),
        suspect_(suspect),
        comm_(*suspect.match->comm),
        parts_(parts_by_arrival(*suspect.match)),
        first_(parts_.front().arrival()) {
    if (!placed()) return;
    for (const RankOp& part : parts_) {
      if (part.arrival() != Nanos::max()) length_ = std::max(length_, end_of(*part.op) - first_);
    }
    const auto started = [](const RankOp& part) { return part.op != nullptr && known(part.op->start); };
    if (std::ranges::all_of(parts_, started)) last_arrival_ = parts_.back().arrival();
  }

  /// Whether any rank's part has a time.
  [[nodiscard]] bool placed() const { return first_ != Nanos::max(); }

  [[nodiscard]] Json data(const std::vector<int>& culprits) const {
    // A damaged time can make it centuries long.
    const Nanos margin = 2 * std::min<Nanos>(length_, std::chrono::days{365});
    const Window window{first_ - margin, first_ + length_ + margin};
    const std::vector<RankOp> shown = parts_to_show(parts_, culprits);
    Json lanes = Json::array();
    for (const RankOp& part : shown) {
      for (Lane& lane :
           lanes_around(trace_, part.member->rank, part.op, window, kSceneSpans / shown.size())) {
        if (lane.name.empty() && part.arrival() != Nanos::max()) add_own_spans(*part.op, lane.spans);
        lanes.push_back(lane_data(part, lane));
      }
    }
    return {{"title", title()},
            {"caption", caption(shown.size())},
            {"stopped", suspect_.trouble < Trouble::late},
            {"length", to_us(length_)},
            {"from", offset(window.from)},
            {"to", offset(window.to)},
            {"last_arrival", last_arrival_ ? Json(offset(*last_arrival_)) : Json()},
            {"lanes", std::move(lanes)}};
  }

 private:
  [[nodiscard]] double offset(Nanos time) const { return to_us(time - first_); }

  [[nodiscard]] Nanos end_of(const Op& op) const {
    if (known(op.end)) return op.end;
    return known(op.start) ? std::max(op.start, trace_.end()) : first_sign(op);
  }

  void add_own_spans(const Op& op, std::vector<Span>& spans) const {
    const Nanos called = known(op.called) ? op.called : op.enqueued;
    if (known(called) && called <= first_sign(op)) spans.push_back({"queued", called, first_sign(op)});
    if (!known(op.start)) return;
    if (!known(op.end)) {
      spans.push_back({"stuck", op.start, end_of(op)});
      return;
    }
    const bool waits = last_arrival_ && synchronises(op.function);
    const Nanos all_there = waits ? std::max(op.start, std::min(*last_arrival_, op.end)) : op.start;
    if (all_there > op.start) spans.push_back({"waiting", op.start, all_there});
    spans.push_back({"running", all_there, op.end});
  }

  [[nodiscard]] std::string remark(const RankOp& part) const {
    if (part.op == nullptr) return part.member->pending ? "called, but never enqueued" : "never called it";
    if (suspect_.trouble == Trouble::mismatch)
      return op_label(*part.op, comm_) + " of " + std::string(name(part.op->type));
    return trace_.level != Level::ops && !known(part.op->start) ? "enqueued, but never started" : "";
  }

  [[nodiscard]] Json lane_data(const RankOp& part, const Lane& lane) const {
    Json spans = Json::array();
    for (const Span& span : lane.spans)
      spans.push_back({span.kind, offset(span.start), offset(span.end), span.text});
    return {{"rank", part.member->rank},
            {"name", lane.name},
            {"remark", or_null(lane.name.empty() ? remark(part) : "")},
            {"spans", std::move(spans)}};
  }

  [[nodiscard]] std::string title() const {
    const std::string label = op_label(*parts_.front().op, comm_);
    if (suspect_.trouble == Trouble::mismatch) return label + ": the ranks disagree";
    if (suspect_.trouble == Trouble::unfinished) return label + ": never finished";
    return fmt::format("{}: {} lost{}", label, show_time(suspect_.excess),
                       suspect_.trouble == Trouble::set_up ? " (first use)" : "");
  }

  [[nodiscard]] std::string caption(std::size_t shown) const {
    const Op& op = *parts_.front().op;
    std::string text = fmt::format("At {} into the run, on communicator {}", show_time(first_),
                                   comm_label(comm_.id, comm_.name));
    if (op.algorithm != Algorithm::unknown)
      text += fmt::format(" ({}, {})", name(op.algorithm), name(op.protocol));
    text += '.';
    if (last_arrival_ && parts_.size() > 1) {
      text += fmt::format(" Rank {} arrived last, {} after the first.", parts_.back().member->rank,
                          show_time(*last_arrival_ - first_));
    }
    if (suspect_.trouble == Trouble::late || suspect_.trouble == Trouble::slow)
      text += fmt::format(" Without waiting, it usually takes {}.", show_time(suspect_.usual));
    if (shown < parts_.size()) {
      text +=
          fmt::format(" Shown: {} of {} ranks, the latest and a spread of the rest.", shown, parts_.size());
    }
    return text;
  }

  const Trace& trace_;
  NotableMatch suspect_;
  const Communicator& comm_;
  std::vector<RankOp> parts_;
  Nanos first_;
  Nanos length_ = kShortestScene;
  std::optional<Nanos> last_arrival_;
};

}  // namespace

Json scenes_json(const Trace& trace, const Matches& matches, const Diagnosis& diagnosis) {
  const std::vector<int> culprits = culprits_of(diagnosis);
  Json scenes = Json::array();
  for (const NotableMatch& suspect : worst_collectives(trace, matches, diagnosis)) {
    if (const Scene scene(trace, suspect); scene.placed()) scenes.push_back(scene.data(culprits));
  }
  return scenes;
}

}  // namespace collsight::page
