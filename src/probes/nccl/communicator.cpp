#include "probes/nccl/communicator.hpp"

namespace collsight::nccl {
namespace {

/// Records hold 24 bits of a number.
constexpr std::uint32_t kHighestNumber = 0xffffff;

std::uint32_t last_number = 0;

void reset(RecordedComm& comm) {
  comm.fact_id = 0;
  comm.next_context = nullptr;
  comm.passed_on = false;
  comm.called_function = {};
  comm.launches = {};
  comm.enqueued = {};
  comm.device_state = nullptr;
  comm.ignores_reports = false;
  comm.unlaunched_on = 0;
  for (auto& seq : comm.next_seq) seq = 0;
  for (auto& sizes : comm.called_sizes) sizes = 0;
  comm.used = false;
  comm.stale_channels.reset();
  comm.caller_thread = 0;
  comm.progress_thread = 0;
}

}  // namespace

constinit std::array<std::atomic<RecordedComm*>, kMostCommunicators> communicators{};

Context add_communicator() {
  for (std::uint32_t place = 0; place < kMostCommunicators; ++place) {
    if (communicators[place] == nullptr) communicators[place] = new RecordedComm;
    RecordedComm& comm = *communicators[place];
    if (comm.number != 0) continue;
    reset(comm);
    last_number = last_number % kHighestNumber + 1;
    comm.number = last_number;
    return {place, last_number};
  }
  return {};
}

}  // namespace collsight::nccl
