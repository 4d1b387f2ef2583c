#include "worker/data_check.hpp"

#include <algorithm>
#include <cstring>

namespace collsight::bench {
namespace {

/// Results are read this many periods at a time, which bounds the host's memory at 8 MiB whatever the size.
constexpr std::size_t kPeriodsInAPiece = 255;

/// A stretch of the output that holds a stretch of one rank's input, or of the reduction. All in elements.
struct CheckedSpan {
  std::uint64_t output_index = 0;
  std::uint64_t input_index = 0;
  std::uint64_t count = 0;
  std::optional<int> source;
};

bool gets_result(const Call& call, int rank) {
  const bool only_root = call.collective == Collective::reduce || call.collective == Collective::gather;
  return call.collective != Collective::send && (!only_root || rank == call.root);
}

std::vector<CheckedSpan> stretches_of(const Call& call, int rank, int ranks) {
  const std::uint64_t own_share = call.count * static_cast<std::uint64_t>(rank);
  if (call.count == 0 && call.collective != Collective::all_to_all_v) return {};
  if (!gets_result(call, rank))
    return {{call.collective == Collective::gather ? own_share : 0, 0, call.count, rank}};
  switch (call.collective) {
    case Collective::all_reduce:
    case Collective::reduce:
      return {{.count = call.count}};
    case Collective::reduce_scatter:
      return {{.input_index = own_share, .count = call.count}};
    case Collective::broadcast:
      return {{.count = call.count, .source = call.root}};
    case Collective::scatter:
      return {{0, own_share, call.count, call.root}};
    case Collective::send_recv:
    case Collective::recv:
      return {{.count = call.count, .source = call.peer.value_or((rank + ranks - 1) % ranks)}};
    default:
      break;
  }
  std::vector<CheckedSpan> stretches;
  std::uint64_t output_index = 0;
  for (int source = 0; source < ranks; ++source) {
    CheckedSpan stretch{output_index, call.collective == Collective::all_to_all ? own_share : 0,
                        count_between(call, source, rank, ranks), source};
    for (int before = 0; before < rank && call.collective == Collective::all_to_all_v; ++before)
      stretch.input_index += count_between(call, source, before, ranks);
    output_index += stretch.count;
    if (stretch.count > 0) stretches.push_back(stretch);
  }
  return stretches;
}

void note_wrong(WrongResult& result, std::uint64_t index, std::optional<int> source) {
  if (result.elements == 0) result = {result.rank, 0, index, source};
  if (result.source != source) result.source.reset();
  ++result.elements;
}

}  // namespace

DataCheck::DataCheck(Backend& backend, Bytes size) : backend_(backend), pattern_({}, backend.ranks()) {
  fill({}, size);
}

void DataCheck::fill(const Call& call, Bytes size) {
  if (!pattern_.suits(call)) {
    pattern_ = Pattern(call, backend_.ranks());
    filled_ = 0;
  }
  if (size <= filled_) return;
  backend_.fill({Buffer::input, 0, size}, pattern_.elements(backend_.rank(), 0, Pattern::kPeriod));
  filled_ = size;
}

void DataCheck::clear(const Call& call) {
  const int rank = backend_.rank();
  const Bytes element = call.element();
  const auto [input, output] = regions_of(call, rank, backend_.ranks());
  fill(call, call.in_place ? 0 : input.offset + input.size);
  for (const CheckedSpan& stretch : stretches_of(call, rank, backend_.ranks())) {
    std::vector<std::byte> period =
        pattern_.elements(stretch.source, call.offset / element + stretch.input_index, stretch.count);
    if (gets_result(call, rank)) std::ranges::transform(period, period.begin(), std::bit_not<std::byte>{});
    backend_.fill({Buffer::output, output.offset + stretch.output_index * element, stretch.count * element},
                  period);
  }
  if (call.in_place)
    backend_.fill(input, pattern_.elements(rank, call.offset / element, input.size / element));
}

WrongResult DataCheck::verify(const Call& call) {
  WrongResult result{.rank = backend_.rank()};
  const Bytes element = call.element();
  const Region output = regions_of(call, result.rank, backend_.ranks()).output;
  for (const CheckedSpan& stretch : stretches_of(call, result.rank, backend_.ranks())) {
    const std::vector<std::byte> period =
        pattern_.elements(stretch.source, call.offset / element + stretch.input_index, stretch.count);
    const Bytes end = (stretch.output_index + stretch.count) * element;
    for (Bytes start = stretch.output_index * element; start < end; start += piece_.size()) {
      piece_.resize(std::min<Bytes>(period.size() * kPeriodsInAPiece, end - start));
      backend_.read(Buffer::output, output.offset + start, piece_);
      for (Bytes part = 0; part < piece_.size(); part += period.size()) {
        const Bytes length = std::min(period.size(), piece_.size() - part);
        if (std::memcmp(&piece_[part], period.data(), length) == 0) continue;
        for (Bytes at = 0; at < length; at += element) {
          if (std::memcmp(&piece_[part + at], &period[at], element) != 0)
            note_wrong(result, (start + part + at) / element, stretch.source);
        }
      }
    }
  }
  return result;
}

void DataCheck::spoil(const Call& call) {
  const std::vector<CheckedSpan> stretches = stretches_of(call, backend_.rank(), backend_.ranks());
  if (stretches.empty()) return;
  const Bytes offset = regions_of(call, backend_.rank(), backend_.ranks()).output.offset +
                       stretches.front().output_index * call.element();
  std::byte first{};
  backend_.read(Buffer::output, offset, {&first, 1});
  first ^= std::byte{1};
  backend_.fill({Buffer::output, offset, 1}, {&first, 1});
}

}  // namespace collsight::bench
