// The Chrome JSON that PyTorch's profiler, Kineto, writes for each rank. The GPU's activity is kept, and the
// CPU's, which is most of a file, is passed over.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/text.hpp"
#include "import/pytorch/batches.hpp"
#include "import/pytorch/torch_names.hpp"
#include "import/streams/json.hpp"
#include "probes/format/fields.hpp"
#include "trace/imported_ops.hpp"

namespace collsight::imports {
namespace {

/// The year 2096, in microseconds. The sum of two such times still fits `Nanos`.
constexpr double kLatestUs = 4e15;
/// A time beyond this counts from 1970, whatever base the file gives.
constexpr Nanos kAbsoluteFrom{1'000'000'000'000'000'000};

/// A double holds such a time only to a quarter of a microsecond if it is multiplied as a whole.
std::optional<Nanos> event_time(JsonValue value) {
  const std::optional<double> us = value.number();
  if (!us || *us < 0 || *us > kLatestUs) return std::nullopt;
  const auto whole = static_cast<std::int64_t>(*us);
  return Nanos{whole * 1000 + std::llround((*us - static_cast<double>(whole)) * 1000)};
}

constexpr std::int64_t kNoCorrelation = std::numeric_limits<std::int64_t>::min();

int rank_or(JsonValue value, int otherwise) { return value.up_to(kMostImportedRanks).value_or(otherwise); }

class KinetoReader {
 public:
  explicit KinetoReader(const std::string& file)
      : timeline_{.file = file, .rank = rank_in_name(file, false)} {}

  static std::optional<format::Activity> activity_kind(JsonValue event, std::string_view category) {
    if (category == "gpu_memcpy" || category == "Memcpy") return format::Activity::copy;
    if (category == "gpu_memset" || category == "Memset") return format::Activity::memset;
    // Only a kernel has registers, whatever its category is called.
    if (category == "kernel" || category == "Kernel" || event["args"]["registers per thread"])
      return format::Activity::kernel;
    return std::nullopt;
  }

  /// Kineto before 2022 has the names with capitals.
  std::string_view read_event(JsonValue event) {
    const std::string_view category = event["cat"].text();
    if (category == "cpu_op") {
      if (event["name"].text() == "record_param_comms") read_comms(event);
      read_step(event);
    } else if (category == "user_annotation" || category == "Operator") {
      read_step(event);
    } else if (category == "cuda_runtime" || category == "cuda_driver" || category == "Runtime") {
      read_launch(event);
    } else if (const std::optional<format::Activity> kind = activity_kind(event, category)) {
      return read_activity(event, *kind);
    }
    return {};
  }

  void read_member(std::string_view key, JsonValue value) {
    if (key == "baseTimeNanoseconds") {
      base_ = std::clamp(Nanos{value.integer().value_or(0)}, Nanos{}, from_us(kLatestUs));
    } else if (key == "host_name") {
      timeline_.host = excerpt(value.text());
    } else if (key == "distributedInfo") {
      if (const int rank = rank_or(value["rank"], -1); rank >= 0) timeline_.rank = rank;
      timeline_.world = rank_or(value["world_size"], 0);
      timeline_.backend = excerpt(value["backend"].text(), 40);
      if (const std::string_view version = value["nccl_version"].text(); version != "unknown")
        timeline_.nccl_version = excerpt(version, 40);
      value["pg_config"].for_each_item([this](JsonValue group) {
        std::vector<int>& ranks = configured_[excerpt(group["pg_name"].text())];
        group["ranks"].for_each_item([&ranks](JsonValue rank) { ranks.push_back(rank_or(rank, 0)); });
      });
    }
  }

