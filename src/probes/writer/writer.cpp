#include "probes/writer/writer.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "probes/writer/closed_on_fork.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/leftovers.hpp"
#include "probes/writer/maintainer.hpp"
#include "probes/writer/supply.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::record {
namespace {

using std::chrono::milliseconds;
using std::chrono::nanoseconds;

constexpr std::uint64_t kDefaultMostBytes = std::uint64_t{1} << 30U;
constexpr std::uint64_t kLeastMostBytes = std::uint64_t{1} << 20U;
constexpr std::size_t kMostFieldBytes = 65536;
/// How long the end of a recording may hold up the job, for each thread.
constexpr milliseconds kTimeout{2000};
constexpr milliseconds kMirrorTimeout{10000};
/// What is not cleared by then is cleared while the job runs on, or by a later process.
constexpr milliseconds kLeftoversTimeout{50};

class PeriodicTasks {
 public:
  void add(milliseconds period, std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    added_.push_back({period, std::chrono::steady_clock::now() + period, std::move(task)});
  }

  nanoseconds run_due(bool last) {
    {
      const std::scoped_lock lock(mutex_);
      all_.splice(all_.end(), added_);
    }
    const auto now = std::chrono::steady_clock::now();
    auto next = now + std::chrono::hours{1};
    for (PeriodicTask& task : all_) {
      if (last || task.due <= now) {
        task.due = now + task.period;
        task.run();
      }
      next = std::min(next, task.due);
    }
    return next - std::chrono::steady_clock::now();
  }

 private:
  struct PeriodicTask {
    milliseconds period;
    std::chrono::steady_clock::time_point due;
    std::function<void()> run;
  };

  std::mutex mutex_;
  std::list<PeriodicTask> added_;
  std::list<PeriodicTask> all_;
};

/// What a process's writers in one folder hand on to each other.
struct FolderUse {
  std::shared_ptr<FinishedSegments> finished = std::make_shared<FinishedSegments>();
  std::shared_ptr<DiskShare> share;
  int writers = 0;
  std::int64_t first_ns = 0;  ///< When the first began.

  explicit FolderUse(const std::string& folder) : share(std::make_shared<DiskShare>(folder)) {}
};

/// Never destroyed: the job's threads may record while the process exits.
struct WriterGlobals {
  /// In a forked child: left alone, as threads that the child does not have may hold its locks.
  const WriterGlobals* parent = nullptr;

  std::timed_mutex opening;  ///< Held throughout `open` and `close`, and guards what follows.
  int opens = 0;
  bool unusable = false;  ///< It is exiting, or an earlier maintainer is stuck on its disk.
  std::optional<Background> maintainer;
  std::optional<Background> mirror;
  std::optional<Background> leftovers;
  std::map<std::string, FolderUse> folders;
  std::atomic<format::WriterState> ending{format::WriterState::closed};

