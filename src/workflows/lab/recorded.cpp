#include "workflows/lab/recorded.hpp"

#include <algorithm>
#include <array>

#include "analysis/diagnose/diagnosis.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "trace/recording.hpp"

namespace collsight::lab {
namespace {

/// In the order of `format::SocketCall`. The protocol lists eight, so none is ever left out.
constexpr std::array<std::string_view, 7> kCallNames{"send",  "recv",  "poll",  "epoll_wait",
                                                     "ioctl", "sleep", "accept"};

/// When a process was in the range: stretches that do not touch, rising.
class TimeInRange {
 public:
  /// They come by their start.
  void add(Nanos start, Nanos end) {
    if (stretches_.empty() || start > stretches_.back().second) stretches_.emplace_back(start, start);
    total_ += std::max(end - stretches_.back().second, Nanos{});
    stretches_.back().second = std::max(stretches_.back().second, end);
  }

  /// How much of the time from `start` to `end` was in the range: from 0 to 1.
  [[nodiscard]] double share_of(Nanos start, Nanos end) const {
    end = std::max(end, start + Nanos{1});
    Nanos inside{};
    auto stretch = std::partition_point(stretches_.begin(), stretches_.end(),
                                        [start](const auto& each) { return each.second <= start; });
    for (; stretch != stretches_.end() && stretch->first < end; ++stretch)
      inside += std::min(end, stretch->second) - std::max(start, stretch->first);
    return share(inside, end - start);
  }

  [[nodiscard]] Nanos total() const { return total_; }

 private:
  std::vector<std::pair<Nanos, Nanos>> stretches_;
  Nanos total_{};
};

struct RecordedProcess {
  std::vector<const GpuActivity*> activities;  ///< By start.
  std::vector<const Rank*> ranks;
};

/// Ranks that share a process and a GPU each hold all its activities, which must count once.
auto processes_of(const Trace& trace) {
  std::map<std::pair<std::string, int>, RecordedProcess> by_id;
  for (const Rank& rank : trace.ranks) {
    RecordedProcess& process = by_id[{rank.host, rank.pid}];
    const auto on_same_gpu = [&rank](const Rank* other) { return other->gpu == rank.gpu; };
    if (std::ranges::none_of(process.ranks, on_same_gpu)) {
      for (const GpuActivity& activity : rank.activities) process.activities.push_back(&activity);
    }
    process.ranks.push_back(&rank);
  }
  for (auto& [id, process] : by_id) std::ranges::sort(process.activities, {}, &GpuActivity::start);
  return by_id;
}

struct CallTotal {
  std::string_view name;
  double calls = 0;
  Nanos busy{};
};

/// The probe sums calls over a tenth of a second, so a sum at the range's edge counts by its share.
void add_calls(const Rank& rank, const TimeInRange& in_range, std::span<CallTotal> totals) {
  for (const SocketUse& use : rank.socket_uses) {
    const auto kind = static_cast<std::size_t>(use.call);
    if (kind >= totals.size()) continue;
    const double part = in_range.share_of(use.first, use.last);
    totals[kind].name = kCallNames.at(kind);
    totals[kind].calls += part * static_cast<double>(use.calls);
    totals[kind].busy += scaled(use.busy, part);
  }
}

std::string busiest_first(std::span<CallTotal> totals) {
  std::ranges::sort(totals, std::greater{}, &CallTotal::busy);
  std::vector<std::string> named;
  for (const CallTotal& total : totals) {
    if (total.busy > Nanos{}) named.push_back(fmt::format("{}:{:.0f}", total.name, total.calls));
  }
  return joined(named, ";");
}

}  // namespace

Row verdict_facts(const Trace& trace, std::optional<Finding>& worst) {
  const Diagnosis diagnosis = diagnose(trace);
  Row facts{{"why_verdict", std::string(name(diagnosis.verdict))}, {"why_cause", "none"}};
  if (diagnosis.findings.empty()) return facts;
  worst = diagnosis.findings.front();
  facts["why_cause"] = name(worst->cause);
  if (worst->rank()) facts["why_rank"] = std::to_string(*worst->rank());
  return facts;
}

Row timeline_facts(const Trace& trace, const std::string& range) {
  Nanos longest{};
  std::size_t operations = 0;
  std::size_t kernels = 0;
  bool traced_gpu = false;
  std::array<CallTotal, kCallNames.size()> calls{};
  for (const auto& [id, process] : processes_of(trace)) {
    TimeInRange in_range;
    for (const GpuActivity* each : process.activities) {
      if (each->kind == format::Activity::range && trace.names[each->name] == range)
        in_range.add(each->start, each->end);
    }
    longest = std::max(longest, in_range.total());
    for (const GpuActivity* each : process.activities) {
      if (each->kind == format::Activity::range) continue;
      traced_gpu = true;
      if (in_range.share_of(each->start, each->end) == 0) continue;
      ++operations;
      if (trace.is_nccl_kernel(*each)) ++kernels;
    }
    for (const Rank* rank : process.ranks) add_calls(*rank, in_range, calls);
  }
  if (longest == Nanos{}) return {{"range", range}};
  Row facts{{"range", range}, {"range_us", number_text(to_us(longest))}, {"top_calls", busiest_first(calls)}};
  if (traced_gpu)
    facts.insert({{"gpu_ops", std::to_string(operations)}, {"nccl_kernels", std::to_string(kernels)}});
  return facts;
}

Row socket_facts(const Trace& trace) {
  std::map<std::string, std::uint64_t> sums{
      {"send_calls", 0}, {"recv_calls", 0}, {"send_bytes", 0}, {"recv_bytes", 0}, {"delayed_calls", 0}};
  for (const Rank& rank : trace.ranks) {
    for (const SocketUse& use : rank.socket_uses) {
      const bool sends = use.call == format::SocketCall::send;
      if (!sends && use.call != format::SocketCall::recv) continue;
      sums[sends ? "send_calls" : "recv_calls"] += use.calls;
      sums[sends ? "send_bytes" : "recv_bytes"] += use.bytes;
      sums["delayed_calls"] += use.delayed_calls;
    }
  }
  Row facts;
  for (const auto& [name, sum] : sums) facts[name] = std::to_string(sum);
  return facts;
}

Row recorded_facts(const std::filesystem::path& recording, const Setup& setup,
                   std::optional<Finding>& worst) {
  // A worker counts its own socket calls, in just the time that it measures.
  const bool counts = setup.workload == LabWorkload::command && setup.delay_us;
  Row facts;
  if (!setup.range.empty()) facts["range"] = setup.range;
  if (!counts && !setup.records()) return facts;
  Trace trace;
  try {
    trace = read_recording(recording);
  } catch (const Error& error) {
    // The run's times still stand, and a check that needs the recording fails for want of it.
    facts["why_summary"] = error.what();
    return facts;
  }
  if (counts && !trace.ranks.empty()) facts.merge(socket_facts(trace));
  if (setup.records()) facts.merge(verdict_facts(trace, worst));
  if (!setup.range.empty()) facts.merge(timeline_facts(trace, setup.range));
  return facts;
}

}  // namespace collsight::lab
