#include "worker/backends/nccl/nccl_calls.hpp"

#include "worker/numbers.hpp"

namespace collsight::bench {

NcclCalls::NcclCalls(const Cuda& cuda, const Nccl& nccl, Nccl::Comm comm, Cuda::Stream stream, int rank,
                     int ranks)
    : cuda_(cuda), nccl_(nccl), comm_(comm), stream_(stream), rank_(rank), ranks_(ranks) {}

void NcclCalls::reserve(Bytes size, Memory memory) {
  deregister();
  input_.reset();
  output_.reset();
  input_.emplace(cuda_, nccl_, size, memory).register_with(comm_);
  output_.emplace(cuda_, nccl_, size, memory).register_with(comm_);
}

void NcclCalls::deregister() {
  if (input_) input_->deregister(comm_);
  if (output_) output_->deregister(comm_);
}

Cuda::Memory NcclCalls::place_of(const Region& region) const {
  const std::optional<DeviceBuffer>& buffer = region.buffer == Buffer::input ? input_ : output_;
  if (!buffer) throw Error("no buffers are reserved");
  return buffer->at(region.offset, region.size);
}

void NcclCalls::launch(const Call& call, const std::function<void()>& after_round) {
  const Regions regions = regions_of(call, rank_, ranks_);
  const Cuda::Memory from = place_of(regions.input);
  const Cuda::Memory to = place_of(regions.output);
  if (const std::optional<Nccl::Result> result = launch_whole(call, from, to))
    return nccl_.check(*result, name(call.collective));

  if (call.collective == Collective::hypercube && !call.in_place && call.count > 0) {
    const Bytes share = regions.input.size;
    cuda_.check(cuda_.copy_on_device(to + share * static_cast<Bytes>(rank_), from, share, stream_),
                "cuMemcpyDtoDAsync");
  }
  for (const MessageRound& round : rounds_of(call, rank_, ranks_)) {
    launch_round(round, call.type);
    after_round();
  }
}

std::optional<Nccl::Result> NcclCalls::launch_whole(const Call& call, Cuda::Memory from, Cuda::Memory to) {
  const auto type = static_cast<int>(call.type);
  const auto rooted = [&](Nccl::Rooted* function) {
    return function == nullptr
               ? std::nullopt
               : std::optional(function(from, to, call.count, type, call.root, comm_, stream_));
  };
  switch (call.collective) {
    case Collective::all_reduce:
      return nccl_.all_reduce(from, to, call.count, type, reduction_of(call), comm_, stream_);
    case Collective::reduce_scatter:
      return nccl_.reduce_scatter(from, to, call.count, type, reduction_of(call), comm_, stream_);
    case Collective::reduce:
      return nccl_.reduce(from, to, call.count, type, reduction_of(call), call.root, comm_, stream_);
    case Collective::all_gather:
      return nccl_.all_gather(from, to, call.count, type, comm_, stream_);
    case Collective::all_to_all:
      if (nccl_.all_to_all == nullptr) return std::nullopt;
      return nccl_.all_to_all(from, to, call.count, type, comm_, stream_);
    case Collective::broadcast:
      return rooted(nccl_.broadcast);
    case Collective::gather:
      return rooted(nccl_.gather);
    case Collective::scatter:
      return rooted(nccl_.scatter);
    default:
      return std::nullopt;
  }
}

void NcclCalls::launch_round(const MessageRound& round, DataType type) {
  nccl_.check(nccl_.group_start(), "ncclGroupStart");
  for (const auto& [peer, sends, region] : round) {
    const std::size_t count = region.size / element_size(type).value_or(1);
    nccl_.check((sends ? nccl_.send : nccl_.recv)(place_of(region), count, static_cast<int>(type), peer,
                                                  comm_, stream_),
                sends ? "ncclSend" : "ncclRecv");
  }
  nccl_.check(nccl_.group_end(), "ncclGroupEnd");
}

int NcclCalls::reduction_of(const Call& call) {
  if (call.reduction != Reduction::mulsum) return static_cast<int>(call.reduction);
  const auto [entry, is_new] = premultiplied_sums_.try_emplace(call.type);
  if (is_new) {
    std::uint64_t factor = encoded(call.type, premultiplier(rank_));
    nccl_.check(nccl_.create_premultiplied_sum(&entry->second, &factor, static_cast<int>(call.type),
                                               Nccl::kScalarOnHost, comm_),
                "ncclRedOpCreatePreMulSum");
  }
  return entry->second;
}

}  // namespace collsight::bench
