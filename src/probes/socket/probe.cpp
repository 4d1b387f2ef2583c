#include "probes/socket/probe.hpp"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <forward_list>
#include <memory>
#include <mutex>
#include <utility>

#include "probes/socket/connections.hpp"
#include "probes/socket/delay.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/warning.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::socket_probe {
namespace {

using format::SocketCall;

/// Short enough to place the start of a fault or a hang, at 720 bytes a second for each busy thread and
/// connection.
constexpr std::chrono::milliseconds kReportPeriod{100};
/// Each look at the level file may be a request to a shared file system.
constexpr std::chrono::milliseconds kLevelPeriod{1000};
/// A thorough sweep costs a system call for each connection.
constexpr unsigned kReportsPerThoroughSweep = 10;
/// The far end of a connection may not have spoken yet, so a search for the peer is repeated, ever more
/// rarely.
constexpr std::int64_t kFirstPeerIntervalNs = 100'000;
constexpr std::int64_t kLastPeerIntervalNs = 1'000'000'000;

/// Made on first need and never destroyed: the job's threads make calls during and after `exit`.
struct ProbeState {
  bool has_folder = !record::variable("COLLSIGHT_DIR").empty();
  std::optional<int> rank = record::launcher_rank();
  Connections connections{has_folder ? record::recording_folder() : ""};
  bool started = false;
  std::vector<format::SocketUseRecord> unwritten;
  std::uint64_t last_report_ticks = 0;
  unsigned reports = 0;
};

constinit std::mutex process_lock;
constinit ProbeState* process = nullptr;
constinit bool delay_is_chosen = false;
constinit pthread_key_t thread_end_key{};
constinit std::atomic<bool> is_loaded{false};

/// Holds the lock, and hides what the probe does meanwhile from the probe itself and from the job.
class SlowPath {
 public:
  SlowPath() : running_(self.running.exchange(Running::probe)) {
    ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
    process_lock.lock();
  }
  SlowPath(const SlowPath&) = delete;
  SlowPath& operator=(const SlowPath&) = delete;
  ~SlowPath() {
    process_lock.unlock();
    ::pthread_setcancelstate(cancel_state_, nullptr);
    self.running = running_;
    errno = errno_;
  }

 private:
  int errno_ = errno;
  Running running_;
  int cancel_state_ = 0;
};

ProbeState& the_process() {
  if (process == nullptr) process = new ProbeState;
  return *process;
}

void write_report() {
  std::vector<format::SocketUseRecord> uses;
  std::vector<std::uint32_t> ended_facts;
  {
    const SlowPath slow;
    ended_facts = process->connections.sweep(++process->reports % kReportsPerThoroughSweep == 0);
    uses.swap(process->unwritten);
    for (ThreadCounters& counters : ThreadCounters::all()) counters.report(process->last_report_ticks, uses);
    process->last_report_ticks = record::ticks();
  }
  for (const format::SocketUseRecord& use : uses) record::append(use);
  for (const std::uint32_t fact : ended_facts) record::retract_fact(fact);
}

bool choose_delay(const std::string& source, std::string_view text) {
  const auto parsed = parse_delay(text);
  if (const auto* fault = std::get_if<std::string>(&parsed)) {
    record::warn_once(source, source + ": " + *fault);
    return false;
  }
  // Other threads may be reading an earlier one, so all are kept.
  static auto& delays = *new std::forward_list<Delay>;
  const Delay& delay = delays.emplace_front(std::get<Delay>(parsed));
  current_delay = delay.length.count() > 0 ? &delay : nullptr;
  delay_is_chosen = true;
  return true;
}

void announce_peer() {
  const Delay* delay = current_delay;
  process->connections.announce(delay != nullptr ? delay->peer : std::nullopt);
}

void start() {
  process->started = true;
  if (!delay_is_chosen) choose_delay("COLLSIGHT_SOCKET_DELAY", record::variable("COLLSIGHT_SOCKET_DELAY"));
  announce_peer();
  if (!process->has_folder || !record::open("socket")) return;
  records_moves = record::requested_level() == format::Level::steps;
  record::repeat(kReportPeriod, write_report);
  record::poll_level(kLevelPeriod, [](std::optional<format::Level> level) {
    if (level) records_moves = level == format::Level::steps;
  });
  is_recording = true;
}

bool reaches_peer(const Delay& delay, SocketTotals& counts) {
  PeerSearch& search = counts.peer;
  if (search.delay != &delay) search = {.delay = &delay, .interval_ns = kFirstPeerIntervalNs};
  if (search.found || record::monotonic_ns() < search.next_ns) return search.found;
  const SlowPath slow;
  if (!process->has_folder && self.rank < 0) {
    record::warn_once("peer",
                      "a socket delay with peer= cannot tell other processes apart; "
                      "set COLLSIGHT_DIR to a folder that the ranks share");
  }
  search.found = process->connections.leads_to(counts.descriptor, *delay.peer);
  search.next_ns = record::monotonic_ns() + search.interval_ns;
  search.interval_ns = std::min(2 * search.interval_ns, kLastPeerIntervalNs);
  return search.found;
}

void end_thread(void* /*unused*/) noexcept {
  const SlowPath slow;
  if (self.counters == nullptr) return;
  try {
    if (is_recording) self.counters->report(record::ticks(), process->unwritten);
  } catch (const std::exception&) {
    record::count_dropped(1);
  }
  std::exchange(self.counters, nullptr)->release();
}

/// The parent's state may have been in mid-change, so the child abandons it.
void start_afresh_in_child() {
  std::construct_at(&process_lock);
  process = nullptr;
  is_recording = false;
  records_moves = false;
  self.counters = nullptr;
  ThreadCounters::forget_all_after_fork();
}

[[gnu::constructor]] void on_load() {
  is_loaded = ::pthread_key_create(&thread_end_key, end_thread) == 0 &&
              ::pthread_atfork(nullptr, nullptr, start_afresh_in_child) == 0;
}

[[gnu::destructor]] void remove_peer_notes() {
  if (self.running != Running::job || current_delay == nullptr) return;
  const SlowPath slow;
  if (process != nullptr) process->connections.announce(std::nullopt);
}

}  // namespace

