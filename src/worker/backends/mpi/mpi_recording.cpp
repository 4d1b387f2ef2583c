#include "worker/backends/mpi/mpi_recording.hpp"

#include <fmt/core.h>

#include "probes/writer/environment.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::bench {
namespace {

/// MPI is used from one thread at a time.
std::uint32_t communicators_made = 0;

constexpr std::uint32_t kCommMask = (1U << 24U) - 1;
constexpr std::uint64_t kCountMask = (std::uint64_t{1} << 48U) - 1;

}  // namespace

MpiRecording::MpiRecording(std::uint64_t id, int rank, int ranks, const std::string& mpi_version)
    : level_(record::requested_level()),
      open_(!record::variable("COLLSIGHT_DIR").empty() &&
            record::open("mpi", {{"mpi_version", mpi_version},
                                 {"rank", std::to_string(rank)},
                                 {"ranks", std::to_string(ranks)}})),
      number_(++communicators_made) {
  if (!open_) return;
  standing_facts_ = {record::state_fact({{"kind", "level"}, {"level", std::string(name(level_))}},
                                        record::Holds::until_retracted),
                     record::state_fact({{"kind", "comm"},
                                         {"number", std::to_string(number_)},
                                         {"id", fmt::format("{:016x}", id)},
                                         {"rank", std::to_string(rank)},
                                         {"ranks", std::to_string(ranks)},
                                         {"thread", std::to_string(record::thread_id())}},
                                        record::Holds::until_retracted)};
}

MpiRecording::~MpiRecording() {
  if (!open_) return;
  record::state_fact({{"kind", "comm_end"}, {"number", std::to_string(number_)}}, record::Holds::now);
  for (const std::uint32_t fact : standing_facts_) record::retract_fact(fact);
  record::close();
}

std::uint32_t MpiRecording::begin(const Call& call) {
  if (!open_) return 0;
  const std::uint32_t id = record::next_id();
  const auto function = static_cast<std::uint8_t>(call.collective);
  const bool timed = level_ > format::Level::ops;
  record::append(format::CallRecord{.id = id, .comm = number_ & kCommMask, .function = function});
  record::append(format::OpRecord{.id = id,
                                  .comm = number_ & kCommMask,
                                  .function = function,
                                  .count = call.count & kCountMask,
                                  .data_type = static_cast<std::uint8_t>(call.type),
                                  .flags = timed ? format::kTimed : format::OpFlags{},
                                  .seq = seq_by_function_.at(function)++,
                                  .order = order_++,
                                  .peer = has_root(call.collective) ? call.root : -1,
                                  .algorithm = format::kUnknownCode,
                                  .protocol = format::kUnknownCode,
                                  .channels = 1});
  if (timed) record::append(format::ChannelStart{.op = id});
  return id;
}

void MpiRecording::end(std::uint32_t op) const {
  if (open_ && level_ > format::Level::ops) record::append(format::ChannelEnd{.op = op});
}

}  // namespace collsight::bench
