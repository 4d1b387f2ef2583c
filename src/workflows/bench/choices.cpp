#include "workflows/bench/choices.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "launch/placement.hpp"

namespace collsight::measure {
namespace {

using KindOfCall = std::tuple<Collective, DataType, Bytes>;
using ChoiceMade = std::tuple<Algorithm, Protocol, int>;

constexpr std::array kForcingSettings{"NCCL_ALGO",          "NCCL_PROTO",         "NCCL_TUNER_PLUGIN",
                                      "NCCL_MIN_NCHANNELS", "NCCL_MAX_NCHANNELS", "NCCL_MIN_CTAS",
                                      "NCCL_MAX_CTAS"};

/// The limit that the direct path always runs under is no choice of the user's.
bool is_forced(std::map<std::string, std::string> setup) {
  if (setup["share_gpu"] == "direct" && setup["NCCL_MAX_CTAS"] == launch::kDirectMaxCtas)
    setup.erase("NCCL_MAX_CTAS");
  return std::ranges::any_of(kForcingSettings, [&setup](const char* name) { return setup.contains(name); });
}

bool may_have_run(const Communicator& comm, const Series& series) {
  return comm.size == series.ranks &&
         (series.members.empty() || std::ranges::all_of(comm.members, [&series](const Member& member) {
            return series.members.at(static_cast<std::size_t>(member.comm_rank)) == member.rank;
          }));
}

}  // namespace

void add_choices(Measurements& measurements, const Trace& trace) {
  std::map<KindOfCall, std::map<const Communicator*, std::set<ChoiceMade>>> made;
  for (const Communicator& comm : trace.communicators) {
    if (comm.members.empty()) continue;
    for (const Op& op : comm.members.front().collectives) {
      // MPI, and NCCL's sends and receives, have no algorithm, and their channels are not a choice.
      if (op.algorithm == Algorithm::unknown) continue;
      made[{op.function, op.type, size_of(op, comm).value_or(0)}][&comm].insert(
          {op.algorithm, op.protocol, op.channels});
    }
  }
  const bool forced = is_forced(measurements.setup);
  for (Series& series : measurements.series) {
    std::set<ChoiceMade> choices;
    for (const auto& [comm, own] : made[{series.collective, series.type, series.size}]) {
      if (may_have_run(*comm, series)) choices.insert(own.begin(), own.end());
    }
    if (choices.size() != 1) continue;
    const auto [algorithm, protocol, channels] = *choices.begin();
    series.algorithm = algorithm;
    series.protocol = protocol;
    if (channels > 0) series.channels = channels;
    series.forced = forced;
  }
}

}  // namespace collsight::measure
