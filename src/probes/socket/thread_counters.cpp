#include "probes/socket/thread_counters.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "probes/writer/cursor.hpp"

namespace collsight::socket_probe {
namespace {

constinit std::array<ThreadCounters, kMostThreads> all_counters{};
constinit std::atomic<std::size_t> counters_touched{0};

format::SocketUseRecord totals_of(const SocketTotals& counts) {
  return {.delayed_calls = static_cast<std::uint32_t>(counts.delayed_calls.get()),
          .first_ticks = counts.first_ticks.get(),
          .last_ticks = counts.last_ticks.get(),
          .calls = counts.calls.get(),
          .would_block = counts.would_block.get(),
          .bytes = counts.bytes.get(),
          .busy_ticks = counts.busy_ticks.get(),
          .moving_ticks = counts.moving_ticks.get()};
}

}  // namespace

ThreadCounters* ThreadCounters::claim() {
  for (std::size_t index = 0; index < kMostThreads; ++index) {
    ThreadCounters& counters = all_counters[index];
    Use expected = Use::free;
    if (!counters.use_.compare_exchange_strong(expected, Use::claimed)) continue;
    std::size_t touched = counters_touched.load();
    while (touched <= index && !counters_touched.compare_exchange_weak(touched, index + 1)) {
    }
    counters.thread_ = record::thread_id();
    counters.waiting_in_ = nullptr;
    counters.buckets_ = {};
    for (unsigned call = kFirstWait; call <= kLastWait; ++call) {
      std::construct_at(&counters.waits_[call - kFirstWait])->call = static_cast<format::SocketCall>(call);
    }
    counters.use_ = Use::ready;
    return &counters;
  }
  return nullptr;
}

void ThreadCounters::release() {
  for (SocketTotals*& first : buckets_) {
    while (first != nullptr) delete std::exchange(first, first->next);
  }
  use_ = Use::free;
}

std::span<ThreadCounters> ThreadCounters::all() { return {all_counters.data(), counters_touched.load()}; }

void ThreadCounters::forget_all_after_fork() {
  for (ThreadCounters& counters : all()) counters.use_ = Use::free;
}

SocketTotals& ThreadCounters::add(int descriptor, format::SocketCall call) {
  SocketTotals*& first = buckets_[static_cast<unsigned>(descriptor) % kBuckets];
  first = new SocketTotals{.descriptor = descriptor, .call = call, .next = first};
  return *first;
}

std::optional<ThreadTotals> ThreadCounters::totals() const {
  if (use_ != Use::ready) return std::nullopt;
  std::optional<ThreadTotals> sums;
  for (const SocketTotals* first : buckets_) {
    for (const SocketTotals* counts = first; counts != nullptr; counts = counts->next) {
      if (!sums) sums = {.thread = static_cast<std::int32_t>(thread_)};
      sums->rank = std::max(sums->rank, counts->rank);
      const bool sends = counts->call == format::SocketCall::send;
      if (!sends && counts->call != format::SocketCall::recv) continue;
      (sends ? sums->send_calls : sums->recv_calls) += counts->calls.get();
      (sends ? sums->send_bytes : sums->recv_bytes) += counts->bytes.get();
      sums->delayed_calls += counts->delayed_calls.get();
    }
  }
  return sums;
}

void ThreadCounters::report(std::uint64_t blocked_before, std::vector<format::SocketUseRecord>& uses) {
  if (use_ != Use::ready) return;
  for (SocketTotals& counts : waits_) report(counts, blocked_before, uses);
  for (SocketTotals* first : buckets_) {
    for (SocketTotals* counts = first; counts != nullptr; counts = counts->next)
      report(*counts, blocked_before, uses);
  }
}

void ThreadCounters::report(SocketTotals& counts, std::uint64_t blocked_before,
                            std::vector<format::SocketUseRecord>& uses) {
  // If the thread was preempted in mid-change, one call is split over two records. Their sum is still right.
  constexpr int kAttempts = 16;
  format::SocketUseRecord totals{};
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::uint64_t version = counts.version.get();
    totals = totals_of(counts);
    if (waiting_in_.load(std::memory_order_acquire) == &counts) {
      const std::uint64_t since = waiting_since_.get();
      if (since < blocked_before) {
        if (totals.calls == counts.reported.calls) totals.first_ticks = since;
        totals.last_ticks = record::ticks();
        totals.busy_ticks += totals.last_ticks - since;
      }
    }
    if (version % 2 == 0 && counts.version.get() == version) break;
  }

  const format::SocketUseRecord& before = counts.reported;
  totals.busy_ticks = std::max(totals.busy_ticks, before.busy_ticks);
  totals.last_ticks = std::max(totals.last_ticks, before.last_ticks);
  if (totals.calls == before.calls && totals.busy_ticks == before.busy_ticks &&
      totals.bytes == before.bytes) {
    return;
  }
  uses.push_back({.connection = counts.fact,
                  .thread = thread_,
                  .call = counts.call,
                  .delayed_calls = totals.delayed_calls - before.delayed_calls,
                  .first_ticks = std::min(std::max(totals.first_ticks, before.last_ticks), totals.last_ticks),
                  .last_ticks = totals.last_ticks,
                  .calls = totals.calls - before.calls,
                  .would_block = totals.would_block - before.would_block,
                  .bytes = totals.bytes - before.bytes,
                  .busy_ticks = totals.busy_ticks - before.busy_ticks,
                  .moving_ticks = totals.moving_ticks - before.moving_ticks});
  counts.reported = totals;
  counts.reported_calls.set(totals.calls);
}

}  // namespace collsight::socket_probe
