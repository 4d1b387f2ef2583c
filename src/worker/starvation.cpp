#include "worker/starvation.hpp"

#include <pthread.h>

#include "base/error.hpp"
#include "launch/machine.hpp"
#include "probes/writer/cursor.hpp"
#include "probes/writer/system_files.hpp"
#include "worker/backend.hpp"

namespace collsight::bench {
namespace {

/// A thread that wakes from sleep is favoured over one rival, but must still take turns with three.
constexpr int kBusyThreads = 3;

std::vector<int> nccl_threads_of(int rank) {
  std::vector<int> threads;
  for (const std::string& id : record::names_in("/proc/self/task")) {
    const std::string name = record::read_text("/proc/self/task/" + id + "/comm");
    const bool is_nccls = name.starts_with("NCCL") || name == rank_thread_name(rank);
    if (is_nccls && id != std::to_string(record::thread_id())) threads.push_back(std::stoi(id));
  }
  return threads;
}

}  // namespace

Starvation::Starvation(int rank) {
  cpu_set_t cpu{};
  // The last one, because interrupts and housekeeping favour the first.
  CPU_SET(launch::allowed_cpus().back(), &cpu);
  for (const int thread : nccl_threads_of(rank)) {
    cpu_set_t before;
    if (::sched_getaffinity(thread, sizeof before, &before) == 0 &&
        ::sched_setaffinity(thread, sizeof cpu, &cpu) == 0) {
      pinned_.emplace_back(thread, before);
    }
  }
  if (pinned_.empty()) throw Error("starved-proxy: found no thread of NCCL's that can be pinned");
  for (int count = 0; count < kBusyThreads; ++count) {
    busy_.emplace_back([this, cpu](const std::stop_token& stop) {
      ::pthread_setname_np(::pthread_self(), "busy");
      ::sched_setaffinity(0, sizeof cpu, &cpu);
      for (auto began = std::chrono::steady_clock::now(); !stop.stop_requested();) {
        const Nanos burst = burst_;
        if (burst == Nanos{} || std::chrono::steady_clock::now() - began < burst) continue;
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
        began = std::chrono::steady_clock::now();
      }
    });
  }
}

Starvation::~Starvation() {
  for (const auto& [thread, before] : pinned_) ::sched_setaffinity(thread, sizeof before, &before);
}

}  // namespace collsight::bench