  Timeline finish() {
    std::ranges::sort(launches_);
    for (std::size_t at = 0; at < correlations_.size(); ++at) {
      GpuActivity& activity = timeline_.activities[at];
      const auto launch = std::ranges::lower_bound(launches_, std::pair(correlations_[at], kUnknownTime));
      if (launch != launches_.end() && launch->first == correlations_[at]) activity.launched = launch->second;
      if (activity.start >= kAbsoluteFrom) continue;
      for (Nanos* time : {&activity.launched, &activity.start, &activity.end})
        *time += known(*time) ? base_ : Nanos{};
    }
    for (std::size_t at = 0; at < origins_.size(); ++at) {
      KernelCall& call = timeline_.calls[at];
      const GpuActivity& kernel = timeline_.activities[origins_[at].activity];
      if (const auto told = comms_.find(origins_[at].external_id); call.group < 0 && told != comms_.end())
        call = told->second;
      if (call.op.function == Collective::unknown)
        call.op.function = function_named(timeline_.names.names()[kernel.name]);
      call.stream = kernel.stream;
      call.op.called = kUnknownTime;
      call.op.enqueued = known(kernel.launched) ? kernel.launched : kernel.start;
      call.op.start = kernel.start;
      call.op.end = kernel.end;
      call.op.flags |= format::kTimed;
    }
    add_batches(batched_messages(), timeline_);
    for (TimelineGroup& group : timeline_.groups) {
      // A kernel lists only the first 30 ranks.
      if (group.ranks.empty() && std::ssize(configured_[group.name]) == group.size)
        group.ranks = configured_[group.name];
    }
    return std::move(timeline_);
  }

 private:
  struct CallOrigin {
    std::size_t activity;
    std::int64_t external_id;
  };

  void read_launch(JsonValue event) {
    const std::string_view name = event["name"].text();
    if (!contains(name, "Launch") && !contains(name, "Mem")) return;
    const std::optional<std::int64_t> correlation = event["args"]["correlation"].integer();
    if (const std::optional<Nanos> time = event_time(event["ts"]); time && correlation)
      launches_.emplace_back(*correlation, *time);
  }

  std::string_view read_activity(JsonValue event, format::Activity kind) {
    const std::optional<Nanos> start = event_time(event["ts"]);
    const std::optional<Nanos> length = event_time(event["dur"]);
    const std::string_view name = event["name"].text();
    if (!start || !length || *length > kLongestKernel || name.empty())
      return "a GPU event lacks its name, time or duration";
    if (name == format::kStampKernel) return {};
    const std::uint32_t index = number_of(name);
    const JsonValue arguments = event["args"];
    const JsonValue stream = arguments["stream"];
    const bool is_kernel = kind == format::Activity::kernel;
    if (is_kernel && is_nccl_[index]) {
      timeline_.calls.push_back(call_of(arguments));
      origins_.push_back({timeline_.activities.size(), arguments["External id"].integer().value_or(-1)});
    }
    timeline_.activities.push_back(
        {.start = *start,
         .end = *start + *length,
         .bytes = is_kernel ? 0 : static_cast<Bytes>(arguments["bytes"].integer().value_or(0)),
         .name = index,
         .stream = static_cast<std::uint32_t>((stream ? stream : event["tid"]).integer().value_or(0)),
         .kind = kind});
    correlations_.push_back(arguments["correlation"].integer().value_or(-1));
    return {};
  }

  /// Some versions put the collective's arguments only on the CPU's event.
  void read_comms(JsonValue event) {
    const JsonValue arguments = event["args"];
    const std::optional<std::int64_t> id = arguments["External id"].integer();
    if (!id || function_named(arguments["Collective name"].text()) == Collective::unknown) return;
    KernelCall& call = comms_[*id] = call_of(arguments);
    call.op.called = event_time(event["ts"]).value_or(kUnknownTime);
  }

  void read_step(JsonValue event) {
    constexpr std::string_view kStep = "ProfilerStep";
    if (!event["name"].text().starts_with(kStep)) return;
    const std::optional<Nanos> start = event_time(event["ts"]);
    const std::optional<Nanos> length = event_time(event["dur"]);
    if (!start || !length || *length > kLongestKernel) return;
    timeline_.activities.push_back({.start = *start,
                                    .end = *start + *length,
                                    .name = number_of(kStep),
                                    .kind = format::Activity::range});
    correlations_.push_back(kNoCorrelation);
  }

