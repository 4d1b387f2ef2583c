// VTimeline's logs: a line for each kernel's beginning and another for its end, in no order, and split over
// the files into which a rank's log rotates.
#include <algorithm>
#include <tuple>
#include <utility>

#include "base/take_line.hpp"
#include "base/text.hpp"
#include "import/pytorch/timeline.hpp"
#include "import/pytorch/torch_names.hpp"
#include "trace/imported_ops.hpp"

namespace collsight::imports {
namespace {

constexpr std::int64_t kLatestEdgeNs = 4'000'000'000'000'000'000;

struct KernelEdge {
  Nanos time{};
  std::uint32_t stream = 0;
  std::uint32_t name : 31 = 0;
  std::uint32_t begins : 1 = 0;
};

struct VTimelineLog {
  std::string file;
  std::string host;     ///< From the folder, as VTimeline names it. May be empty.
  int local_rank = -1;  ///< From the file's name.
  NameTable names;
  std::map<int, std::vector<KernelEdge>> edges;  ///< By rank, which is -1 without a launcher.
};

struct EdgeLine {
  KernelEdge edge;
  int rank = -1;
  std::string_view name;
};

/// "NS,RANK,STREAM,KERNEL,NAME,B". The name may have commas in it.
std::optional<EdgeLine> parse_edge(std::string_view line) {
  line = trimmed(line);
  const auto take = [&line] { return take_line(line, ','); };
  const auto time = to_number<std::int64_t>(take());
  const auto rank = to_number<int>(take());
  const auto stream = to_number<std::uint32_t>(take());
  if (!time || !rank || !stream || take() != "KERNEL" || !(line.ends_with(",B") || line.ends_with(",E")))
    return std::nullopt;
  if (*time <= 0 || *time > kLatestEdgeNs || *rank < -1 || *rank >= kMostImportedRanks) return std::nullopt;
  return EdgeLine{{Nanos{*time}, *stream, 0, line.back() == 'B'}, *rank, line.substr(0, line.size() - 2)};
}

/// A stream runs one kernel at a time, so each end belongs to the last beginning before it.
void pair_edges(std::vector<KernelEdge> edges, Timeline& timeline, Unread& unread) {
  const auto key = [](const KernelEdge& edge) {
    return std::tuple(edge.stream, std::uint32_t{edge.name}, edge.time, std::uint32_t{edge.begins});
  };
  std::ranges::sort(edges, {}, key);
  const auto same_kernel = [](const KernelEdge& a, const KernelEdge& b) {
    return a.stream == b.stream && a.name == b.name;
  };
  std::vector<std::optional<Collective>> functions;
  for (const std::string& name : timeline.names.names())
    functions.push_back(is_nccl_kernel_name(name) ? std::optional(function_named(name)) : std::nullopt);
  std::uint64_t alone = 0;
  for (std::size_t at = 0; at < edges.size(); ++at) {
    const KernelEdge& first = edges[at];
    const KernelEdge* second =
        at + 1 < edges.size() && same_kernel(first, edges[at + 1]) ? &edges[at + 1] : nullptr;
    // The end of a kernel that took no time is sorted before its beginning.
    if (second == nullptr || first.begins == second->begins || second->time - first.time > kLongestKernel ||
        (first.begins == 0 && first.time != second->time)) {
      ++alone;
      continue;
    }
    ++at;
    timeline.activities.push_back(
        {.start = first.time, .end = second->time, .name = first.name, .stream = first.stream});
    if (const std::optional<Collective> function = functions[first.name]) {
      const Op op{.enqueued = first.time,
                  .start = first.time,
                  .end = second->time,
                  .function = *function,
                  .flags = format::kTimed};
      timeline.calls.push_back({op, first.stream});
    }
  }
  unread.add(timeline.file, 0, "a kernel's beginning or end is missing", alone);
}

bool looks_like_vtimeline(std::string_view beginning) {
  // The first line of a rotated file may be cut.
  beginning = beginning.substr(0, kLongestLine);
  for (int tried = 0; tried < 8 && !beginning.empty(); ++tried) {
    const std::size_t length = std::min(beginning.find_first_of("\r\n"), beginning.size());
    if (parse_edge(beginning.substr(0, length))) return true;
    beginning.remove_prefix(std::min(length + 1, beginning.size()));
  }
  return false;
}

bool read_vtimeline(Input& input, ImportedFile& file) {
  if (!looks_like_vtimeline(input.beginning())) return false;
  std::error_code unknown;
  const std::filesystem::path folder = std::filesystem::weakly_canonical(file.path, unknown).parent_path();
  VTimelineLog log{.file = input.name(), .local_rank = rank_in_name(input.name(), false).value_or(-1)};
  if (folder.parent_path().filename() == "cupti" && folder.filename() != "unkown-hostname")
    log.host = excerpt(folder.filename().string());
  for_each_line(input, [&](std::string_view line, std::size_t number) {
    if (std::optional<EdgeLine> parsed = parse_edge(line)) {
      parsed->edge.name = log.names.number_of(parsed->name);
      log.edges[parsed->rank].push_back(parsed->edge);
    } else if (!trimmed(line).empty()) {
      file.leave_out(number, "it is not TIME,RANK,STREAM,KERNEL,NAME,B or E");
    }
  });
  file.parts.emplace_back(std::move(log));
  return true;
}

Trace trace_of_logs(std::vector<VTimelineLog> logs, Joining& joining) {
  struct Joined {
    Timeline timeline;
    std::vector<KernelEdge> edges;
  };
  // A log's older files lie beside it.
  std::map<std::tuple<int, std::string, int>, Joined> ranks;
  for (VTimelineLog& log : logs) {
    for (auto& [rank, edges] : log.edges) {
      const std::string folder = std::filesystem::path(log.file).parent_path().string();
      const auto [place, is_new] = ranks.try_emplace({rank, folder, rank < 0 ? log.local_rank : 0});
      Joined& joined = place->second;
      if (is_new)
        joined.timeline = {
            .file = log.file, .rank = rank < 0 ? std::nullopt : std::optional(rank), .host = log.host};
      std::map<std::uint32_t, std::uint32_t> shared;
      for (KernelEdge edge : std::exchange(edges, {})) {
        const auto [index, is_first] = shared.try_emplace(edge.name);
        if (is_first) index->second = joined.timeline.names.number_of(log.names.names()[edge.name]);
        edge.name = index->second;
        joined.edges.push_back(edge);
      }
    }
  }
  std::vector<Timeline> timelines;
  for (auto& [key, joined] : ranks) {
    pair_edges(std::move(joined.edges), joined.timeline, joining.unread);
    timelines.push_back(std::move(joined.timeline));
  }
  return trace_of(std::move(timelines), joining);
}

}  // namespace

extern const Format kVTimeline{"VTimeline", read_vtimeline, nullptr, join_trace<VTimelineLog, trace_of_logs>};

}  // namespace collsight::imports
