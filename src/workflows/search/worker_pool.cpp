#include "workflows/search/worker_pool.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launch/interrupt.hpp"
#include "probes/tuner/entry.hpp"
#include "worker/progress.hpp"

namespace collsight::search {
namespace {

namespace fs = std::filesystem;

constexpr int kLookPeriodMs = 20;
/// Loading CUDA, and connecting many ranks, takes far longer than any collective.
constexpr int kTimeoutsToStart = 6;
constexpr std::size_t kMostChoicesNamed = 6;

/// Open for both ends, so that neither side waits for the other to open it.
Descriptor make_pipe(const fs::path& path) {
  Descriptor pipe(::mkfifo(path.c_str(), 0600) == 0 ? ::open(path.c_str(), O_RDWR | O_CLOEXEC) : -1);
  if (!pipe) throw Error("{}: cannot make a pipe: {}", path.string(), last_system_error());
  return pipe;
}

std::string show_batch(const Batch& batch) {
  std::set<std::string> choices;
  for (const Choice choice : batch.trials)
    choices.insert(rules::show_choice({choice.algorithm, choice.protocol}));
  const std::string with = choices.size() > kMostChoicesNamed
                               ? ""
                               : " with " + joined(std::vector(choices.begin(), choices.end()), ", ");
  return fmt::format("at {} of {}{}", name(batch.collective), show_bytes(batch.size), with);
}

}  // namespace

WorkerPool::WorkerPool(const launch::Placement& placement, const SettingsGrid& settings, const fs::path& logs,
                       Nanos timeout)
    : placement_(placement),
      settings_(settings),
      timeout_(timeout),
      logs_(logs.empty() ? scratch_.path() : logs),
      batches_(make_pipe(mailbox_.batches())),
      readings_(make_pipe(mailbox_.readings())) {
  // At once, because a launcher's other processes start their ranks with these settings.
  start({});
}

void WorkerPool::start(Start start) {
  job_.reset();
  start_ = start;
  fs::remove(mailbox_.next_start());
  for (int rank = 0; rank < placement_.ranks; ++rank) fs::remove(bench::progress_file(mailbox_.folder, rank));
  launch::Work work{
      .program = launch::required_file(launch::kNcclWorker),
      .arguments = {"--search", mailbox_.folder},
      .variables = {{"NCCL_TUNER_PLUGIN", launch::required_file(std::string("lib/") + tuner::kPluginFile)},
                    {"NCCL_TUNER_CONFIG_FILE", "/dev/null"},
                    {"NCCL_PROFILER_PLUGIN", std::nullopt}},
      .logs = logs_,
      .socket_probe = false};
  for (const auto& [name, value] : settings_.settings(start.settings)) work.variables[name] = value;
  job_ = std::make_unique<launch::Job>(placement_, work);
}

void WorkerPool::send(const BatchMessage& message) const {
  if (TEMP_FAILURE_RETRY(::write(batches_.get(), message.data(), sizeof message)) != sizeof message) {
    throw Error("cannot reach rank 0: {}", last_system_error());
  }
}

void WorkerPool::end_with(Start next) {
  send(to_message(Batch{next}, 0));
  await(false, "as they were ending");
}

void WorkerPool::dismiss() { end_with({0, -1}); }

BatchTimes WorkerPool::measure(const Batch& batch, Bytes room) {
  if (batch.start != start_) {
    end_with(batch.start);
    start(batch.start);
  }
  send(to_message(batch, room));
  await(true, show_batch(batch));
  BatchMessage message{};
  if (TEMP_FAILURE_RETRY(::read(readings_.get(), message.data(), sizeof message)) != sizeof message) {
    throw Error("cannot hear rank 0: {}", last_system_error());
  }
  BatchTimes reading = reading_in(message);
  const Clock::time_point now = Clock::now();
  reading.took = now - std::exchange(last_reading_, now);
  return reading;
}

void WorkerPool::follow() {
  // Rank 0 knows more about a hang, so it is to speak first.
  timeout_ *= 2;
  for (;;) {
    await(false, "following rank 0");
    if (!fs::exists(mailbox_.next_start())) return;
    start({to_number<std::size_t>(read_file(mailbox_.next_start(), 64)).value_or(0)});
  }
}

std::string WorkerPool::failure() {
  const std::vector<launch::FailedProcess> failures = job_->failures();
  if (failures.empty()) return {};
  const launch::FailedProcess& first = failures.front();
  int culprit = first.ranks.empty() ? 0 : first.ranks.front();
  std::string cause = launch::show_exit(first.exit);
  for (const int rank : first.ranks) {
    const auto progress = bench::read_progress(bench::progress_file(mailbox_.folder, rank));
    if (!progress || progress->state != RankState::failed) continue;
    culprit = rank;
    cause = progress->text;
  }
  return fmt::format("rank {}: {}{}", culprit, cause,
                     logs_ == scratch_.path() ? "" : "; see " + job_->log_of(culprit).string());
}

void WorkerPool::await(bool reading, const std::string& doing) {
  const fs::path own_progress =
      bench::progress_file(mailbox_.folder, placement_.one_of_many ? placement_.launcher->rank : 0);
  std::uint64_t calls = 0;
  Clock::time_point moved = Clock::now();
  for (;;) {
    if (launch::interruption() != 0) throw Error("interrupted");
    pollfd answer{readings_.get(), POLLIN};
    if (::poll(&answer, reading ? 1 : 0, kLookPeriodMs) > 0) return;
    const bool ended = job_->ended();
    if (const std::string failed = failure(); !failed.empty())
      throw Error("the ranks failed {}: {}", doing, failed);
    if (ended && reading) throw Error("the ranks ended {}; see {}", doing, logs_.string());
    if (ended) return;
    if (const auto progress = bench::read_progress(own_progress); progress && progress->calls != calls) {
      calls = progress->calls;
      moved = Clock::now();
    }
    if (const Nanos still = Clock::now() - moved; still > timeout_ * (calls == 0 ? kTimeoutsToStart : 1)) {
      throw Error(
          "the ranks stood still for {} {}; `collsight check` finds hangs, and NCCL_ALGO or NCCL_PROTO keeps "
          "a choice out of the search",
          show_time(still), calls == 0 ? "as they were starting" : doing);
    }
  }
}

}  // namespace collsight::search
