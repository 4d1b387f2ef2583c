#include "output/report/round_times.hpp"

#include <algorithm>

#include "trace/rounds.hpp"

namespace collsight::page {

std::map<Shape, std::vector<RoundTime>> round_times(const Communicator& comm) {
  std::map<Shape, std::vector<RoundTime>> times;
  for_each_round(comm, [&times](Round round) {
    Nanos shortest = Nanos::max();
    Nanos total{};
    for (const Op* op : round) {
      if (op == nullptr || !op->timed()) return;
      shortest = std::min(shortest, op->end - op->start);
      total += op->end - op->start;
    }
    times[shape_of(*round[0])].push_back({position(*round[0]), shortest, total / std::ssize(round)});
  });
  return times;
}

}  // namespace collsight::page
