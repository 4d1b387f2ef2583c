#include "worker/pattern.hpp"

#include <array>

#include "worker/numbers.hpp"

namespace collsight::bench {
namespace {

/// 2⁶ fits every type.
constexpr std::uint64_t kMostDoublings = 6;

std::uint64_t scrambled(std::uint64_t stream, std::uint64_t index) {
  std::uint64_t bits = (stream * Pattern::kPeriod + index + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 32U) * 0xd6e8feb86659fd93U;
  return bits ^ bits >> 32U;
}

/// The type, and a double, hold every whole number up to this.
std::uint64_t exact_limit(DataType type) {
  constexpr std::uint64_t kOfADouble = std::uint64_t{1} << 53U;
  // In the order of `DataType`.
  constexpr std::array<std::uint64_t, 12> kLimits{
      127, 255, INT32_MAX, INT32_MAX, kOfADouble, kOfADouble, 2048, 1U << 24U, kOfADouble, 255, 16, 8};
  return kLimits.at(static_cast<std::size_t>(type));
}

bool has_sign(DataType type) {
  return type != DataType::uint8 && type != DataType::uint32 && type != DataType::uint64;
}

/// A wide type's input for sums differs enough from place to place to serve for copies too.
Reduction input_kind(const Call& call) {
  if (reduces(call.collective)) return call.reduction;
  return element_size(call.type) >= sizeof(float) ? Reduction::sum : Reduction::unknown;
}

}  // namespace

Pattern::Pattern(const Call& call, int ranks)
    : type_(call.type), reduction_(input_kind(call)), ranks_(ranks) {}

bool Pattern::suits(const Call& call) const { return call.type == type_ && input_kind(call) == reduction_; }

double Pattern::input(int rank, std::uint64_t index) const {
  const auto ranks = static_cast<std::uint64_t>(ranks_);
  const std::uint64_t own = scrambled(static_cast<std::uint64_t>(rank) + 1, index);
  const std::uint64_t common = scrambled(0, index) >> 1U;
  // Where a narrow type cannot hold a share from every rank, they take turns from one element to the next.
  const std::uint64_t turn = (static_cast<std::uint64_t>(rank) + (common >> 20U)) % ranks;
  const std::uint64_t limit = exact_limit(type_) / (reduction_ == Reduction::mulsum ? 2 : 1);

  if (reduction_ == Reduction::prod) {
    const double size = turn < kMostDoublings && own % 2 == 0 ? 2 : 1;
    return has_sign(type_) && own / 2 % 2 == 0 ? -size : size;
  }
  if (reduction_ == Reduction::max || reduction_ == Reduction::min) {
    // One rank has the extreme, so that it is missed if that rank's input is.
    const std::uint64_t half = limit / 2;
    const std::uint64_t height = half + common % half - (turn == 0 ? 0 : 1 + own % half);
    const auto value = static_cast<double>(reduction_ == Reduction::max ? height : limit - height);
    return value - static_cast<double>(has_sign(type_) && common / half % 2 == 0 ? limit : 0);
  }
  if (reduction_ == Reduction::avg && !is_whole(type_) && !std::has_single_bit(ranks)) {
    // Each rank multiplies by a rounded 1/ranks, which only powers of two and their doubles keep exact.
    return turn < 2 ? static_cast<double>(1U << common % 4) : 0;
  }
  const std::uint64_t giving = std::min(ranks, limit / 2);
  return turn < giving ? static_cast<double>(1 + own % (limit / giving)) : 0;
}

double Pattern::reduced(std::uint64_t index) const {
  const bool premultiplies = reduction_ == Reduction::avg && !is_whole(type_);
  const double fraction = premultiplies ? rounded_to(type_, 1.0 / ranks_) : 1;
  double result = input(0, index);
  for (int rank = 1; rank < ranks_; ++rank) {
    const double weight = reduction_ == Reduction::mulsum ? premultiplier(rank) : 1;
    result = reduce_two(reduction_, result, input(rank, index) * weight);
  }
  if (reduction_ != Reduction::avg || premultiplies) return result * fraction;
  return (result - std::fmod(result, ranks_)) / ranks_;
}

std::vector<std::byte> Pattern::elements(std::optional<int> rank, std::uint64_t first, std::uint64_t count) {
  const std::uint64_t needed = rank ? 0 : std::min(first % kPeriod + count, kPeriod);
  while (results_.size() < needed) results_.push_back(reduced(results_.size()));
  const Bytes element = element_size(type_).value_or(1);
  std::vector<std::byte> bytes(std::min(count, kPeriod) * element);
  for (Bytes at = 0, index = first % kPeriod; at < bytes.size();
       at += element, index = (index + 1) % kPeriod) {
    const std::uint64_t bits = rank && reduction_ == Reduction::unknown
                                   ? scrambled(static_cast<std::uint64_t>(*rank) + 1, index)
                                   : encoded(type_, rank ? input(*rank, index) : results_[index]);
    std::memcpy(&bytes[at], &bits, element);
  }
  return bytes;
}

}  // namespace collsight::bench
