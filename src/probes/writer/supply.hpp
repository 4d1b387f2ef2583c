// Where cursors get their blocks: the side of cursor.hpp that the maintainer sees. Blocks are numbered from 0
// in the order in which they are handed out, straight through the segments.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "probes/writer/background.hpp"
#include "probes/writer/cursor.hpp"

namespace collsight::record::supply {

/// How many blocks may be on offer at once.
constexpr std::uint64_t kMostOffered = 1024;

/// Notified every so many blocks taken, and for each of the last on offer.
Wakeup& wakeup() noexcept;

void begin() noexcept;

/// Makes `blocks` free to take, after those that were offered before.
void offer(std::span<format::Block> blocks) noexcept;

/// Takes back the blocks from `end` on, as far as no thread has them. Gives the end of the offer.
std::uint64_t withdraw(std::uint64_t end) noexcept;

/// Takes back what is on offer and makes every cursor leave its block. Later events are not drops.
void end() noexcept;

[[nodiscard]] std::uint64_t taken() noexcept;

/// The blocks that cursors point to.
[[nodiscard]] std::vector<const format::Block*> held();

/// Whether a thread may still write among `blocks`.
[[nodiscard]] bool may_write(std::span<const format::Block> blocks) noexcept;

/// Makes the cursors that are among `blocks` leave at their next record.
void evict(std::span<const format::Block> blocks) noexcept;

[[nodiscard]] std::uint64_t dropped() noexcept;

/// In a forked child, which has neither the other threads nor the mappings.
void forget_parent() noexcept;

}  // namespace collsight::record::supply
