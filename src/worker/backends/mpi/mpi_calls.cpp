#include "worker/backends/mpi/mpi_calls.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "base/error.hpp"
#include "worker/backends/mpi/mpi_backend.hpp"
#include "worker/backends/mpi/mpi_numbers.hpp"

namespace collsight::bench {
namespace {

constexpr std::array kByMessages{Collective::send, Collective::recv, Collective::send_recv,
                                 Collective::hypercube, Collective::all_to_all_v};

int mpi_count(std::uint64_t count) {
  if (count > INT_MAX) throw Error("MPI cannot send {} elements in one call", count);
  return static_cast<int>(count);
}

}  // namespace

MpiCalls::MpiCalls(MPI_Comm comm) : comm_(comm) {
  MPI_Comm_rank(comm, &rank_);
  MPI_Comm_size(comm, &ranks_);
}

void MpiCalls::reserve(Bytes size) {
  input_.assign(size, {});
  output_.assign(size, {});
}

std::span<std::byte> MpiCalls::bytes_of(const Region& region) {
  if (region.offset + region.size > input_.size())
    throw Error("{} bytes at {} do not fit the buffers", region.size, region.offset);
  return std::span(region.buffer == Buffer::input ? input_ : output_).subspan(region.offset, region.size);
}

void MpiCalls::run(const Call& call) {
  const Regions regions = regions_of(call, rank_, ranks_);
  if (std::ranges::count(kByMessages, call.collective) > 0) return exchange(call, regions);
  const std::span<std::byte> input = bytes_of(regions.input);
  const std::span<std::byte> output = bytes_of(regions.output);
  const int result = reduces(call.collective) ? reduce(call, input, output) : copy(call, input, output);
  if (result != MPI_SUCCESS) check_mpi(result, name(call.collective));
}

int MpiCalls::reduce(const Call& call, std::span<std::byte> input, std::span<std::byte> output) {
  const int count = mpi_count(call.count);
  MPI_Datatype type = mpi_type(call.type);
  MPI_Op op = mpi_reduction(call.type, call.reduction);
  const bool receives = call.collective != Collective::reduce || rank_ == call.root;
  const bool staged = premultiply(call, rank_, ranks_, input, staged_);
  const bool within = call.in_place && receives && !staged;
  const void* from = within ? MPI_IN_PLACE : staged ? staged_.data() : input.data();
  int result = MPI_SUCCESS;
  if (call.collective == Collective::all_reduce) {
    result = MPI_Allreduce(from, output.data(), count, type, op, comm_);
  } else if (call.collective == Collective::reduce) {
    result = MPI_Reduce(from, receives ? output.data() : nullptr, count, type, op, call.root, comm_);
  } else {
    result = MPI_Reduce_scatter_block(from, within ? input.data() : output.data(), count, type, op, comm_);
    // In place, MPI leaves the result at the start of the buffer, and NCCL in the rank's own share.
    if (within) std::memmove(output.data(), input.data(), output.size());
  }
  if (receives) divide_sum(call, ranks_, output);
  return result;
}

int MpiCalls::copy(const Call& call, std::span<std::byte> input, std::span<std::byte> output) {
  const int count = mpi_count(call.count);
  MPI_Datatype type = mpi_type(call.type);
  const bool within = call.in_place && (!has_root(call.collective) || rank_ == call.root);
  const void* from = within ? MPI_IN_PLACE : input.data();
  switch (call.collective) {
    case Collective::all_gather:
      return MPI_Allgather(from, count, type, output.data(), count, type, comm_);
    case Collective::all_to_all:
      return MPI_Alltoall(from, count, type, output.data(), count, type, comm_);
    case Collective::gather:
      return MPI_Gather(from, count, type, output.data(), count, type, call.root, comm_);
    case Collective::scatter:
      return MPI_Scatter(input.data(), count, type, within ? MPI_IN_PLACE : output.data(), count, type,
                         call.root, comm_);
    case Collective::broadcast:
      if (rank_ == call.root && !within) std::ranges::copy(input, output.begin());
      return MPI_Bcast(output.data(), count, type, call.root, comm_);
    default:
      throw Error("the MPI backend has no {}", name(call.collective));
  }
}

void MpiCalls::exchange(const Call& call, const Regions& regions) {
  const std::span<std::byte> input = bytes_of(regions.input);
  if (call.collective == Collective::hypercube && !call.in_place)
    std::ranges::copy(input,
                      bytes_of(regions.output).subspan(input.size() * static_cast<Bytes>(rank_)).begin());
  // MPI forbids receiving into what is being sent.
  const bool staged = !has_defined_result(call);
  if (staged) staged_.assign(input.begin(), input.end());

  for (const MessageRound& round : rounds_of(call, rank_, ranks_)) {
    for (const auto& [peer, sends, region] : round) {
      const int count = mpi_count(region.size / call.element());
      std::byte* data =
          staged && sends ? staged_.data() + (region.offset - regions.input.offset) : bytes_of(region).data();
      MPI_Request* request = &requests_.emplace_back();
      check_mpi(sends ? MPI_Isend(data, count, mpi_type(call.type), peer, 0, comm_, request)
                      : MPI_Irecv(data, count, mpi_type(call.type), peer, 0, comm_, request),
                name(call.collective));
    }
    if (!is_send_or_recv(call.collective)) finish_messages();
  }
}

void MpiCalls::finish_messages() {
  if (requests_.empty()) return;
  check_mpi(MPI_Waitall(mpi_count(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE), "MPI_Waitall");
  requests_.clear();
}

}  // namespace collsight::bench
