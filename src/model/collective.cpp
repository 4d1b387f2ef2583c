#include "model/collective.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "base/text.hpp"
#include "model/rules/rule.hpp"

namespace collsight {
namespace {

// A name's place is its value's number.
constexpr auto kCollectiveNames = std::to_array<std::string_view>(
    {"broadcast", "reduce", "all_gather", "reduce_scatter", "all_reduce", "send_recv", "send", "recv",
     "all_to_all", "scatter", "gather", "all_gather_v"});
/// Those that NCCL lacks, from `Collective::barrier` on.
constexpr auto kOwnCollectiveNames =
    std::to_array<std::string_view>({"barrier", "hypercube", "all_to_all_v"});
constexpr auto kReductionNames =
    std::to_array<std::string_view>({"sum", "prod", "max", "min", "avg", "mulsum"});
constexpr auto kTimingNames = std::to_array<std::string_view>({"host", "events", "kernel", "enqueue"});
constexpr auto kTypeNames =
    std::to_array<std::string_view>({"int8", "uint8", "int32", "uint32", "int64", "uint64", "float16",
                                     "float32", "float64", "bfloat16", "float8_e4m3", "float8_e5m2"});
constexpr auto kTypeSizes = std::to_array<Bytes>({1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1});
/// nccl-tests' names, from `DataType::float16` on.
constexpr auto kOtherTypeNames =
    std::to_array<std::string_view>({"half", "float", "double", "bfloat16", "f8e4m3", "f8e5m2"});

constexpr std::string_view kNoName = "unknown";

template <class Named>
std::string_view name_among(std::span<const std::string_view> names, Named value, Named first = {}) {
  const std::size_t place = static_cast<std::size_t>(value) - static_cast<std::size_t>(first);
  return place < names.size() ? names[place] : kNoName;
}

bool is_one_of(Collective collective, std::initializer_list<Collective> group) {
  return std::find(group.begin(), group.end(), collective) != group.end();
}

}  // namespace

std::string_view name(Collective collective) {
  return collective < Collective::barrier ? name_among(kCollectiveNames, collective)
                                          : name_among(kOwnCollectiveNames, collective, Collective::barrier);
}
std::string_view name(DataType type) { return name_among(kTypeNames, type); }
std::string_view name(Reduction reduction) { return name_among(kReductionNames, reduction); }
std::string_view name(Timing timing) { return name_among(kTimingNames, timing); }
std::string_view name(Algorithm algorithm) { return rules::word(algorithm); }
std::string_view name(Protocol protocol) { return rules::word(protocol); }

template <class Named>
std::optional<Named> from_name(std::string_view text) {
  const auto is = [text = trimmed(text)](std::string_view own) {
    return own != kNoName && rules::same_word(text, own);
  };
  for (int number = 0; number < static_cast<int>(Named::unknown); ++number) {
    const auto value = static_cast<Named>(number);
    if (is(name(value))) return value;
    if constexpr (std::is_same_v<Named, DataType>) {
      if (is(name_among(kOtherTypeNames, value, DataType::float16))) return value;
    }
  }
  return std::nullopt;
}

template std::optional<Collective> from_name(std::string_view);
template std::optional<DataType> from_name(std::string_view);
template std::optional<Reduction> from_name(std::string_view);
template std::optional<Timing> from_name(std::string_view);
template std::optional<Algorithm> from_name(std::string_view);
template std::optional<Protocol> from_name(std::string_view);

std::optional<Bytes> element_size(DataType type) {
  const auto place = static_cast<std::size_t>(type);
  return place < kTypeSizes.size() ? std::optional(kTypeSizes[place]) : std::nullopt;
}

bool counts_per_rank(Collective collective) {
  return is_one_of(
      collective, {Collective::all_gather, Collective::reduce_scatter, Collective::all_to_all,
                   Collective::gather, Collective::scatter, Collective::hypercube, Collective::all_to_all_v});
}

bool has_root(Collective collective) {
  return is_one_of(collective,
                   {Collective::broadcast, Collective::reduce, Collective::gather, Collective::scatter});
}

bool reduces(Collective collective) {
  return is_one_of(collective, {Collective::all_reduce, Collective::reduce, Collective::reduce_scatter});
}

bool synchronises(Collective collective) {
  return is_one_of(collective, {Collective::all_reduce, Collective::all_gather, Collective::reduce_scatter,
                                Collective::all_to_all, Collective::barrier});
}

std::optional<Bytes> total_size(Collective collective, std::uint64_t count, DataType type, int ranks) {
  const std::optional<Bytes> element = element_size(type);
  if (!element) return std::nullopt;
  return count * *element * (counts_per_rank(collective) ? static_cast<Bytes>(ranks) : 1);
}

double algorithm_gbps(Bytes size, double time_us) { return static_cast<double>(size) / time_us / 1e3; }

double bus_gbps(Collective collective, int ranks, Bytes size, double time_us) {
  const double others = static_cast<double>(ranks - 1) / ranks;
  const double factor = collective == Collective::all_reduce ? 2 * others
                        : counts_per_rank(collective)        ? others
                                                             : 1;
  return algorithm_gbps(size, time_us) * factor;
}

}  // namespace collsight
