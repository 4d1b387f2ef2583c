#include "output/export_table.hpp"

#include <array>
#include <cmath>

#include "trace/all_to_all.hpp"

namespace collsight {
namespace {

using ExportCell = ExportTable::Cell;
using RowVisit = std::function<void(ExportTable::Row)>;

ExportCell cell_if(bool is_known, ExportCell value) { return is_known ? value : ExportCell(); }
ExportCell whole_cell(std::int64_t value) { return value; }
ExportCell real_cell(double value) { return cell_if(std::isfinite(value), value); }
ExportCell text_cell(std::string_view text) { return cell_if(!text.empty(), text); }
ExportCell time_cell(Nanos time) { return cell_if(known(time), to_us(time)); }
ExportCell count_cell(std::optional<std::uint64_t> count) { return count ? *count : ExportCell(); }

template <class Named>
ExportCell name_cell(Named value) {
  return cell_if(name(value) != "unknown", name(value));
}

constexpr std::array<std::string_view, 13> kSampleColumns{
    "collective", "size_bytes", "ranks",    "in_place", "time_us", "algbw_gbps", "busbw_gbps",
    "dtype",      "algorithm",  "protocol", "channels", "sample",  "wrong"};

void visit_samples(const Series& series, const RowVisit& visit) {
  std::int64_t sample = 0;
  for (const double us : series.times_us) {
    visit(std::array<ExportCell, kSampleColumns.size()>{
        name_cell(series.collective), series.size, cell_if(series.ranks > 0, whole_cell(series.ranks)),
        series.in_place, real_cell(us), real_cell(algorithm_gbps(series.size, us)),
        real_cell(bus_gbps(series.collective, series.ranks, series.size, us)), name_cell(series.type),
        name_cell(series.algorithm), name_cell(series.protocol),
        series.channels ? whole_cell(*series.channels) : ExportCell(), sample++, count_cell(series.wrong)});
  }
}

constexpr std::array<std::string_view, 19> kOpColumns{
    "rank",      "comm",        "collective", "seq",       "size_bytes", "start_us",  "duration_us",
    "called_us", "enqueued_us", "host",       "comm_name", "comm_rank",  "comm_size", "peer",
    "count",     "dtype",       "algorithm",  "protocol",  "channels"};

/// Job-wide.
ExportCell peer_cell(const Op& op, const Communicator& comm) {
  const bool has_peer =
      has_root(op.function) || op.function == Collective::send || op.function == Collective::recv;
  const Member* peer = has_peer ? comm.member(op.peer) : nullptr;
  return peer != nullptr ? whole_cell(peer->rank) : ExportCell();
}

/// An all-to-all stands for its sends and receives, which would count its time and bytes again.
std::vector<const Op*> ops_to_export(const Communicator& comm, const Member& member) {
  std::vector<const Op*> ops;
  std::vector<bool> stood_for(member.messages.size());
  for (const Op& op : member.collectives) {
    ops.push_back(&op);
    if (!op.of_messages) continue;
    for (const Op& part : messages_of(op, member, comm.size))
      stood_for[&part - member.messages.data()] = true;
  }
  for (std::size_t at = 0; at < stood_for.size(); ++at) {
    if (!stood_for[at]) ops.push_back(&member.messages[at]);
  }
  return ops;
}

void visit_ops(const Trace& trace, const Communicator& comm, const Member& member, const RowVisit& visit) {
  const std::string id = show_comm(comm.id);
  const Rank* rank = trace.rank(member.rank);
  for (const Op* each : ops_to_export(comm, member)) {
    const Op& op = *each;
    const bool numbered = (op.flags & format::kUnnumbered) == 0;
    visit(std::array<ExportCell, kOpColumns.size()>{
        whole_cell(member.rank), text_cell(id), name_cell(op.function), cell_if(numbered, whole_cell(op.seq)),
        count_cell(size_of(op, comm)), time_cell(op.start),
        time_cell(op.timed() ? op.end - op.start : kUnknownTime), time_cell(op.called),
        time_cell(op.enqueued), rank != nullptr ? text_cell(rank->host) : ExportCell(), text_cell(comm.name),
        whole_cell(member.comm_rank), whole_cell(comm.size), peer_cell(op, comm), op.count,
        name_cell(op.type), name_cell(op.algorithm), name_cell(op.protocol),
        cell_if(op.channels > 0, whole_cell(op.channels))});
  }
}

}  // namespace

ExportTable export_table(const Measurements& measurements) {
  const auto rows = [&measurements](const RowVisit& visit) {
    for (const Series& series : measurements.series) visit_samples(series, visit);
  };
  return {"measurements", measurements.setup, {kSampleColumns.begin(), kSampleColumns.end()}, rows};
}

ExportTable export_table(const Trace& trace) {
  const auto rows = [&trace](const RowVisit& visit) {
    for (const Communicator& comm : trace.communicators) {
      for (const Member& member : comm.members) visit_ops(trace, comm, member, visit);
    }
  };
  std::map<std::string, std::string> setup{{"level", std::string(name(trace.level))}};
  if (!trace.job.empty()) setup["job"] = trace.job;
  if (trace.began_unix_ns > 0) setup["began_unix_ns"] = std::to_string(trace.began_unix_ns);
  return {"trace", std::move(setup), {kOpColumns.begin(), kOpColumns.end()}, rows};
}

}  // namespace collsight
