#include "workflows/check/watch.hpp"

#include <algorithm>
#include <thread>

#include "base/error.hpp"
#include "launch/interrupt.hpp"

namespace collsight::check {
namespace {

constexpr std::chrono::milliseconds kLookPeriod{50};
/// Thousands of ranks must not keep a shared file system busy.
constexpr std::chrono::milliseconds kLookPeriodPerRank{1};
/// A rank may complain of a lost peer before that peer's death is seen. Two lines of progress also show who
/// is still alive.
constexpr Nanos kAfterFailure = 3 * kProgressPeriod;
/// Loading CUDA, and connecting many ranks, takes far longer than any collective.
constexpr int kTimeoutsToConnect = 6;
/// For rank 0 to read the recording and write the report.
constexpr std::chrono::seconds kLongestVerdict{20};
/// For rank 0 to notice a failure by itself and say so, before this rank's exit makes the launcher end the
/// job.
constexpr std::chrono::seconds kHeadStart{2};

bool is_active(RankState state) { return state <= RankState::running; }

std::filesystem::file_time_type written_at(const std::filesystem::path& file) {
  std::error_code absent;
  return std::filesystem::last_write_time(file, absent);
}

}  // namespace

Watch::Watch(const launch::Placement& placement, RunFolder folder, Nanos timeout)
    : placement_(placement),
      folder_(std::move(folder)),
      timeout_(timeout),
      stale_(static_cast<std::size_t>(placement.ranks)),
      heard_(stale_.size(), std::chrono::steady_clock::now()),
      stale_verdict_(written_at(folder_.verdict())),
      seen_{.ranks = std::vector<RankStatus>(stale_.size())} {
  for (int rank = 0; rank < placement.ranks; ++rank) {
    if (!placement.leads() && rank != placement.launcher->rank) continue;
    watched_ranks_.push_back(rank);
    stale_[static_cast<std::size_t>(rank)] =
        bench::read_progress(bench::progress_file(folder_.ranks(), rank));
  }
}

Supervision Watch::until_over(launch::Job& job, const std::function<void(const Progress&)>& show) {
  while (true) {
    const bool ended = job.ended();
    look(job);
    if (const auto& progress = seen_.ranks.front().progress) show(*progress);
    if (launch::interruption() != 0) {
      seen_.outcome = JobEnding::interrupted;
      // A launcher sends the same signal because it lost a rank, which will be the one that falls silent.
      if (placement_.one_of_many) keep_looking(job, kAfterFailure);
    } else if (failed()) {
      seen_.outcome = JobEnding::failed;
      keep_looking(job, kAfterFailure);
      // mpirun names the rank that died only after ending the others, which takes it two seconds.
      const bool own_mpirun = placement_.backend == launch::BackendKind::mpi && !placement_.one_of_many;
      for (int round = 0; own_mpirun && !job.ended() && round < 5; ++round) keep_looking(job, kAfterFailure);
    } else if (stalled(Nanos{0})) {
      seen_.outcome = JobEnding::stalled;
    } else if (!ended || any_rank(is_active)) {
      std::this_thread::sleep_for(std::max(kLookPeriod, kLookPeriodPerRank * placement_.ranks));
      continue;
    }
    return seen_;
  }
}

void Watch::follow(launch::Job& job) {
  const int rank = placement_.launcher->rank;
  const auto over = [this] { return launch::interruption() != 0 || verdict_came(); };
  while (!over() && !job.ended() && !stalled(kLongestVerdict)) keep_looking(job, kLookPeriod);
  look(job);
  const bool ended = job.ended();
  if (ended && !failed()) return;
  job.stop();
  if (!ended) {
    add_line(rank, RankState::stopped, "");
    if (over()) return;
    throw Error("rank {}: no progress for {}, and no verdict from rank 0", rank, show_time(seen_.still));
  }
  const std::optional<Progress>& last = seen_.ranks[static_cast<std::size_t>(rank)].progress;
  // No verdict comes if the ranks never began, or if rank 0 writes to another host's disk.
  const auto leader = bench::read_progress(bench::progress_file(folder_.ranks(), 0));
  const bool verdict_due = leader && (leader->calls > 0 || (last && last->calls > 0));
  const Instant deadline = std::chrono::steady_clock::now() + (verdict_due ? kLongestVerdict : kHeadStart);
  while (!over() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(kLookPeriod);
  if (verdict_came()) return;
  throw Error("rank {}: {}; see {}", rank, last ? last->text : "failed", job.log_of(rank).string());
}

void Watch::look(launch::Job& job) {
  const std::vector<launch::FailedProcess> failures = job.failures();
  for (const int rank : watched_ranks_) read_rank(rank);
  for (const launch::FailedProcess& failure : failures) {
    if (failure.ranks.empty()) seen_.unattributed = failure.exit;
    // A rank that said why it failed also accounts for the others in its process.
    const bool explained = std::ranges::any_of(failure.ranks, [this](int rank) {
      const auto& progress = seen_.ranks.at(static_cast<std::size_t>(rank)).progress;
      return progress && (progress->state == RankState::failed || progress->state == RankState::died);
    });
    if (explained) continue;
    for (const int rank : failure.ranks) add_line(rank, RankState::died, launch::show_exit(failure.exit));
  }
  seen_.still = std::chrono::steady_clock::now() - moved_;
}

void Watch::read_rank(int rank) {
  const auto index = static_cast<std::size_t>(rank);
  const Instant now = std::chrono::steady_clock::now();
  RankStatus& sighting = seen_.ranks[index];
  const auto latest = bench::read_progress(bench::progress_file(folder_.ranks(), rank));
  const bool closed = sighting.progress && sighting.progress->state == RankState::died;
  if (latest && latest != stale_[index] && latest != sighting.progress && !closed) {
    const std::optional<Progress> before = std::exchange(sighting.progress, latest);
    if (!before || before->calls != latest->calls || before->state != latest->state) moved_ = now;
    heard_[index] = now;
  }
  sighting.silent = now - heard_[index];
}

void Watch::add_line(int rank, RankState state, const std::string& text) {
  std::optional<Progress>& progress = seen_.ranks.at(static_cast<std::size_t>(rank)).progress;
  if (!progress) progress.emplace();
  progress->state = state;
  progress->text = text;
  bench::append_progress(bench::progress_file(folder_.ranks(), rank), *progress);
}

void Watch::keep_looking(launch::Job& job, Nanos time) {
  for (Nanos slept{}; slept < time; slept += kLookPeriod) {
    std::this_thread::sleep_for(kLookPeriod);
    look(job);
  }
}

bool Watch::any_rank(const std::function<bool(RankState)>& test) const {
  return std::ranges::any_of(
      seen_.ranks, [&test](const RankStatus& rank) { return rank.progress && test(rank.progress->state); });
}

bool Watch::failed() const {
  return seen_.unattributed ||
         any_rank([](RankState state) { return state == RankState::failed || state == RankState::died; });
}

bool Watch::stalled(Nanos grace) const {
  const bool begun = any_rank([](RankState state) { return state != RankState::connecting; });
  return seen_.still > grace + (begun ? timeout_ : timeout_ * kTimeoutsToConnect);
}

bool Watch::verdict_came() const {
  const std::filesystem::file_time_type time = written_at(folder_.verdict());
  return time != stale_verdict_ && time != std::filesystem::file_time_type::min();
}

}  // namespace collsight::check
