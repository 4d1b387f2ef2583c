#include "output/export/table.hpp"

#include <array>

#include "output/export/cells.hpp"
#include "trace/all_to_all.hpp"
#include "trace/imported_ops.hpp"

namespace collsight {
namespace cells {
namespace {

constexpr auto kSampleColumns = std::to_array<Column>({{"collective", kText},
                                                       {"size_bytes", kWhole},
                                                       {"ranks", kWhole},
                                                       {"in_place", kWhole},
                                                       {"time_us", kReal},
                                                       {"algbw_gbps", kReal},
                                                       {"busbw_gbps", kReal},
                                                       {"dtype", kText},
                                                       {"algorithm", kText},
                                                       {"protocol", kText},
                                                       {"channels", kWhole},
                                                       {"sample", kWhole},
                                                       {"wrong", kWhole},
                                                       {"reduction", kText},
                                                       {"root", kWhole},
                                                       {"timing", kText},
                                                       {"tier", kWhole},
                                                       {"members", kText},
                                                       {"run", kWhole}});

void visit_samples(const Series& series, const RowVisit& visit) {
  std::int64_t sample = 0;
  const bool has_bus = series.ranks > 0 && series.collective != Collective::unknown;
  std::string members;
  for (const int rank : series.members) members += (members.empty() ? "" : " ") + std::to_string(rank);
  for (const double us : series.times_us) {
    visit(std::array<Cell, kSampleColumns.size()>{
        named(series.collective), series.size, only_if(series.ranks > 0, whole(series.ranks)),
        series.in_place, real(us), real(algorithm_gbps(series.size, us)),
        only_if(has_bus, real(bus_gbps(series.collective, series.ranks, series.size, us))),
        named(series.type), named(series.algorithm), named(series.protocol), maybe(series.channels), sample++,
        maybe(series.wrong), named(series.reduction), maybe(series.root), named(series.timing),
        maybe(series.tier), text(members), maybe(series.run)});
  }
}

constexpr auto kOpColumns = std::to_array<Column>({{"rank", kWhole},
                                                   {"comm", kText},
                                                   {"collective", kText},
                                                   {"seq", kWhole},
                                                   {"size_bytes", kWhole},
                                                   {"start_us", kReal},
                                                   {"duration_us", kReal},
                                                   {"called_us", kReal},
                                                   {"enqueued_us", kReal},
                                                   {"host", kText},
                                                   {"comm_name", kText},
                                                   {"comm_rank", kWhole},
                                                   {"comm_size", kWhole},
                                                   {"peer", kWhole},
                                                   {"count", kWhole},
                                                   {"dtype", kText},
                                                   {"algorithm", kText},
                                                   {"protocol", kText},
                                                   {"channels", kWhole}});

void visit_ops(const Trace& trace, const Communicator& comm, const Member& member, const RowVisit& visit) {
  const std::string id = show_comm(comm.id);
  const Rank* rank = trace.rank(member.rank);
  for (const Op* each : exported_ops(comm, member)) {
    const Op& op = *each;
    const bool has_peer =
        has_root(op.function) || op.function == Collective::send || op.function == Collective::recv;
    visit(std::array<Cell, kOpColumns.size()>{
        whole(member.rank), text(id), named(op.function), sequence_number(op), maybe(size_of(op, comm)),
        micros(op.start), between(op.start, op.end), micros(op.called), micros(op.enqueued),
        rank != nullptr ? text(rank->host) : Cell(), text(comm.name), whole(member.comm_rank),
        whole(comm.size), only_if(has_peer, maybe(comm.job_rank(op.peer))),
        only_if((op.count > 0 || op.type != DataType::unknown) && (op.flags & kCountIsSize) == 0, op.count),
        named(op.type), named(op.algorithm), named(op.protocol),
        only_if(op.channels > 0, whole(op.channels))});
  }
}

}  // namespace
}  // namespace cells

// An all-to-all stands for its sends and receives, which would count its time and bytes again.
std::vector<const Op*> exported_ops(const Communicator& comm, const Member& member) {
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

ExportTable export_table(const Measurements& measurements) {
  const auto rows = [&measurements](const cells::RowVisit& visit) {
    for (const Series& series : measurements.series) cells::visit_samples(series, visit);
  };
  return {"measurements", measurements.setup, cells::kSampleColumns, rows};
}

ExportTable export_table(const Trace& trace) {
  const auto rows = [&trace](const cells::RowVisit& visit) {
    for (const Communicator& comm : trace.communicators) {
      for (const Member& member : comm.members) cells::visit_ops(trace, comm, member, visit);
    }
  };
  std::map<std::string, std::string> setup{{"level", std::string(name(trace.level))}};
  if (!trace.job.empty()) setup["job"] = trace.job;
  if (trace.began_unix_ns > 0) setup["began_unix_ns"] = std::to_string(trace.began_unix_ns);
  return {"trace", std::move(setup), cells::kOpColumns, rows};
}

}  // namespace collsight
