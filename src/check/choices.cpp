#include "check/choices.hpp"

#include <tuple>

namespace collsight::check {

void add_choices(Measurements& measurements, const Trace& trace) {
  std::map<std::tuple<Collective, DataType, Bytes, int>, const Op*> last_of_its_kind;
  for (const Communicator& comm : trace.communicators) {
    if (comm.members.empty()) continue;
    for (const Op& op : comm.members.front().collectives) {
      last_of_its_kind[{op.function, op.type, size_of(op, comm).value_or(0), comm.size}] = &op;
    }
  }
  for (Series& series : measurements.series) {
    const auto found = last_of_its_kind.find({series.collective, series.type, series.size, series.ranks});
    // MPI, and NCCL's sends and receives, have no algorithm, and their channels are not a choice.
    if (found == last_of_its_kind.end() || found->second->algorithm == Algorithm::unknown) continue;
    series.algorithm = found->second->algorithm;
    series.protocol = found->second->protocol;
    if (found->second->channels > 0) series.channels = found->second->channels;
  }
}

}  // namespace collsight::check
