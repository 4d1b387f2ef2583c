#include "probes/nccl/handle_map.hpp"

namespace collsight::nccl {
namespace {

/// About 35,000 in all: CUDA blocks a launch when about a thousand kernels are waiting.
constexpr std::size_t kKeptPerShard = 2048;

}  // namespace

void HandleMap::add(Handle ours, void* theirs, Life life) {
  Shard& shard = shard_of(ours);
  const std::scoped_lock lock(shard.mutex);
  shard.entries[ours.bits()] = {theirs, life};
  if (life == Life::until_stop) return;
  std::deque<std::uint64_t>& kept = shard.oldest_first[static_cast<std::size_t>(life)];
  kept.push_back(ours.bits());
  if (kept.size() <= kKeptPerShard) return;
  shard.entries.erase(kept.front());
  kept.pop_front();
}

void* HandleMap::find(Handle ours) {
  if (!ours) return nullptr;
  Shard& shard = shard_of(ours);
  const std::scoped_lock lock(shard.mutex);
  const auto entry = shard.entries.find(ours.bits());
  return entry == shard.entries.end() ? nullptr : entry->second.theirs;
}

void* HandleMap::stop(Handle ours) {
  Shard& shard = shard_of(ours);
  const std::scoped_lock lock(shard.mutex);
  const auto entry = shard.entries.find(ours.bits());
  if (entry == shard.entries.end()) return nullptr;
  void* theirs = entry->second.theirs;
  if (entry->second.life == Life::until_stop) shard.entries.erase(entry);
  return theirs;
}

}  // namespace collsight::nccl
