#include "switchboard.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <mutex>

#include "base/error.hpp"
#include "probes/nccl/translate.hpp"

namespace collsight::benchmark::switchboard {
namespace {

/// A proxy thread may finish an event after the switch, so each handle carries its line, in bits that neither
/// pointers nor collsight's handles use here.
constexpr unsigned kLineShift = 52;
constexpr std::size_t kLines = 16;

struct alignas(64) Rank {
  nccl::InitArguments comm;
  std::array<void*, kLines> contexts{};
  std::array<int, kLines> masks{};
  std::atomic<int> channels{0};
};

std::mutex ranks_mutex;
std::vector<Rank*> all_ranks;
std::array<const nccl::PluginV5*, kLines> plugins{};
std::size_t lines = 0;
std::atomic<std::size_t> chosen{0};

std::size_t line_of(void* handle) {
  return std::bit_cast<std::uintptr_t>(handle) >> kLineShift & (kLines - 1);
}

/// Adds the line to a handle, or takes it off.
void* toggled(void* handle, std::size_t line) {
  return handle == nullptr ? nullptr
                           : std::bit_cast<void*>(std::bit_cast<std::uintptr_t>(handle) ^ line << kLineShift);
}

int init(void** context, std::uint64_t id, int* mask, const char* /*name*/, int nodes, int ranks, int rank,
         nccl::Logger /*logger*/) {
  *mask = 0;
  *context = nullptr;
  if (ranks == 1) return 0;
  const std::scoped_lock lock(ranks_mutex);
  *context = all_ranks.emplace_back(
      new Rank{{.mask = mask, .id = id, .nodes = nodes, .ranks = ranks, .rank = rank}});
  return 0;
}

int start(void* context, void** handle, nccl::Event* event) {
  Rank& rank = *static_cast<Rank*>(context);
  const std::size_t line =
      event->parent != nullptr ? line_of(event->parent) : chosen.load(std::memory_order_relaxed);
  event->parent = toggled(event->parent, line);
  if (void** group = nccl::group_of(*event)) *group = toggled(*group, line);
  if (event->type == nccl::kCollective && rank.channels.load(std::memory_order_relaxed) == 0) {
    rank.channels = event->collective.channels;
  }
  *handle = nullptr;
  plugins[line]->start(rank.contexts[line], handle, event);
  *handle = toggled(*handle, line);
  return 0;
}

int stop(void* handle) { return plugins[line_of(handle)]->stop(toggled(handle, line_of(handle))); }

int state(void* handle, int state, nccl::StateArguments* arguments) {
  return plugins[line_of(handle)]->state(toggled(handle, line_of(handle)), state, arguments);
}

int finalize(void* /*context*/) { return 0; }

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const nccl::PluginV5 ncclProfiler_v5{
    "switchboard", init, start, stop, state, finalize};

std::size_t connect(const Contender& contender) {
  if (all_ranks.empty()) throw Error("NCCL did not load the profiler; it must be 2.28 or later");
  if (lines == kLines) throw Error("at most {} contenders fit", kLines);
  plugins[lines] = &contender.plugin();
  for (Rank* rank : all_ranks) {
    nccl::InitArguments comm = rank->comm;
    comm.mask = &rank->masks[lines];
    rank->contexts[lines] = contender.init(comm);
  }
  return lines++;
}

std::vector<void*> contexts_of(std::size_t line) {
  std::vector<void*> contexts;
  contexts.reserve(all_ranks.size());
  for (const Rank* rank : all_ranks) contexts.push_back(rank->contexts[line]);
  return contexts;
}

bool choose(std::optional<std::size_t> line) {
  if (line) chosen = *line;
  for (Rank* rank : all_ranks)
    std::atomic_ref(*rank->comm.mask) = line ? std::atomic_ref(rank->masks[*line]).load() : 0;
  return (*all_ranks.front()->comm.mask & nccl::kKernelChannel) != 0;
}

int channels() { return all_ranks.front()->channels; }

}  // namespace collsight::benchmark::switchboard
