#include "trace/rounds.hpp"

namespace collsight {

void for_each_round(const Communicator& comm, const std::function<void(Round)>& visit) {
  std::vector<std::span<const Op>> left;
  std::optional<std::uint64_t> next;
  const auto consider = [&next](std::span<const Op> ops) {
    if (!ops.empty() && (!next || position(ops.front()) < *next)) next = position(ops.front());
  };
  for (const Member& member : comm.members) consider(left.emplace_back(member.collectives));

  std::vector<const Op*> round(left.size());
  while (next) {
    const std::uint64_t now = *next;
    next.reset();
    for (std::size_t at = 0; at < left.size(); ++at) {
      const bool present = !left[at].empty() && position(left[at].front()) == now;
      round[at] = present ? left[at].data() : nullptr;
      if (present) left[at] = left[at].subspan(1);
      consider(left[at]);
    }
    visit(round);
  }
}

Nanos mean_duration(Round ops) {
  Nanos sum{};
  for (const Op* op : ops) sum += op->end - op->start;
  return sum / std::ssize(ops);
}

}  // namespace collsight
