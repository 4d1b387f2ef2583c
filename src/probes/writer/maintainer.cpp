#include "probes/writer/maintainer.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "probes/format/records.hpp"
#include "probes/writer/supply.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::record {
namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;
constexpr std::int64_t kPeriodNs = kSecondNs / 10;
/// Clock pairs come at doubling intervals up to this, so that a short life still gives the counter's rate.
constexpr std::int64_t kLongestClockGapNs = 4 * kSecondNs;
/// A record's 48 bits of time reach 13 hours from its block's at 3 GHz.
constexpr std::int64_t kLongestBlockNs = 3600 * kSecondNs;
/// After this, a thread that was told to leave a block is no longer in the middle of a record.
constexpr std::int64_t kEvictionGraceNs = 5 * kSecondNs;

constexpr std::uint64_t kBlocksPerMiB = (1U << 20U) / format::kBlockBytes;
/// Reserved blocks cost disk but no memory, and carry a burst while the maintainer waits for a CPU.
constexpr std::uint64_t kLeastReserve = 8 * kBlocksPerMiB;
/// With the threads' unfilled blocks, a killed process then leaves at most 16 MiB unused.
constexpr std::uint64_t kMostReserve = 15 * kBlocksPerMiB;
static_assert(kMostReserve <= supply::kMostOffered);
/// The reserve is topped up once this part of it has been taken.
constexpr std::uint64_t kTopUpOneIn = 8;
constexpr std::uint64_t kReservedPeriods = 32;
constexpr std::uint64_t kLeastFaulted = 8;
constexpr std::uint64_t kMostFaulted = 3 * kBlocksPerMiB;

}  // namespace

Maintainer::Maintainer(Destination destination, std::string folder, std::shared_ptr<Facts> facts)
    : summary_(destination),
      chain_(std::move(destination)),
      folder_(std::move(folder)),
      facts_(std::move(facts)),
      began_ns_(monotonic_ns()) {
  supply::begin();
  reserve_ahead(0);
}

void Maintainer::measure_pace(std::int64_t now_ns, std::uint64_t taken) {
  if (now_ns - window_start_ns_ >= kPeriodNs) {
    last_window_blocks_ = taken - std::exchange(window_first_, taken);
    window_start_ns_ = now_ns;
  }
  pace_ = std::max(last_window_blocks_, taken - window_first_);
}

void Maintainer::reserve_ahead(std::uint64_t taken) {
  const std::uint64_t wanted =
      std::min(std::clamp(kReservedPeriods * pace_, kLeastReserve, kMostReserve), chain_.most_ahead());
  // What the threads may take while a segment is being ended.
  const std::uint64_t margin = std::clamp<std::uint64_t>(pace_, 2, kBlocksPerMiB);
  if (chain_.copy_met_full_disk()) chain_.use_small_segments(margin);
  if (chain_.reserved() - taken > wanted - wanted / kTopUpOneIn) return;
  while (const int error = chain_.reserve(taken + wanted)) {
    const bool full = is_out_of_space(error);
    warn_once("disk", "no more room to record in " + folder_ + ": " + std::generic_category().message(error) +
                          "; the job runs on, and " +
                          (full ? "new events replace the oldest, or " : "events ") +
                          "are counted as dropped");
    if (!full || !(chain_.make_room() || chain_.use_small_segments(margin))) break;
  }
}

void Maintainer::fault_ahead() {
  const std::uint64_t taken = supply::taken();
  const std::uint64_t end =
      std::min(taken + std::clamp(2 * pace_, kLeastFaulted, kMostFaulted), chain_.reserved());
  faulted_ = std::min(faulted_, chain_.reserved());
  // When the threads have caught up, faulting just ahead of them would only contend with them.
  if (faulted_ < taken) faulted_ = std::max(taken, end - std::min(end, kBlocksPerMiB));
  while (faulted_ < end) {
    const std::span<format::Block> blocks = chain_.blocks(faulted_, end - faulted_);
    if (blocks.empty()) return;
    fault_in(blocks);
    faulted_ += blocks.size();
  }
}

void Maintainer::seal(std::uint64_t number, format::Block& block) {
  const std::uint64_t used = std::atomic_ref(block.header.used).load(std::memory_order_acquire);
  const std::size_t sealed = format::sealed_words(block.header.seal);
  if (used <= sealed || used > format::kBlockWords) return;
  std::atomic_ref(block.header.seal)
      .store(format::make_seal(block.header, std::span(block.words).first(used)));
  chain_.block_changed(number);
  summary_.add(block, sealed, used, read_clocks());
}