  std::mutex contents;  ///< Held briefly, by tasks too, and guards what follows.
  std::shared_ptr<Facts> facts;
  std::shared_ptr<PeriodicTasks> tasks;
  std::optional<Background> task_runner;
};

void end_at_exit();

WriterGlobals*& process() {
  static WriterGlobals* current = [] {
    ::pthread_atfork(nullptr, nullptr, [] {
      supply::forget_parent();
      ClosedOnFork::close_all();
      process() = new WriterGlobals{.parent = process()};
    });
    std::atexit(end_at_exit);
    return new WriterGlobals;
  }();
  return current;
}

std::shared_ptr<Facts> current_facts() {
  const std::scoped_lock lock(process()->contents);
  return process()->facts;
}

std::string file_stem(const format::Fields& fields, std::uint64_t writer) {
  constexpr std::size_t kLongestPart = 48;
  std::string stem;
  for (const char* name : {"job", "attempt", "host", "pid", "probe"}) {
    std::string part(format::field(fields, name).substr(0, kLongestPart));
    const auto is_unsafe = [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; };
    std::replace_if(part.begin(), part.end(), is_unsafe, '_');
    if (!part.empty()) stem += part + ".";
  }
  std::array<char, 24> id{};
  std::snprintf(id.data(), id.size(), "%016llx.", static_cast<unsigned long long>(writer));
  return stem + id.data();
}

std::uint64_t random_id(const format::ClockPair& now) {
  std::uint64_t id = 0;
  if (::getentropy(&id, sizeof(id)) == 0) return id;
  const std::array<format::Word, 2> unique{now.ticks, static_cast<format::Word>(now.realtime_ns)};
  return format::checksum(unique, static_cast<std::uint64_t>(::getpid()));
}

Destination choose_destination(const std::string& folder, std::string_view probe, format::Fields fields,
                               FolderUse& use) {
  Destination to{.folder = folder, .began = read_clocks(), .finished = use.finished, .share = use.share};
  fields.emplace("probe", probe);
  fields.merge(describe_process());
  fields["alive_ms"] = std::to_string(kSignPeriod.count());
  // By these a reader knows of earlier writers whose files have all been deleted.
  if (use.writers == 0) use.first_ns = to.began.monotonic_ns;
  if (use.writers > 0)
    fields.merge(format::Fields{{"earlier_writers", std::to_string(use.writers)},
                                {"first_writer_ns", std::to_string(use.first_ns)}});
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (std::error_code ignored; error && !std::filesystem::is_directory(folder, ignored)) {
    throw std::system_error(error);
  }
  to.writer = random_id(to.began);
  to.stem = file_stem(fields, to.writer);
  to.fields = format::encode(fields).substr(0, kMostFieldBytes);
  to.most_bytes = number_variable("COLLSIGHT_MAX_BYTES", kDefaultMostBytes, kLeastMostBytes, UINT64_MAX);
  if (needs_staging(folder)) {
    to.mirror = std::make_shared<Mirror>(folder, to.writer, use.finished, use.share);
    to.folder = to.mirror->staging_folder();
    to.share = std::make_shared<DiskShare>(to.folder);
  }
  return to;
}

void begin_recording(WriterGlobals& state, const Destination& to, const std::string& folder) {
  const auto facts = std::make_shared<Facts>();
  const auto maintainer = std::make_shared<Maintainer>(to, folder, facts);
  try {
    if (to.mirror) {
      state.mirror.emplace("collsight copy", [mirror = to.mirror](bool /*last*/) {
        mirror->copy();
        // In step with the host's other processes, so that those killed together leave copies of one age.
        return format::kCopyPeriod - nanoseconds{monotonic_ns()} % format::kCopyPeriod;
      });
    }
    const auto keep = [maintainer, &state](bool last) {
      if (last) maintainer->finish(state.ending);
      return last ? nanoseconds{} : maintainer->pass();
    };
    state.maintainer.emplace("collsight keep", keep, &supply::wakeup());
  } catch (...) {
    maintainer->finish(format::WriterState::closed);
    if (state.mirror) std::exchange(state.mirror, std::nullopt)->stop(kMirrorTimeout);
    throw;
  }
  const std::scoped_lock lock(state.contents);
  state.facts = facts;
  state.tasks = std::make_shared<PeriodicTasks>();
}

/// On a thread of its own: another job's destination may hang.
void begin_clearing_leftovers(WriterGlobals& state, const std::string& folder) try {
  const auto places = needs_staging(folder) ? staging_places() : std::vector<std::string>{};
  state.leftovers.emplace("collsight trim", [folder, places, done = false](bool /*last*/) mutable {
    if (!std::exchange(done, true)) {
      trim_abandoned(folder);
      deliver_abandoned(places);
    }
    return std::chrono::hours{1};
  });
} catch (const std::exception& error) {
  warn_once("leftovers", error.what());
}

void end_clearing_leftovers(WriterGlobals& state) {
  if (state.leftovers) std::exchange(state.leftovers, std::nullopt)->stop(kLeftoversTimeout);
}

void end_recording(WriterGlobals& state) {
  std::unique_lock lock(state.contents);
  std::optional<Background> task_runner = std::exchange(state.task_runner, std::nullopt);
  state.tasks = nullptr;
  lock.unlock();
  if (task_runner) task_runner->stop(kTimeout);
  state.unusable |= !std::exchange(state.maintainer, std::nullopt)->stop(kTimeout);
  if (state.mirror) std::exchange(state.mirror, std::nullopt)->stop(kMirrorTimeout);
  end_clearing_leftovers(state);
  state.opens = 0;
  lock.lock();
  state.facts = nullptr;
}

void end_at_exit() {
  WriterGlobals& state = *process();
  const std::unique_lock lock(state.opening, std::chrono::system_clock::now() + kTimeout);
  if (!lock) return;
  state.ending = format::WriterState::exited;
  if (state.opens > 0) end_recording(state);
  state.unusable = true;
}

}  // namespace

bool open(std::string_view probe, const format::Fields& fields) noexcept try {
  WriterGlobals& state = *process();
  const std::scoped_lock lock(state.opening);
  if (state.unusable) return false;
  if (state.opens == 0) {
    const std::string folder = recording_folder();
    const auto [use, is_first] = state.folders.try_emplace(folder, folder);
    if (is_first) begin_clearing_leftovers(state, folder);
    try {
      begin_recording(state, choose_destination(folder, probe, fields, use->second), folder);
      ++use->second.writers;
    } catch (const std::exception& error) {
      warn_once("disk", "cannot record in " + folder + ": " + error.what() + "; the job runs on unrecorded");
      end_clearing_leftovers(state);
      return false;
    }
  }
  ++state.opens;
  return true;
} catch (const std::exception& error) {
  warn_once("disk", error.what());
  return false;
}

void close() noexcept {
  WriterGlobals& state = *process();
  const std::scoped_lock lock(state.opening);
  if (state.opens > 0 && --state.opens == 0) end_recording(state);
}

std::uint32_t state_fact(const format::Fields& fields, Holds holds) noexcept {
  const std::uint32_t id = next_id();
  try {
    if (const auto facts = current_facts()) facts->state(id, fields, holds == Holds::until_retracted);
  } catch (const std::exception&) {
    count_dropped(1);
  }
  return id;
}

void retract_fact(std::uint32_t id) noexcept {
  if (const auto facts = current_facts()) facts->retract(id);
}

void repeat(milliseconds period, std::function<void()> task) noexcept try {
  WriterGlobals& state = *process();
  const std::scoped_lock lock(state.contents);
  if (!state.tasks) return;
  state.tasks->add(period, std::move(task));
  if (!state.task_runner) {
    state.task_runner.emplace("collsight task",
                              [tasks = state.tasks](bool last) { return tasks->run_due(last); });
  }
  state.task_runner->wake();
} catch (const std::exception& error) {
  warn_once("background", error.what());
}

}  // namespace collsight::record
