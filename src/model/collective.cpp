#include "model/collective.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>
#include <utility>

#include "base/text.hpp"

namespace collsight {
namespace {

template <class Named>
using Name = std::pair<Named, std::string_view>;

template <class Named>
constexpr std::array<Name<Named>, 0> kNames{};

template <>
constexpr auto kNames<Collective> =
    std::to_array<Name<Collective>>({{Collective::broadcast, "broadcast"},
                                     {Collective::reduce, "reduce"},
                                     {Collective::all_gather, "all_gather"},
                                     {Collective::reduce_scatter, "reduce_scatter"},
                                     {Collective::all_reduce, "all_reduce"},
                                     {Collective::send_recv, "send_recv"},
                                     {Collective::send, "send"},
                                     {Collective::recv, "recv"},
                                     {Collective::all_to_all, "all_to_all"},
                                     {Collective::scatter, "scatter"},
                                     {Collective::gather, "gather"},
                                     {Collective::all_gather_v, "all_gather_v"},
                                     {Collective::barrier, "barrier"},
                                     {Collective::hypercube, "hypercube"},
                                     {Collective::all_to_all_v, "all_to_all_v"}});

template <>
constexpr auto kNames<Reduction> = std::to_array<Name<Reduction>>({{Reduction::sum, "sum"},
                                                                   {Reduction::prod, "prod"},
                                                                   {Reduction::max, "max"},
                                                                   {Reduction::min, "min"},
                                                                   {Reduction::avg, "avg"},
                                                                   {Reduction::mulsum, "mulsum"}});

template <>
constexpr auto kNames<Timing> = std::to_array<Name<Timing>>({{Timing::host, "host"},
                                                             {Timing::events, "events"},
                                                             {Timing::kernel, "kernel"},
                                                             {Timing::enqueue, "enqueue"}});

// A value's first name is its own; the later ones are nccl-tests'.
template <>
constexpr auto kNames<DataType> = std::to_array<Name<DataType>>({{DataType::int8, "int8"},
                                                                 {DataType::uint8, "uint8"},
                                                                 {DataType::int32, "int32"},
                                                                 {DataType::uint32, "uint32"},
                                                                 {DataType::int64, "int64"},
                                                                 {DataType::uint64, "uint64"},
                                                                 {DataType::float16, "float16"},
                                                                 {DataType::float32, "float32"},
                                                                 {DataType::float64, "float64"},
                                                                 {DataType::bfloat16, "bfloat16"},
                                                                 {DataType::float8_e4m3, "float8_e4m3"},
                                                                 {DataType::float8_e5m2, "float8_e5m2"},
                                                                 {DataType::float16, "half"},
                                                                 {DataType::float32, "float"},
                                                                 {DataType::float64, "double"},
                                                                 {DataType::float8_e4m3, "f8e4m3"},
                                                                 {DataType::float8_e5m2, "f8e5m2"}});

template <>
constexpr auto kNames<Algorithm> =
    std::to_array<Name<Algorithm>>({{Algorithm::tree, "tree"},
                                    {Algorithm::ring, "ring"},
                                    {Algorithm::collnet_direct, "collnet_direct"},
                                    {Algorithm::collnet_chain, "collnet_chain"},
                                    {Algorithm::nvls, "nvls"},
                                    {Algorithm::nvls_tree, "nvls_tree"},
                                    {Algorithm::pat, "pat"}});

template <>
constexpr auto kNames<Protocol> = std::to_array<Name<Protocol>>({{Protocol::ll, "ll"},
                                                                 {Protocol::ll128, "ll128"},
                                                                 {Protocol::simple, "simple"}});

template <class Named>
std::string_view name_of(Named value) {
  for (const auto& [named, text] : kNames<Named>) {
    if (named == value) return text;
  }
  return "unknown";
}

std::string letters_of(std::string_view text) {
  std::string letters = lowered(trimmed(text));
  std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
  return letters;
}

bool is_one_of(Collective collective, std::initializer_list<Collective> group) {
  return std::find(group.begin(), group.end(), collective) != group.end();
}

}  // namespace

std::string_view name(Collective collective) { return name_of(collective); }
std::string_view name(DataType type) { return name_of(type); }
std::string_view name(Reduction reduction) { return name_of(reduction); }
std::string_view name(Timing timing) { return name_of(timing); }
std::string_view name(Algorithm algorithm) { return name_of(algorithm); }
std::string_view name(Protocol protocol) { return name_of(protocol); }

template <class Named>
std::optional<Named> from_name(std::string_view text) {
  const std::string letters = letters_of(text);
  for (const auto& [named, own] : kNames<Named>) {
    if (letters_of(own) == letters) return named;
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
  switch (type) {
    case DataType::int8:
    case DataType::uint8:
    case DataType::float8_e4m3:
    case DataType::float8_e5m2:
      return 1;
    case DataType::float16:
    case DataType::bfloat16:
      return 2;
    case DataType::int32:
    case DataType::uint32:
    case DataType::float32:
      return 4;
    case DataType::int64:
    case DataType::uint64:
    case DataType::float64:
      return 8;
    default:
      return std::nullopt;
  }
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
