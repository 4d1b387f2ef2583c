#include "trace/flight_dump.hpp"

#include <algorithm>
#include <numeric>

#include "trace/imported_ops.hpp"

namespace collsight {

int world_of(const std::vector<FlightDump>& dumps) {
  int world = 0;
  for (const FlightDump& dump : dumps) {
    world = std::max(world, dump.rank + 1);
    for (const auto& [name, group] : dump.groups) {
      if (!group.ranks.empty()) world = std::max(world, std::ranges::max(group.ranks) + 1);
    }
  }
  return world;
}

std::vector<ProcessGroup> process_groups(const std::vector<FlightDump>& dumps) {
  std::vector<ProcessGroup> groups;
  std::map<std::uint64_t, std::size_t> places;
  std::vector<int> everyone(static_cast<std::size_t>(world_of(dumps)));
  std::iota(everyone.begin(), everyone.end(), 0);
  // A job has one default group, whatever its dumps say.
  std::optional<std::pair<std::string_view, std::uint64_t>> of_everyone;
  for (const FlightDump& dump : dumps) {
    std::map<std::string_view, std::vector<const FlightEntry*>> own;
    for (const FlightEntry& entry : dump.entries) own[entry.group].push_back(&entry);
    for (auto& [name, entries] : own) {
      const FlightGroup& told = dump.groups.at(std::string(name));
      const bool says_default = told.ranks.empty() && told.description == "default_pg";
      if (says_default && !of_everyone) of_everyone = {name, group_id(name, everyone)};
      const bool is_default = says_default && of_everyone->first == name;
      const std::vector<int>& ranks = is_default ? everyone : told.ranks;
      const auto [place, is_new] =
          places.try_emplace(is_default ? of_everyone->second : group_id(name, ranks), groups.size());
      if (is_new) groups.push_back({place->first, group_title(name, told.description), ranks});
      ProcessGroup& group = groups[place->second];
      // Gloo lists no members, and a dump with a wrong name may not be among them.
      if (std::ranges::find(group.ranks, dump.rank) == group.ranks.end()) group.ranks.push_back(dump.rank);
      group.entries[dump.rank] = std::move(entries);
    }
  }
  for (ProcessGroup& group : groups) {
    for (const int rank : group.ranks) {
      if (std::ranges::binary_search(dumps, rank, {}, &FlightDump::rank)) group.entries.try_emplace(rank);
    }
  }
  return groups;
}

}  // namespace collsight
