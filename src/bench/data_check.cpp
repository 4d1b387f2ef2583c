#include "bench/data_check.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace collsight::bench {
namespace {

/// Input repeats, so that filling and comparing run at the speed of memory. The period is prime: libraries
/// move data in powers of two, and a piece in the wrong place does not land on its like.
constexpr std::size_t kPeriod = 4099;
/// Sums stay below 2^24, where float32 is exact, up to 65,536 ranks.
constexpr std::uint64_t kLargestValue = 255;
/// 4 MiB at a time bounds the host's memory whatever the size.
constexpr std::size_t kPieceElements = std::size_t{1} << 20U;

/// A stretch of the output that holds a stretch of one rank's input, or of the sum.
struct Stretch {
  std::uint64_t output_index = 0;
  std::uint64_t input_index = 0;
  std::optional<int> source;
};

std::vector<float> period_of(int rank) {
  std::vector<float> values(kPeriod);
  for (std::size_t index = 0; index < kPeriod; ++index) {
    std::uint64_t mixed = (static_cast<std::uint64_t>(rank) * kPeriod + index + 1) * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 32U) * 0xd6e8feb86659fd93U;
    values[index] = static_cast<float>(1 + (mixed >> 32U) % kLargestValue);
  }
  return values;
}

/// Each has `call.count` elements.
std::vector<Stretch> stretches_of(const Call& call, int rank, int ranks) {
  if (call.type != DataType::float32) throw Error("no data check for {}", name(call.type));
  const std::uint64_t own_share = call.count * static_cast<std::uint64_t>(rank);
  if (call.collective == Collective::all_reduce) return {{}};
  if (call.collective == Collective::reduce_scatter) return {{.input_index = own_share}};
  if (call.collective != Collective::all_gather && call.collective != Collective::all_to_all) {
    throw Error("no data check for {}", name(call.collective));
  }
  std::vector<Stretch> stretches;
  for (int source = 0; source < ranks; ++source) {
    stretches.push_back({call.count * static_cast<std::uint64_t>(source),
                         call.collective == Collective::all_to_all ? own_share : 0, source});
  }
  return stretches;
}

/// Calls `visit(part, like)` for the parts of `elements`, which stand at `index` of an endless `period`.
template <class Visit>
void beside_period(std::span<float> elements, std::uint64_t index, std::span<const float> period,
                   Visit visit) {
  for (std::size_t phase = index % kPeriod; !elements.empty(); phase = 0) {
    const std::size_t length = std::min(elements.size(), kPeriod - phase);
    visit(elements.first(length), period.subspan(phase, length));
    elements = elements.subspan(length);
  }
}

/// Calls `visit(done, piece)` until `count` elements are covered.
template <class Visit>
void in_pieces(std::uint64_t count, std::vector<float>& room, Visit visit) {
  for (std::uint64_t done = 0; done < count; done += room.size()) {
    visit(done, std::span(room).first(std::min<std::uint64_t>(room.size(), count - done)));
  }
}

void note_wrong(WrongResult& result, std::uint64_t index, std::optional<int> source) {
  if (result.elements++ == 0) {
    result.first = index;
    result.source = source;
  } else if (result.source != source) {
    result.source.reset();
  }
}

}  // namespace

DataCheck::DataCheck(Backend& backend, Bytes size)
    : backend_(backend), sums_(kPeriod), piece_(kPieceElements) {
  for (int rank = 0; rank < backend.ranks(); ++rank) {
    std::ranges::transform(sums_, period_of(rank), sums_.begin(), std::plus{});
  }
  const std::vector<float> own = period_of(backend.rank());
  in_pieces(size / sizeof(float), piece_, [&](std::uint64_t done, std::span<float> piece) {
    beside_period(piece, done, own, [](auto part, auto like) { std::ranges::copy(like, part.begin()); });
    backend.write(Buffer::input, done * sizeof(float), std::as_bytes(piece));
  });
}

void DataCheck::clear(const Call& call) {
  const std::uint64_t count = call.count * stretches_of(call, backend_.rank(), backend_.ranks()).size();
  in_pieces(count, piece_, [&](std::uint64_t done, std::span<float> piece) {
    if (done == 0) std::ranges::fill(piece, 0.0F);
    backend_.write(Buffer::output, done * sizeof(float), std::as_bytes(piece));
  });
}

WrongResult DataCheck::verify(const Call& call) {
  WrongResult result{.rank = backend_.rank()};
  for (const Stretch& stretch : stretches_of(call, backend_.rank(), backend_.ranks())) {
    const std::vector<float> period = stretch.source ? period_of(*stretch.source) : sums_;
    in_pieces(call.count, piece_, [&](std::uint64_t done, std::span<float> piece) {
      const std::uint64_t start = stretch.output_index + done;
      backend_.read(Buffer::output, start * sizeof(float), std::as_writable_bytes(piece));
      beside_period(piece, stretch.input_index + done, period, [&](auto part, auto like) {
        if (std::memcmp(part.data(), like.data(), part.size_bytes()) == 0) return;
        for (std::size_t at = 0; at < part.size(); ++at) {
          const auto in_piece = static_cast<std::uint64_t>(&part[at] - piece.data());
          if (part[at] != like[at]) note_wrong(result, start + in_piece, stretch.source);
        }
      });
    });
  }
  return result;
}

}  // namespace collsight::bench