bool claim_counters() noexcept {
  self.running = Running::probe;
  if (self.counters == nullptr) self.counters = ThreadCounters::claim();
  if (self.counters != nullptr) {
    ::pthread_setspecific(thread_end_key, self.counters);
  } else {
    record::count_dropped(1);
  }
  self.running = Running::job;
  return self.counters != nullptr;
}

SocketTotals* bind_counters(int descriptor, SocketCall call, const void* caller) noexcept try {
  if (!is_loaded) return nullptr;
  const int error = errno;
  const bool tcp = is_tcp(descriptor);
  errno = error;
  if (!tcp) {
    set_stamp(descriptor, kNotTcp);
    return nullptr;
  }
  if (!claim_counters()) return nullptr;

  const bool nccl = is_in_nccl(caller);
  const SlowPath slow;
  Connection* connection = the_process().connections.identify(descriptor, nccl);
  if (connection == nullptr) return nullptr;
  if (!process->started) start();
  if (self.rank >= 0) process->connections.assign(*connection, self.rank);
  if (!connection->rank && process->rank) process->connections.assign(*connection, *process->rank);

  SocketTotals* counts = self.counters->find(descriptor, call);
  if (counts == nullptr) counts = &self.counters->add(descriptor, call);
  if (is_recording) {
    self.counters->report(*counts, 0, process->unwritten);
    counts->fact = connection->fact_for(self.rank);
  }
  counts->stamp = connection->stamp;
  counts->rank = self.rank;
  counts->peer = {};
  return counts;
} catch (const std::exception&) {
  record::count_dropped(1);
  return nullptr;
}

bool apply_delay(const Delay& delay, SocketTotals& counts, std::uint64_t bytes) noexcept try {
  if (bytes < delay.min_bytes || !(counts.call == SocketCall::send ? delay.sends : delay.receives))
    return false;
  if (process == nullptr) return false;  // A signal handler forked during the call.
  if (delay.rank && delay.rank != (self.rank >= 0 ? self.rank : process->rank)) return false;
  if (delay.peer && !reaches_peer(delay, counts)) return false;
  const int error = errno;
  pause_for(delay.length);
  errno = error;
  return true;
} catch (const std::exception&) {
  return false;
}

bool change_delay(const char* text) noexcept try {
  const SlowPath slow;
  if (!choose_delay("collsight_socket_delay", text != nullptr ? text : "")) return false;
  if (process != nullptr) announce_peer();
  return true;
} catch (const std::exception&) {
  return false;
}

std::size_t read_totals(ThreadTotals* threads, std::size_t room) noexcept {
  const SlowPath slow;
  std::size_t count = 0;
  for (const ThreadCounters& counters : ThreadCounters::all()) {
    const std::optional<ThreadTotals> totals = counters.totals();
    if (totals && count < room) threads[count] = *totals;
    if (totals) ++count;
  }
  return count;
}

}  // namespace collsight::socket_probe
