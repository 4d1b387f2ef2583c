#include "workflows/lab/pinning.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/transformed.hpp"
#include "launch/machine.hpp"

namespace collsight::lab {

Pinning::Pinning(const Setup& setup) : setup_(setup) {
  const std::vector<int> allowed = launch::allowed_cpus();
  for (const int cpu : std::span(allowed).first(std::min<std::size_t>(allowed.size(), setup.pin_cpus))) {
    CPU_SET(cpu, &chosen_);
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    for (int count = 0; count < setup_.busy; ++count) {
      std::jthread& thread = busy_.emplace_back([](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
        }
      });
      ::pthread_setname_np(thread.native_handle(), "busy");
      if (::pthread_setaffinity_np(thread.native_handle(), sizeof one, &one) == 0) ++busy_pinned_;
    }
  }
}

Pinning::~Pinning() {
  if (setup_.pin_cpus == 0) return;
  for (const auto& [id, before] : targets_) {
    // A thread that has ended may have left its id to another.
    if (std::error_code ignored;
        std::filesystem::exists(fmt::format("/proc/{}/task/{}", before.first, id), ignored))
      ::sched_setaffinity(id, sizeof before.second, &before.second);
  }
}

bool Pinning::is_target(const SeenThread& thread) const {
  return (!setup_.pin_rank || thread.rank == setup_.pin_rank) &&
         std::ranges::any_of(setup_.pin_threads,
                             [&thread](const std::string& name) { return thread.name.starts_with(name); });
}

void Pinning::pin(std::span<const SeenThread> threads) {
  for (const SeenThread& thread : threads) {
    cpu_set_t mask;
    if (!is_target(thread) || ::sched_getaffinity(thread.id, sizeof mask, &mask) != 0) continue;
    if (targets_.try_emplace(thread.id, thread.pid, mask).second && setup_.pin_cpus > 0) {
      ::sched_setaffinity(thread.id, sizeof chosen_, &chosen_);
      if (::sched_getaffinity(thread.id, sizeof mask, &mask) != 0) continue;
    }
    masks_.insert(
        joined(transformed(launch::cpus_in(mask), [](int cpu) { return std::to_string(cpu); }), ","));
    strayed_ |= !CPU_EQUAL(&mask, &chosen_);
  }
}

Row Pinning::facts() const {
  if (setup_.pin_threads.empty()) return {};
  return {{"target_threads", std::to_string(targets_.size())},
          {"target_masks", joined(std::vector(masks_.begin(), masks_.end()), ";")},
          {"pin_verified", !targets_.empty() && !strayed_ ? "1" : "0"},
          {"burner", std::to_string(busy_pinned_)}};
}

}  // namespace collsight::lab
