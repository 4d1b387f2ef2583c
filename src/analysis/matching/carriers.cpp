#include "analysis/matching/carriers.hpp"

#include <algorithm>

#include "base/lookup.hpp"

namespace collsight {

Carriers::Carriers(const Trace& trace) {
  // A rank always receives through its own proxy.
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      const Rank* rank = trace.rank(member.rank);
      std::set<std::uint32_t> threads;
      for (const Transfer& transfer : member.transfers) {
        if (!transfer.sends) threads.insert(transfer.thread);
      }
      for (const std::uint32_t thread : threads) owners_[{rank->host, thread}].insert(rank);
    }
  }
  // In a process of several ranks, a thread is also listed under those that it only sent for.
  for (const Rank& rank : trace.ranks) {
    for (const Thread& thread : rank.threads) {
      std::set<const Rank*>& owners = owners_[{rank.host, thread.id}];
      if (std::ranges::count(owners, rank.pid, &Rank::pid) == 0) owners.insert(&rank);
    }
  }
}

int Carriers::of(const Rank& sender, const Transfer& send) const {
  const auto* owners =
      value_for(owners_, std::pair<std::string_view, std::uint32_t>(sender.host, send.thread));
  return owners != nullptr && owners->size() == 1 ? (*owners->begin())->rank : sender.rank;
}

}  // namespace collsight
