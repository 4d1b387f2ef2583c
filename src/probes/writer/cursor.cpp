#include "probes/writer/cursor.hpp"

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

/// Threads that can record at once. Cursors that are never used cost no memory.
constexpr std::size_t kCursors = 4096;
constexpr std::uint32_t kIdsPerTake = 1024;
/// 256 KiB: one system call in about ten thousand records.
constexpr std::uint64_t kBlocksPerWakeup = 16;

constinit WriteCursor no_cursor;
constinit std::array<WriteCursor, kCursors> cursors;
constinit std::atomic<std::size_t> cursors_used{0};
constinit std::atomic<std::uint32_t> unused_ids{kIdsPerTake};
constinit thread_local std::uint32_t this_thread = 0;

constinit std::atomic<bool> supplying{false};
constinit std::atomic<int> takers{0};
constinit std::atomic<std::uint64_t> next_block{0};
constinit std::atomic<std::uint64_t> offered{0};
constinit std::array<std::atomic<format::Block*>, supply::kMostOffered> offered_blocks{};
constinit std::atomic<std::uint64_t> drops{0};
constinit Wakeup maintainer_wakeup;

std::span<WriteCursor> used_cursors() { return std::span(cursors).first(cursors_used.load()); }

bool is_among(const format::Block* block, std::span<const format::Block> blocks) {
  return std::less_equal<>{}(blocks.data(), block) && std::less<>{}(block, blocks.data() + blocks.size());
}

void release_cursor(void* cursor) {
  this_cursor = &no_cursor;
  static_cast<WriteCursor*>(cursor)->taken.store(false);
}

/// Its destructor frees a thread's cursor when the thread ends.
const pthread_key_t* cursor_key() {
  static pthread_key_t key{};
  static const bool kMade = ::pthread_key_create(&key, release_cursor) == 0;
  return kMade ? &key : nullptr;
}

/// The calling thread's cursor, or null if all are taken.
WriteCursor* own_cursor() {
  if (this_cursor != &no_cursor) return this_cursor;
  for (std::size_t at = 0; at < kCursors; ++at) {
    WriteCursor& cursor = cursors[at];
    if (cursor.taken.load(std::memory_order_relaxed) || cursor.taken.exchange(true)) continue;
    std::size_t used = cursors_used.load();
    while (used <= at && !cursors_used.compare_exchange_weak(used, at + 1)) {
    }
    this_cursor = &cursor;
    this_thread = thread_id();
    if (const pthread_key_t* key = cursor_key()) ::pthread_setspecific(*key, &cursor);
    if (cursor.capacity.load() != 0) append(format::ThreadChange{this_thread});
    return &cursor;
  }
  return nullptr;
}

bool move_to_new_block(WriteCursor& cursor) {
  std::uint64_t number = next_block.load();
  format::Block* block = nullptr;
  std::uint64_t end = 0;
  do {
    end = offered.load();
    if (number >= end) return false;
    block = offered_blocks[number % supply::kMostOffered].load();
  } while (!next_block.compare_exchange_weak(number, number + 1));

  // The maintainer takes a block for finished once it has its magic and no cursor points to it.
  cursor.block.store(block);
  cursor.used = 0;
  cursor.capacity.store(format::kBlockWords);
  block->header.thread = this_thread;
  block->header.ticks = ticks();
  std::atomic_ref(block->header.magic).store(format::kBlockMagic);
  if (number % kBlocksPerWakeup == kBlocksPerWakeup - 1 || end - number < kBlocksPerWakeup)
    maintainer_wakeup.notify();
  return true;
}

/// After this, every thread that takes a block has seen what was stored before. False on a time-out.
bool wait_for_takers() {
  constexpr std::int64_t kTimeoutNs = 200'000'000;
  const std::int64_t deadline = monotonic_ns() + kTimeoutNs;
  while (takers.load() != 0) {
    if (monotonic_ns() >= deadline) return false;
    ::sched_yield();
  }
  return true;
}

}  // namespace

constinit thread_local WriteCursor* this_cursor = &no_cursor;

std::uint32_t thread_id() noexcept { return static_cast<std::uint32_t>(::syscall(SYS_gettid)); }

WriteCursor* take_block(std::size_t words) noexcept {
  if (!supplying.load(std::memory_order_relaxed)) return nullptr;
  const int callers_errno = errno;
  ++takers;
  WriteCursor* cursor = nullptr;
  if (supplying.load()) {
    cursor = own_cursor();
    if (cursor == nullptr ||
        (cursor->used + words > cursor->capacity.load() && !move_to_new_block(*cursor))) {
      cursor = nullptr;
      count_dropped(1);
    }
  }
  --takers;
  errno = callers_errno;
  return cursor;
}

std::uint32_t take_ids() noexcept {
  std::uint32_t first = 0;
  while (first == 0) first = unused_ids.fetch_add(kIdsPerTake);
  if (WriteCursor* cursor = own_cursor()) {
    cursor->next_id = first + 1;
    cursor->id_limit = first + kIdsPerTake;
  }
  return first;
}

void count_dropped(std::uint64_t events) noexcept { drops.fetch_add(events, std::memory_order_relaxed); }

namespace supply {

Wakeup& wakeup() noexcept { return maintainer_wakeup; }

void begin() noexcept {
  for (WriteCursor& cursor : used_cursors()) cursor.capacity.store(0);
  offered = 0;
  next_block = 0;
  drops = 0;
  supplying = true;
}

void offer(std::span<format::Block> blocks) noexcept {
  std::uint64_t end = offered.load();
  for (format::Block& block : blocks) {
    offered_blocks[end++ % kMostOffered].store(&block, std::memory_order_relaxed);
  }
  offered = end;
}

std::uint64_t withdraw(std::uint64_t end) noexcept {
  const std::uint64_t before = offered.exchange(end);
  offered = end == before || wait_for_takers() ? std::max(end, taken()) : before;
  return offered;
}

void end() noexcept {
  supplying = false;
  offered = 0;
  wait_for_takers();
  for (WriteCursor& cursor : used_cursors()) cursor.capacity.store(0);
}

std::uint64_t taken() noexcept { return next_block.load(); }

std::vector<const format::Block*> held() {
  std::vector<const format::Block*> blocks;
  for (const WriteCursor& cursor : used_cursors()) blocks.push_back(cursor.block.load());
  return blocks;
}

bool may_write(std::span<const format::Block> blocks) noexcept {
  if (takers.load() != 0) return true;
  return std::ranges::any_of(
      used_cursors(), [blocks](const WriteCursor& cursor) { return is_among(cursor.block.load(), blocks); });
}

void evict(std::span<const format::Block> blocks) noexcept {
  for (WriteCursor& cursor : used_cursors()) {
    if (is_among(cursor.block.load(), blocks)) cursor.capacity.store(0);
  }
}

std::uint64_t dropped() noexcept { return drops.load(std::memory_order_relaxed); }

void forget_parent() noexcept {
  supplying = false;
  takers = 0;
  for (WriteCursor& cursor : used_cursors()) {
    cursor.capacity = 0;
    cursor.block = nullptr;
    cursor.taken = &cursor == this_cursor;
  }
  this_thread = thread_id();
}

}  // namespace supply
}  // namespace collsight::record
