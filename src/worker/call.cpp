#include "worker/call.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace collsight::bench {
namespace {

/// nccl-tests gives every peer of an all-to-all-v a multiple of this.
constexpr Bytes kTrafficGrain = 16;

Bytes traffic_of(const Call& call, int rank, int ranks, bool sent) {
  std::uint64_t count = 0;
  for (int peer = 0; peer < ranks; ++peer)
    count += sent ? count_between(call, rank, peer, ranks) : count_between(call, peer, rank, ranks);
  return count * call.element();
}

Region part_of(const Region& whole, Bytes offset, Bytes size) {
  return {whole.buffer, whole.offset + offset, size};
}

MessageRound exchange_with_all(const Call& call, const Regions& regions, int rank, int ranks) {
  MessageRound round;
  Bytes sent = 0;
  Bytes received = 0;
  for (int peer = 0; peer < ranks; ++peer) {
    const Bytes out = count_between(call, rank, peer, ranks) * call.element();
    const Bytes in = count_between(call, peer, rank, ranks) * call.element();
    if (out > 0) round.push_back({peer, true, part_of(regions.input, sent, out)});
    if (in > 0) round.push_back({peer, false, part_of(regions.output, received, in)});
    sent += out;
    received += in;
  }
  return round;
}

std::vector<MessageRound> hypercube_rounds(const Regions& regions, int rank, int ranks) {
  std::vector<MessageRound> rounds;
  for (int held = 1; held < ranks; held *= 2) {
    const auto shares_of = [&](int holder) {
      return part_of(regions.output, static_cast<Bytes>(holder / held * held) * regions.input.size,
                     static_cast<Bytes>(held) * regions.input.size);
    };
    const int peer = rank ^ held;
    rounds.push_back({{peer, true, shares_of(rank)}, {peer, false, shares_of(peer)}});
  }
  return rounds;
}

}  // namespace

Call call_of_size(Collective collective, Bytes size, int ranks) {
  Call call{.collective = collective};
  call.count = size / total_size(collective, 1, call.type, ranks).value_or(1);
  return call;
}

Bytes size_of(const Call& call, int ranks) {
  if (call.collective != Collective::all_to_all_v)
    return total_size(call.collective, call.count, call.type, ranks).value_or(0);
  // Without a matrix, all ranks send and receive as much.
  const int differing = call.traffic != nullptr && !call.traffic->matrix.empty() ? ranks : 1;
  Bytes largest = 0;
  for (int rank = 0; rank < differing; ++rank)
    largest = std::max({largest, traffic_of(call, rank, ranks, true), traffic_of(call, rank, ranks, false)});
  return largest;
}

std::uint64_t count_between(const Call& call, int from, int to, int ranks) {
  if (call.collective == Collective::gather) return to == call.root ? call.count : 0;
  if (call.collective == Collective::scatter) return from == call.root ? call.count : 0;
  if (call.collective != Collective::all_to_all_v || call.traffic == nullptr) return call.count;
  const Traffic& traffic = *call.traffic;
  Bytes bytes = call.count * call.element();
  if (!traffic.matrix.empty()) {
    bytes = traffic.matrix.at(static_cast<std::size_t>(from)).at(static_cast<std::size_t>(to));
  } else if (ranks > 1) {
    const double total = static_cast<double>(bytes) * ranks;
    const double by_distance = (to - from + ranks) % ranks * total / (ranks * (ranks - 1.0) / 2);
    bytes = static_cast<Bytes>((1 - traffic.spread) * (total / ranks) + traffic.spread * by_distance);
  }
  return bytes / kTrafficGrain * kTrafficGrain / call.element();
}

bool has_defined_result(const Call& call) {
  return !call.in_place ||
         (call.collective != Collective::send_recv && call.collective != Collective::all_to_all &&
          call.collective != Collective::all_to_all_v);
}

Regions regions_of(const Call& call, int rank, int ranks) {
  const Bytes share = call.count * call.element();
  Regions regions{{call.in_place ? Buffer::output : Buffer::input, call.offset, share},
                  {Buffer::output, call.offset, share}};
  const auto one_share_of_all = [&](Region& one, Region& all) {
    all.size *= static_cast<Bytes>(ranks);
    if (call.in_place) one.offset += share * static_cast<Bytes>(rank);
  };
  switch (call.collective) {
    case Collective::all_gather:
    case Collective::gather:
    case Collective::hypercube:
      one_share_of_all(regions.input, regions.output);
      break;
    case Collective::reduce_scatter:
    case Collective::scatter:
      one_share_of_all(regions.output, regions.input);
      break;
    case Collective::all_to_all:
      regions.input.size = regions.output.size = share * static_cast<Bytes>(ranks);
      break;
    case Collective::all_to_all_v:
      regions.input.size = traffic_of(call, rank, ranks, true);
      regions.output.size = traffic_of(call, rank, ranks, false);
      break;
    default:
      break;
  }
  return regions;
}

std::vector<MessageRound> rounds_of(const Call& call, int rank, int ranks) {
  const Regions regions = regions_of(call, rank, ranks);
  const Message send{call.peer.value_or((rank + 1) % ranks), true, regions.input};
  const Message receive{call.peer.value_or((rank + ranks - 1) % ranks), false, regions.output};
  switch (call.collective) {
    case Collective::send:
      return {{send}};
    case Collective::recv:
      return {{receive}};
    case Collective::send_recv:
      return {{send, receive}};
    case Collective::hypercube:
      return hypercube_rounds(regions, rank, ranks);
    case Collective::gather:
    case Collective::scatter:
    case Collective::all_to_all:
    case Collective::all_to_all_v:
      return {exchange_with_all(call, regions, rank, ranks)};
    default:
      throw Error("this backend has no {}", name(call.collective));
  }
}

}  // namespace collsight::bench
