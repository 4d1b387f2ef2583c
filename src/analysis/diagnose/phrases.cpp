#include "analysis/diagnose/phrases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace collsight {

Finding finding_against(const Trace& trace, Cause cause, int rank) {
  Finding finding{.cause = cause, .rank = rank};
  if (const Rank* recorded = trace.rank(rank)) {
    finding.host = recorded->host;
    finding.gpu = recorded->gpu;
    if (cause != Cause::mismatch) finding.suspect_hosts = {recorded->host};
  }
  return finding;
}

std::string show_rank(const Trace& trace, int rank) {
  const Rank* recorded = trace.rank(rank);
  if (recorded == nullptr || recorded->host.empty()) return fmt::format("rank {}", rank);
  return fmt::format("rank {} ({})", rank, recorded->host);
}

std::string show_communicator(const Communicator& comm) {
  return "communicator " + show_comm(comm.id) + (comm.name.empty() ? "" : " (" + comm.name + ")");
}

std::string show_op(const Op& op, const Communicator& comm) {
  std::string text = fmt::format("{} #{}", name(op.function), op.seq);
  if (const std::optional<Bytes> size = size_of(op, comm); size && op.function != Collective::barrier) {
    text += " of " + show_bytes(*size);
  }
  if (op.function != Collective::send && op.function != Collective::recv) return text;
  const Member* peer = comm.member(op.peer);
  return fmt::format("{} {} {} {}", text, op.function == Collective::send ? "to" : "from",
                     peer != nullptr ? "rank" : "the communicator's rank",
                     peer != nullptr ? peer->rank : op.peer);
}

std::string show_cost(Nanos lost, Nanos run_time) {
  return fmt::format("{}, {:.0f}% of the run", show_time(lost), 100 * std::min(1.0, share(lost, run_time)));
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

}  // namespace collsight
