#include "output/html/lanes.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "base/text.hpp"

namespace collsight::page {
namespace {

/// The name of a templated kernel can run to thousands of letters.
constexpr std::size_t kLongestKernelName = 80;

/// Closes the smallest gaps until no more than `most` spans are left.
std::vector<Span> merged_down(std::vector<Span> spans, std::size_t most, std::string_view noun) {
  std::ranges::stable_sort(spans, {}, &Span::start);
  if (spans.size() <= most) return spans;
  std::vector<Nanos> gaps;
  Nanos reached = spans[0].start;
  for (const Span& span : spans) {
    gaps.push_back(span.start - reached);
    reached = std::max(reached, span.end);
  }
  std::vector<Nanos> ranked(gaps.begin() + 1, gaps.end());
  std::ranges::sort(ranked, std::greater<>());
  const Nanos widest_closed = ranked[most - 1];

  std::vector<Span> merged;
  std::size_t pieces = 0;
  for (std::size_t at = 0; at < spans.size(); ++at) {
    if (at == 0 || gaps[at] > widest_closed) {
      merged.push_back(std::move(spans[at]));
      pieces = 1;
    } else {
      merged.back().end = std::max(merged.back().end, spans[at].end);
      merged.back().text = counted(++pieces, noun);
    }
  }
  return merged;
}

void add_other_ops(const Communicator& comm, const std::vector<Op>& ops, const Op* chosen, Window window,
                   std::vector<Span>& spans) {
  for (const Op& op : ops) {
    const Nanos start = first_sign(op);
    const Nanos end = known(op.end) ? op.end : start;
    if (&op != chosen && known(start) && window.meets(start, end)) {
      spans.push_back({"other", start, end, op_label(op, comm)});
    }
  }
}

void add_wire_spans(const Communicator& comm, const Transfer& transfer, Window window,
                    std::vector<Span>& spans) {
  const Member* peer = comm.member(transfer.peer);
  for (const Step& step : transfer.steps) {
    const Nanos end = known(step.flush) ? step.flush : step.done;
    if (!known(step.wire) || !known(end) || !window.meets(step.wire, end)) continue;
    const std::string other_end =
        peer != nullptr ? fmt::format(" {} rank {}", transfer.sends ? "to" : "from", peer->rank) : "";
    // A receive is posted before its data is sent, so most of its time may be the sender's.
    spans.push_back({transfer.sends ? "wire" : "posted", step.wire, end,
                     fmt::format("{}{}, channel {}, step {}", show_bytes(step.bytes), other_end,
                                 transfer.channel, step.number)});
  }
}

std::string kernel_label(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  std::string_view label = demangled ? demangled.get() : symbol.c_str();
  if (label.starts_with("void ")) label.remove_prefix(label.find(' ') + 1);
  return std::string(label.substr(0, kLongestKernelName));
}

std::vector<Span> activity_spans(const Trace& trace, const Rank& rank, Window window) {
  std::vector<Span> spans;
  std::map<std::uint32_t, std::string> labels;
  for (const GpuActivity& activity : rank.activities) {
    if (activity.kind == format::Activity::range || !window.meets(activity.start, activity.end)) continue;
    if (activity.kind != format::Activity::kernel) {
      const char* what = activity.kind == format::Activity::copy ? "copy of " : "memset of ";
      spans.push_back({"compute", activity.start, activity.end, what + show_bytes(activity.bytes)});
      continue;
    }
    const auto [label, is_new] = labels.try_emplace(activity.name);
    if (is_new) label->second = kernel_label(trace.names.at(activity.name));
    if (!label->second.starts_with("nccl"))
      spans.push_back({"compute", activity.start, activity.end, label->second});
  }
  return spans;
}

}  // namespace

Nanos first_sign(const Op& op) {
  return known(op.start) ? op.start : known(op.enqueued) ? op.enqueued : op.called;
}

std::string op_label(const Op& op, const Communicator& comm) {
  const Bytes size = size_of(op, comm).value_or(0);
  return fmt::format("{} #{}{}", name(op.function), op.seq, size > 0 ? ", " + show_bytes(size) : "");
}

std::vector<Lane> lanes_around(const Trace& trace, int rank, const Op* chosen, Window window,
                               std::size_t most_spans) {
  std::vector<Span> others;
  std::vector<Span> sent;
  std::vector<Span> received;
  for (const Communicator& comm : trace.communicators) {
    const auto member = std::ranges::find(comm.members, rank, &Member::rank);
    if (member == comm.members.end()) continue;
    add_other_ops(comm, member->collectives, chosen, window, others);
    add_other_ops(comm, member->messages, chosen, window, others);
    for (const Transfer& transfer : member->transfers) {
      add_wire_spans(comm, transfer, window, transfer.sends ? sent : received);
    }
  }
  std::vector<Lane> lanes{{"", merged_down(std::move(others), most_spans, "collective")}};
  const auto add = [&](std::string_view name, std::vector<Span> spans, std::string_view noun) {
    if (!spans.empty()) lanes.push_back({name, merged_down(std::move(spans), most_spans, noun)});
  };
  add("send", std::move(sent), "step");
  add("receive", std::move(received), "step");
  if (const Rank* recorded = trace.rank(rank))
    add("compute", activity_spans(trace, *recorded, window), "kernel");
  return lanes;
}

}  // namespace collsight::page
