#include "trace/process_ranks.hpp"

namespace collsight {

ProcessRanks::ProcessRanks(ProcessWriters& process, std::map<int, Rank>& ranks) {
  const Rank& first = process.front().shared;
  const Nanos first_seen = std::min(
      first.first_seen,
      Nanos{number_field<std::int64_t>(process.front().process, "first_writer_ns").value_or(INT64_MAX)});
  for (const auto& [slot, number] : ranks_of_slots(process)) {
    const auto [rank, is_new] = ranks.try_emplace(number, Rank{.rank = number,
                                                               .host = first.host,
                                                               .pid = first.pid,
                                                               .first_seen = first_seen,
                                                               .last_seen = first.last_seen,
                                                               .sign_period = first.sign_period,
                                                               .folder = process.front().folder});
    if (is_new) slots_[slot] = &rank->second;
  }
  for (const WriterTrace& writer : process) {
    for (const Membership& membership : writer.memberships) {
      Rank* rank = of_slot(membership.slot);
      // Slots are counted anew by each writer, so a lone communicator's says nothing of its threads.
      if (rank == nullptr || (membership.size == 1 && slots_.size() > 1)) continue;
      if (!membership.gpu.empty()) rank->gpu = membership.gpu;
      if (membership.device) devices_[*membership.device].insert(rank);
      for (const std::uint32_t thread : membership.threads) threads_[thread].insert(rank);
    }
  }
  for (const WriterTrace& writer : process) {
    for (const auto& [slot, rank] : slots_) share(writer, *rank);
  }
}

void ProcessRanks::share(const WriterTrace& writer, Rank& rank) const {
  const Rank& all = writer.shared;
  rank.last_seen = std::max(rank.last_seen, all.last_seen);
  if (&rank == slots_.begin()->second) rank.dropped += all.dropped;
  if (records_collectives(all.library)) {
    rank.library = all.library;
    rank.level = std::max(rank.level, all.level);
    rank.sample = std::max(rank.sample, all.sample);
    rank.last_drop = std::max(rank.last_drop, all.last_drop);
    rank.lost_beginning |= all.lost_beginning;
    rank.unseen_graphs |= all.unseen_graphs;
  }
  if (records_collectives(all.library) || rank.library.empty()) rank.settings = all.settings;
  if (records_collectives(all.library) || rank.library.empty() || all.ending == Ending::exited)
    rank.ending = all.ending;
  const auto serves = [&](std::uint32_t thread) {
    return slots_.size() == 1 || (threads_.contains(thread) && threads_.at(thread).contains(&rank));
  };
  std::ranges::copy_if(all.marks, std::back_inserter(rank.marks), serves, &Mark::thread);
  std::ranges::copy_if(all.threads, std::back_inserter(rank.threads), serves, &Thread::id);
  std::ranges::copy(all.writes, std::back_inserter(rank.writes));
  std::ranges::copy_if(all.readings, std::back_inserter(rank.readings), [&rank](const Reading& reading) {
    const std::string_view gpu = format::field(reading.fields, "gpu");
    return gpu.empty() || rank.gpu.empty() || gpu == rank.gpu;
  });
}

Rank* ProcessRanks::of_slot(int slot) const { return slots_.contains(slot) ? slots_.at(slot) : nullptr; }

Rank* ProcessRanks::of_thread(std::uint32_t thread) const {
  if (slots_.size() == 1) return slots_.begin()->second;
  const auto found = threads_.find(thread);
  return found != threads_.end() && found->second.size() == 1 ? *found->second.begin() : nullptr;
}

std::set<Rank*> ProcessRanks::of_device(int device) const {
  if (slots_.size() == 1) return {slots_.begin()->second};
  return devices_.contains(device) ? devices_.at(device) : std::set<Rank*>();
}

}  // namespace collsight
