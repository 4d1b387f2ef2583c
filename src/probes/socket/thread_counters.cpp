#include "probes/socket/thread_counters.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "probes/writer/clock.hpp"

namespace collsight::socket_probe {
namespace {

/// Alive at once. Only the ledgers in use take memory.
constexpr std::size_t kMostThreads = 4096;
constinit std::array<Ledger, kMostThreads> ledgers{};
constinit std::atomic<std::size_t> ledgers_touched{0};

format::SocketUse totals_of(const Tally& tally) {
  return {.delayed_calls = static_cast<std::uint32_t>(tally.delayed_calls.get()),
          .first_ticks = tally.first_ticks.get(),
          .last_ticks = tally.last_ticks.get(),
          .calls = tally.calls.get(),
          .would_block = tally.would_block.get(),
          .bytes = tally.bytes.get(),
          .busy_ticks = tally.busy_ticks.get(),
          .moving_ticks = tally.moving_ticks.get()};
}

}  // namespace

Ledger* Ledger::claim() {
  for (std::size_t index = 0; index < kMostThreads; ++index) {
    Ledger& ledger = ledgers[index];
    Use expected = Use::free;
    if (!ledger.use_.compare_exchange_strong(expected, Use::claimed)) continue;
    std::size_t touched = ledgers_touched.load();
    while (touched <= index && !ledgers_touched.compare_exchange_weak(touched, index + 1)) {
    }
    ledger.thread_ = static_cast<std::uint32_t>(::syscall(SYS_gettid));
    ledger.waiting_in_ = nullptr;
    ledger.buckets_ = {};
    for (unsigned call = kFirstWait; call <= kLastWait; ++call) {
      std::construct_at(&ledger.waits_[call - kFirstWait])->call = static_cast<format::SocketCall>(call);
    }
    ledger.use_ = Use::ready;
    return &ledger;
  }
  return nullptr;
}

void Ledger::release() {
  for (Tally*& first : buckets_) {
    while (first != nullptr) delete std::exchange(first, first->next);
  }
  use_ = Use::free;
}

std::span<Ledger> Ledger::all() { return {ledgers.data(), ledgers_touched.load()}; }

void Ledger::forget_all_after_fork() {
  for (Ledger& ledger : all()) ledger.use_ = Use::free;
}

Tally& Ledger::add(int descriptor, format::SocketCall call) {
  Tally*& first = buckets_[static_cast<unsigned>(descriptor) % kBuckets];
  first = new Tally{.descriptor = descriptor, .call = call, .next = first};
  return *first;
}

std::optional<ThreadTotals> Ledger::totals() const {
  if (use_ != Use::ready) return std::nullopt;
  std::optional<ThreadTotals> sums;
  for (const Tally* first : buckets_) {
    for (const Tally* tally = first; tally != nullptr; tally = tally->next) {
      if (!sums) sums = {.thread = static_cast<std::int32_t>(thread_)};
      sums->rank = std::max(sums->rank, tally->rank);
      const bool sends = tally->call == format::SocketCall::send;
      if (!sends && tally->call != format::SocketCall::recv) continue;
      (sends ? sums->send_calls : sums->recv_calls) += tally->calls.get();
      (sends ? sums->send_bytes : sums->recv_bytes) += tally->bytes.get();
      sums->delayed_calls += tally->delayed_calls.get();
    }
  }
  return sums;
}

void Ledger::report(std::uint64_t blocked_before, std::vector<format::SocketUse>& uses) {
  if (use_ != Use::ready) return;
  for (Tally& tally : waits_) report(tally, blocked_before, uses);
  for (Tally* first : buckets_) {
    for (Tally* tally = first; tally != nullptr; tally = tally->next) report(*tally, blocked_before, uses);
  }
}

void Ledger::report(Tally& tally, std::uint64_t blocked_before, std::vector<format::SocketUse>& uses) {
  // If the thread was preempted in mid-change, one call is split over two records. Their sum is still right.
  constexpr int kAttempts = 16;
  format::SocketUse totals{};
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::uint64_t version = tally.version.get();
    totals = totals_of(tally);
    if (waiting_in_.load(std::memory_order_acquire) == &tally) {
      const std::uint64_t since = waiting_since_.get();
      if (since < blocked_before) {
        if (totals.calls == tally.reported.calls) totals.first_ticks = since;
        totals.last_ticks = record::ticks();
        totals.busy_ticks += totals.last_ticks - since;
      }
    }
    if (version % 2 == 0 && tally.version.get() == version) break;
  }

  const format::SocketUse& before = tally.reported;
  totals.busy_ticks = std::max(totals.busy_ticks, before.busy_ticks);
  totals.last_ticks = std::max(totals.last_ticks, before.last_ticks);
  if (totals.calls == before.calls && totals.busy_ticks == before.busy_ticks &&
      totals.bytes == before.bytes) {
    return;
  }
  uses.push_back({.connection = tally.fact,
                  .thread = thread_,
                  .call = tally.call,
                  .delayed_calls = totals.delayed_calls - before.delayed_calls,
                  .first_ticks = std::min(std::max(totals.first_ticks, before.last_ticks), totals.last_ticks),
                  .last_ticks = totals.last_ticks,
                  .calls = totals.calls - before.calls,
                  .would_block = totals.would_block - before.would_block,
                  .bytes = totals.bytes - before.bytes,
                  .busy_ticks = totals.busy_ticks - before.busy_ticks,
                  .moving_ticks = totals.moving_ticks - before.moving_ticks});
  tally.reported = totals;
  tally.reported_calls.set(totals.calls);
}

}  // namespace collsight::socket_probe
