#include "probes/writer/lane.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "probes/format/records.hpp"
#include "probes/writer/supply.hpp"

namespace collsight::record {
namespace {

/// Threads that can record at once. Lanes that are never used cost no memory.
constexpr std::size_t kLanes = 4096;
constexpr std::uint32_t kIdsPerTake = 1024;
/// 256 KiB: one system call in about ten thousand records.
constexpr std::uint64_t kBlocksPerRing = 16;

constinit Lane no_lane;
constinit std::array<Lane, kLanes> lanes;
constinit std::atomic<std::size_t> lanes_used{0};
constinit std::atomic<std::uint32_t> unused_ids{kIdsPerTake};
constinit thread_local std::uint32_t this_thread = 0;

constinit std::atomic<bool> supplying{false};
constinit std::atomic<int> takers{0};
constinit std::atomic<std::uint64_t> next_block{0};
constinit std::atomic<std::uint64_t> offered{0};
constinit std::atomic<std::uint64_t> segment_blocks{1};
constinit std::array<std::atomic<format::Block*>, supply::kMostSegments> first_blocks{};
constinit std::atomic<std::uint64_t> drops{0};
constinit Bell maintainer_wakeup;

std::span<Lane> used_lanes() { return std::span(lanes).first(lanes_used.load()); }

bool is_among(const format::Block* block, std::span<const format::Block> blocks) {
  return std::less_equal<>{}(blocks.data(), block) && std::less<>{}(block, blocks.data() + blocks.size());
}

void release_lane(void* lane) {
  this_lane = &no_lane;
  static_cast<Lane*>(lane)->taken.store(false);
}

/// Its destructor frees a thread's lane when the thread ends.
const pthread_key_t* lane_key() {
  static pthread_key_t key{};
  static const bool kMade = ::pthread_key_create(&key, release_lane) == 0;
  return kMade ? &key : nullptr;
}

/// The calling thread's lane, or null if all are taken.
Lane* own_lane() {
  if (this_lane != &no_lane) return this_lane;
  for (std::size_t at = 0; at < kLanes; ++at) {
    Lane& lane = lanes[at];
    if (lane.taken.load(std::memory_order_relaxed) || lane.taken.exchange(true)) continue;
    std::size_t used = lanes_used.load();
    while (used <= at && !lanes_used.compare_exchange_weak(used, at + 1)) {
    }
    this_lane = &lane;
    this_thread = static_cast<std::uint32_t>(::syscall(SYS_gettid));
    if (const pthread_key_t* key = lane_key()) ::pthread_setspecific(*key, &lane);
    if (lane.capacity.load() != 0) append(format::ThreadChange{this_thread});
    return &lane;
  }
  return nullptr;
}

bool move_to_new_block(Lane& lane) {
  std::uint64_t number = next_block.load();
  format::Block* first = nullptr;
  const std::uint64_t per_segment = segment_blocks.load();
  do {
    if (number >= offered.load()) return false;
    first = first_blocks[number / per_segment % supply::kMostSegments].load();
  } while (!next_block.compare_exchange_weak(number, number + 1));

  // The maintainer takes a block for finished once it has its magic and no lane points to it.
  format::Block* block = first + number % per_segment;
  lane.block.store(block);
  lane.used = 0;
  lane.capacity.store(format::kBlockWords);
  block->header.thread = this_thread;
  block->header.ticks = ticks();
  std::atomic_ref(block->header.magic).store(format::kBlockMagic);
  if (number % kBlocksPerRing == kBlocksPerRing - 1) maintainer_wakeup.ring();
  return true;
}

}  // namespace

constinit thread_local Lane* this_lane = &no_lane;

Lane* take_block(std::size_t words) noexcept {
  if (!supplying.load(std::memory_order_relaxed)) return nullptr;
  const int callers_errno = errno;
  ++takers;
  Lane* lane = nullptr;
  if (supplying.load()) {
    lane = own_lane();
    if (lane == nullptr || (lane->used + words > lane->capacity.load() && !move_to_new_block(*lane))) {
      lane = nullptr;
      supply::drop(1);
    }
  }
  --takers;
  errno = callers_errno;
  return lane;
}

std::uint32_t take_ids() noexcept {
  std::uint32_t first = 0;
  while (first == 0) first = unused_ids.fetch_add(kIdsPerTake);
  if (Lane* lane = own_lane()) {
    lane->next_id = first + 1;
    lane->id_limit = first + kIdsPerTake;
  }
  return first;
}

namespace supply {

Bell& bell() noexcept { return maintainer_wakeup; }

void begin(std::uint64_t blocks_per_segment) noexcept {
  for (Lane& lane : used_lanes()) lane.capacity.store(0);
  offered = 0;
  next_block = 0;
  drops = 0;
  segment_blocks = blocks_per_segment;
  supplying = true;
}

void offer(std::uint64_t end, format::Block* first) noexcept {
  first_blocks[(end - 1) / segment_blocks % kMostSegments] = first;
  offered = end;
}

void end() noexcept {
  constexpr std::int64_t kPatienceNs = 200'000'000;
  supplying = false;
  offered = 0;
  const std::int64_t deadline = monotonic_ns() + kPatienceNs;
  while (takers.load() != 0 && monotonic_ns() < deadline) ::sched_yield();
  for (Lane& lane : used_lanes()) lane.capacity.store(0);
}

std::uint64_t taken() noexcept { return next_block.load(); }

std::vector<const format::Block*> held() {
  std::vector<const format::Block*> blocks;
  for (const Lane& lane : used_lanes()) blocks.push_back(lane.block.load());
  return blocks;
}

bool may_write(std::span<const format::Block> blocks) noexcept {
  if (takers.load() != 0) return true;
  const std::span<Lane> all = used_lanes();
  return std::any_of(all.begin(), all.end(),
                     [blocks](const Lane& lane) { return is_among(lane.block.load(), blocks); });
}

void evict(std::span<const format::Block> blocks) noexcept {
  for (Lane& lane : used_lanes()) {
    if (is_among(lane.block.load(), blocks)) lane.capacity.store(0);
  }
}

void drop(std::uint64_t events) noexcept { drops.fetch_add(events, std::memory_order_relaxed); }
std::uint64_t dropped() noexcept { return drops.load(std::memory_order_relaxed); }

void forget_parent() noexcept {
  supplying = false;
  takers = 0;
  for (Lane& lane : used_lanes()) {
    lane.capacity = 0;
    lane.block = nullptr;
    lane.taken = &lane == this_lane;
  }
  this_thread = static_cast<std::uint32_t>(::syscall(SYS_gettid));
}

}  // namespace supply
}  // namespace collsight::record
