#include "analysis/matching/recorded_times.hpp"

#include <tuple>

namespace collsight {

std::vector<Series> recorded_times(const Matches& matches, RecordedTime which) {
  std::map<std::tuple<Collective, int, DataType, Bytes>, Series> kinds;
  const auto add = [&kinds](const Op& op, const Communicator& comm, Nanos time) {
    const Bytes size = size_of(op, comm).value_or(0);
    const Series first{.collective = op.function, .size = size, .type = op.type, .ranks = comm.size};
    Series& series = kinds.try_emplace({op.function, comm.size, op.type, size}, first).first->second;
    series.times_us.push_back(to_us(time));
    series.algorithm = op.algorithm;
    series.protocol = op.protocol;
    if (op.channels > 0) series.channels = op.channels;
  };
  for (const Match* match : matches.steady()) {
    if (which == RecordedTime::with_waiting) {
      add(*match->any, *match->comm, mean_duration(match->ops));
    } else if (synchronises(match->any->function)) {
      add(*match->any, *match->comm, match->moving_time());
    }
  }
  for (const MessagePair& pair : matches.messages()) {
    const bool steady = pair.send->seq > 0 && pair.send->timed() && pair.receive->timed();
    if (which == RecordedTime::with_waiting && steady && !pair.in_all_to_all)
      add(*pair.send, *pair.comm, mean_duration(std::array{pair.send, pair.receive}));
  }
  std::vector<Series> all;
  all.reserve(kinds.size());
  for (auto& kind : kinds) all.push_back(std::move(kind.second));
  return all;
}

}  // namespace collsight