  std::uint32_t number_of(std::string_view name) {
    const std::uint32_t index = timeline_.names.number_of(name);
    if (index == is_nccl_.size()) is_nccl_.push_back(is_nccl_kernel_name(name));
    return index;
  }

  /// The sends and receives that the CPU made and no kernel tells of. PyTorch launches those in batches.
  std::vector<KernelCall> batched_messages() {
    for (const CallOrigin& origin : origins_) comms_.erase(origin.external_id);
    std::vector<KernelCall> messages;
    for (auto [id, call] : comms_) {
      if (!is_send_or_recv(call.op.function) || !known(call.op.called) || call.group < 0) continue;
      call.op.called += call.op.called < kAbsoluteFrom ? base_ : Nanos{};
      messages.push_back(call);
    }
    return messages;
  }

  KernelCall call_of(JsonValue arguments) {
    KernelCall call;
    const std::string_view name = arguments["Collective name"].text();
    if (name.empty()) return call;
    call.op.function = function_named(lowered(trimmed(name)));
    const int size = rank_or(arguments["Group size"], 0);
    const auto input = arguments["In msg nelems"].up_to(UINT64_MAX);
    const auto output = arguments["Out msg nelems"].up_to(UINT64_MAX);
    const std::string_view type = arguments["dtype"].text();
    if (call.op.function != Collective::unknown && input && output)
      set_torch_size(call.op, type, *input, *output, size);
    if (!knows_torch_type(type)) timeline_.unknown_type = excerpt(type, 40);
    call.seq = arguments["Seq"].integer().value_or(-1);
    call.peer = rank_or(arguments[call.op.function == Collective::send ? "Dst Rank" : "Src Rank"], -1);
    // The first versions with arguments give a group's size, but not its name.
    const std::string group = excerpt(arguments["Process Group Name"].text());
    if (size == 0) return call;
    const std::string_view listed = arguments["Process Group Ranks"].text();
    const std::string key = group.empty() && listed.empty() ? "of " + std::to_string(size) : group;
    const auto [place, is_new] =
        groups_.try_emplace(key + ' ' + std::string(listed), timeline_.groups.size());
    if (is_new) {
      timeline_.groups.push_back({key, excerpt(arguments["Process Group Description"].text()),
                                  std::string(listed), ranks_in(listed), size});
    }
    call.group = place->second;
    return call;
  }

  Timeline timeline_;
  Nanos base_{};
  std::vector<bool> is_nccl_{false};        ///< Of the names.
  std::vector<std::int64_t> correlations_;  ///< Of the activities.
  std::vector<std::pair<std::int64_t, Nanos>> launches_;
  std::vector<CallOrigin> origins_;  ///< Of the calls.
  std::unordered_map<std::int64_t, KernelCall> comms_;
  std::map<std::string, int> groups_;
  std::map<std::string, std::vector<int>> configured_;
};

bool read_kineto(Input& input, ImportedFile& file) {
  if (!has_json_key(input, {"traceEvents", "distributedInfo", "deviceProperties"}) &&
      !(has_json_key(input, {"ph"}) && has_json_key(input, {"ts"})))
    return false;
  KinetoReader reader(file.name);
  const JsonVisitor visitor{
      "traceEvents", [&reader](JsonValue event) { return reader.read_event(event); },
      [&reader](std::string_view key, JsonValue value) { reader.read_member(key, value); }, true};
  file.cut_short = !read_json(input, visitor, file.unread);
  file.parts.emplace_back(reader.finish());
  return true;
}

}  // namespace

extern const Format kKineto{"Kineto", read_kineto, nullptr, join_trace<Timeline, trace_of>};

}  // namespace collsight::imports