void Maintainer::seal_begun(std::int64_t now_ns, std::uint64_t taken) {
  for (; seen_ < taken; ++seen_) begun_.push_back({seen_, now_ns});
  const auto is_marked = [this](const Begun& begun) {
    const std::span<format::Block> block = chain_.blocks(begun.number, 1);
    return block.empty() || std::atomic_ref(block[0].header.magic).load() != 0;
  };
  // A cursor points to its block before it marks it, so the marks must be read before the cursors.
  const auto marked = std::stable_partition(begun_.begin(), begun_.end(), is_marked);
  std::vector<Begun> unfinished(marked, begun_.end());
  const std::vector<const format::Block*> held = supply::held();

  std::span<format::Block> finished;
  for (Begun& begun : std::span(begun_.begin(), marked)) {
    const std::span<format::Block> block = chain_.blocks(begun.number, 1);
    if (block.empty() && !begun.evicted && begun.since_ns == now_ns) summary_.lose(now_ns);
    if (block.empty()) continue;
    seal(begun.number, block[0]);
    const bool in_use = std::find(held.begin(), held.end(), block.data()) != held.end();
    if (in_use && !(begun.evicted && now_ns - begun.since_ns > kEvictionGraceNs)) {
      const bool left_behind = begun.number < chain_.segment_start(taken);
      if (!begun.evicted && (left_behind || now_ns - begun.since_ns > kLongestBlockNs)) {
        begun = {begun.number, now_ns, true};
        supply::evict(block);
      }
      unfinished.push_back(begun);
    } else if (finished.data() + finished.size() == block.data() && finished.size() < kBlocksPerMiB) {
      finished = {finished.data(), finished.size() + 1};
    } else {
      if (!finished.empty()) page_out(finished);
      finished = block;
    }
  }
  if (!finished.empty()) page_out(finished);
  begun_ = std::move(unfinished);
}

void Maintainer::report(format::WriterState state) {
  const std::uint64_t now = ticks();
  const std::uint64_t dropped = supply::dropped();
  if (dropped > status_.dropped) summary_.lose(monotonic_ns());
  status_ = {now, dropped, dropped > status_.dropped ? now : status_.last_drop_ticks,
             chain_.deleted_segments(), state};
  chain_.set_status(status_, seen_);
}

std::chrono::nanoseconds Maintainer::pass() {
  if (lost_) return std::chrono::hours{1};
  const std::int64_t now_ns = monotonic_ns();
  const std::uint64_t taken = supply::taken();
  if (taken == seen_ && supply::dropped() == status_.dropped && now_ns < next_pass_ns_) {
    report(format::WriterState::open);
    return kSignPeriod;
  }
  if (now_ns - window_start_ns_ >= kPeriodNs && chain_.lost()) {
    warn_once("disk", "the recording in " + folder_ + " was deleted; the job runs on unrecorded");
    finish(format::WriterState::closed);
    lost_ = true;
    return {};
  }
  measure_pace(now_ns, taken);
  reserve_ahead(taken);
  seal_begun(now_ns, taken);
  std::uint64_t oldest_begun = taken;
  for (const Begun& begun : begun_) oldest_begun = std::min(oldest_begun, begun.number);
  chain_.finish_before(oldest_begun);

  const std::uint64_t segment = chain_.segment_start(taken);
  facts_due_ |= std::exchange(facts_segment_, segment) != segment || supply::dropped() > status_.dropped;
  if (supply::taken() < chain_.reserved()) {
    if (std::exchange(facts_due_, false)) facts_->repeat_standing();
    if (now_ns >= next_clock_ns_) append(format::ClockRecord{read_clocks()});
  }
  if (now_ns >= next_clock_ns_) {
    next_clock_ns_ = now_ns + std::clamp(now_ns - began_ns_, kSecondNs / 100, kLongestClockGapNs);
  }
  report(format::WriterState::open);
  fault_ahead();
  summary_.flush(status_);
  chain_.set_summary_bytes(summary_.bytes());
  next_pass_ns_ = std::min(now_ns + kPeriodNs, next_clock_ns_);
  return kSignPeriod;
}

void Maintainer::finish(format::WriterState state) {
  if (lost_) return;
  if (supply::taken() < chain_.reserved()) append(format::ClockRecord{read_clocks()});
  supply::end();
  const std::uint64_t taken = supply::taken();
  seal_begun(monotonic_ns(), taken);
  report(state);
  summary_.flush(status_);
  chain_.finish(taken);
}

}  // namespace collsight::record
