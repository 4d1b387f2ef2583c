#include "workflows/record/stacks/stack_watch.hpp"

#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <random>

#include "base/text.hpp"
#include "workflows/record/stacks/descendants.hpp"
#include "workflows/record/stacks/kernel_state.hpp"
#include "workflows/record/stacks/py_spy.hpp"
#include "workflows/record/stacks/rank_progress.hpp"
#include "workflows/record/stacks/stack_log.hpp"
#include "workflows/record/stacks/stack_plan.hpp"

namespace collsight::record {
namespace {

constexpr Nanos kProgressGap = std::chrono::milliseconds{500};
constexpr Nanos kFlushGap = std::chrono::seconds{5};
/// Looking for new ranks takes a part in this many of a core, and all samples together at most a quarter.
constexpr int kRestPerSearch = 300;
constexpr int kRestPerSample = 3;
/// A thread that is on a CPU may be doing honest work, or be about to enter a call that a stop would fail.
constexpr Nanos kStillDespiteRunning = std::chrono::seconds{60};
/// A stack that changes as it is read fails now and then. After this many in a row, the rank is left alone
/// for a while.
constexpr int kMostSpyFailures = 5;
constexpr Nanos kRestAfterFailures = std::chrono::seconds{60};

Nanos monotonic_now() { return std::chrono::steady_clock::now().time_since_epoch(); }

Nanos own_thread_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + Nanos{time.tv_nsec};
}

class WatchedRank {
 public:
  WatchedRank(pid_t process, RankProgress progress, const std::filesystem::path& folder)
      : process_(process),
        is_python_(runs_python(process)),
        progress_(std::move(progress)),
        plan_(monotonic_now()),
        log_(folder, process) {}

  void follow(PySpy& spy) {
    plan_.note_events(monotonic_now(), progress_.new_events());
    if (progress_.is_rank() && plan_.take_standstill_turn(monotonic_now())) look_at_standstill(spy);
  }

  [[nodiscard]] Nanos next_sample() const {
    return is_python_ && progress_.is_rank() ? std::max(plan_.next_sample(), left_alone_until_)
                                             : Nanos::max();
  }

  /// Gives py-spy's CPU time.
  Nanos sample(PySpy& spy, double chance) {
    const Nanos began = monotonic_now();
    SpyDump dump = spy.dump(process_, SpyDepth::python);
    plan_.note_sample(began, dump.cpu_time, chance);
    failures_ = dump.obstacle ? failures_ + 1 : 0;
    if (failures_ >= kMostSpyFailures) left_alone_until_ = began + kRestAfterFailures;
    std::erase_if(dump.stacks, [this](const ThreadStack& stack) {
      return stack.thread != static_cast<std::uint32_t>(process_) && !progress_.is_caller(stack.thread) &&
             !stack.has_interpreter;
    });
    // py-spy reads the stacks last, after it has found the interpreter.
    if (!dump.stacks.empty()) log_.add({monotonic_now(), std::move(dump.stacks)});
    return dump.cpu_time;
  }

  void flush() { log_.flush(); }

 private:
  void look_at_standstill(PySpy& spy) {
    std::vector<KernelState> threads = read_kernel_states(process_);
    const bool may_run = plan_.still_for(monotonic_now()) >= kStillDespiteRunning;
    const bool was_safe = survives_a_stop(threads, may_run);
    SpyDump dump =
        is_python_ ? spy.dump(process_, SpyDepth::python) : SpyDump{.obstacle = StackObstacle::not_python};
    log_.add({monotonic_now(), std::move(dump.stacks), std::move(threads), dump.obstacle});
    log_.flush();
    if (dump.obstacle || !was_safe) return;

    plan_.note_events(monotonic_now(), progress_.new_events());
    if (!survives_a_stop(read_kernel_states(process_), may_run) || !plan_.take_stop(monotonic_now())) return;
    dump = spy.dump(process_, SpyDepth::native);
    if (!dump.obstacle) log_.add({monotonic_now(), std::move(dump.stacks)});
    log_.flush();
  }

  pid_t process_;
  bool is_python_;
  RankProgress progress_;
  StackPlan plan_;
  StackLog log_;
  int failures_ = 0;
  Nanos left_alone_until_{};
};

class LocalRanks {
 public:
  LocalRanks(pid_t job, std::filesystem::path folder) : job_(job), folder_(std::move(folder)) {}

  /// Does what is due, and gives the time at which more will be.
  Nanos work(const std::stop_token& stop) {
    if (monotonic_now() >= next_search_) search();
    if (monotonic_now() >= next_progress_) {
      next_progress_ = monotonic_now() + kProgressGap;
      for (auto& [process, rank] : ranks_) {
        if (!stop.stop_requested()) rank.follow(spy_);
      }
    }
    if (monotonic_now() >= next_flush_) {
      next_flush_ = monotonic_now() + kFlushGap;
      for (auto& [process, rank] : ranks_) rank.flush();
    }
    if (ranks_.empty()) return next_search_;
    WatchedRank& first = std::ranges::min_element(ranks_, {}, [](const auto& each) {
                           return each.second.next_sample();
                         })->second;
    const Nanos due = std::max(first.next_sample(), rested_at_);
    if (due > monotonic_now() || stop.stop_requested()) return std::min(due, next_progress_);
    const Nanos cost = first.sample(spy_, std::uniform_real_distribution()(chance_));
    rested_at_ = monotonic_now() + kRestPerSample * cost;
    return {};
  }

 private:
  void search() {
    const Nanos before = own_thread_cpu_time();
    const std::vector<pid_t> family = descendants_.of(job_);
    // A process between two communicators stays, so that its bounds on disk and stops hold for its whole
    // life.
    std::erase_if(ranks_,
                  [&family](const auto& each) { return std::ranges::count(family, each.first) == 0; });
    for (const pid_t process : family) {
      if (ranks_.contains(process)) continue;
      if (RankProgress progress(process); progress.is_rank())
        ranks_.try_emplace(process, process, std::move(progress), folder_);
    }
    // The first search reads every process of the host, and later ones only the new.
    const Nanos cost = std::exchange(has_searched_, true) ? own_thread_cpu_time() - before : Nanos{};
    next_search_ = monotonic_now() + std::max(kProgressGap, kRestPerSearch * cost);
  }

  pid_t job_;
  std::filesystem::path folder_;
  PySpy spy_;
  Descendants descendants_;
  std::map<pid_t, WatchedRank> ranks_;
  std::minstd_rand chance_{static_cast<std::uint_fast32_t>(monotonic_now().count())};
  bool has_searched_ = false;
  Nanos next_search_{};
  Nanos next_progress_{};
  Nanos next_flush_{};
  Nanos rested_at_{};
};

void watch_stacks(const std::stop_token& stop, pid_t job, const std::filesystem::path& folder) try {
  // A write past the limit on file size must fail, and not end `record` and the job with it.
  sigset_t too_large;
  ::sigemptyset(&too_large);
  ::sigaddset(&too_large, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &too_large, nullptr);
  LocalRanks ranks(job, folder);
  std::mutex mutex;
  std::condition_variable_any woken;
  for (std::unique_lock lock(mutex); !stop.stop_requested();)
    woken.wait_until(lock, stop, std::chrono::steady_clock::time_point(ranks.work(stop)),
                     [] { return false; });
} catch (const std::exception& error) {
  std::fprintf(stderr, "collsight: no more stacks are taken: %s\n", printable(error.what()).c_str());
}

}  // namespace

StackWatch::StackWatch(pid_t job, const std::filesystem::path& folder) : thread_(watch_stacks, job, folder) {}

}  // namespace collsight::record
