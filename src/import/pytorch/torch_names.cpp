#include "import/pytorch/torch_names.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.hpp"
#include "import/format/joining.hpp"
#include "trace/imported_ops.hpp"

namespace collsight::imports {
namespace {

struct TorchType {
  std::string_view name;
  DataType type;
  Bytes bytes;
};

constexpr auto kTorchTypes = std::to_array<TorchType>({{"float", DataType::float32, 4},
                                                       {"bfloat16", DataType::bfloat16, 2},
                                                       {"half", DataType::float16, 2},
                                                       {"double", DataType::float64, 8},
                                                       {"byte", DataType::uint8, 1},
                                                       {"char", DataType::int8, 1},
                                                       {"bool", DataType::uint8, 1},
                                                       {"int", DataType::int32, 4},
                                                       {"long", DataType::int64, 8},
                                                       {"uint32", DataType::uint32, 4},
                                                       {"uint64", DataType::uint64, 8},
                                                       {"float8_e4m3fn", DataType::float8_e4m3, 1},
                                                       {"float8_e5m2", DataType::float8_e5m2, 1},
                                                       {"float8_e4m3fnuz", DataType::unknown, 1},
                                                       {"float8_e5m2fnuz", DataType::unknown, 1},
                                                       {"short", DataType::unknown, 2},
                                                       {"uint16", DataType::unknown, 2},
                                                       {"complexfloat", DataType::unknown, 8},
                                                       {"complexdouble", DataType::unknown, 16}});

std::optional<int> as_rank(std::string_view digits) {
  const std::optional<int> rank = to_number<int>(digits);
  return rank && *rank >= 0 && *rank < kMostImportedRanks ? rank : std::nullopt;
}

}  // namespace

Collective function_named(std::string_view name) {
  if (name == "send") return Collective::send;
  if (name == "recv") return Collective::recv;
  if (contains(name, "barrier")) return Collective::barrier;
  const std::vector<Collective> named =
      collectives_in(name.substr(0, std::min<std::size_t>(name.find('('), 256)));
  if (named.empty()) return Collective::unknown;
  return named.front() == Collective::all_to_all_v ? Collective::all_to_all : named.front();
}

bool knows_torch_type(std::string_view type) {
  return type.empty() || std::ranges::count(kTorchTypes, lowered(trimmed(type)), &TorchType::name) > 0;
}

void set_torch_size(Op& op, std::string_view type, std::uint64_t input, std::uint64_t output, int ranks) {
  constexpr std::uint64_t kMostElements = std::uint64_t{1} << 42U;
  const auto* known = std::ranges::find(kTorchTypes, lowered(trimmed(type)), &TorchType::name);
  if (known == kTorchTypes.end() || std::max(input, output) > kMostElements) return;
  const auto shares = static_cast<std::uint64_t>(counts_per_rank(op.function) ? ranks : 1);
  // Only the root of a gather or a scatter has the large buffer, and an all-gather into a list may show just
  // one.
  const bool gathers = op.function == Collective::all_gather || op.function == Collective::gather;
  const bool scatters = op.function == Collective::reduce_scatter || op.function == Collective::scatter;
  if (shares == 0 && op.function != Collective::all_to_all) return;
  const std::uint64_t total = gathers ? input * shares : scatters ? output * shares : std::max(input, output);
  op.type = known->type;
  if (known->type != DataType::unknown && op.function != Collective::all_to_all) {
    op.count = total / shares;
  } else {
    op.count = total * known->bytes;
    op.flags |= kCountIsSize;
  }
}

std::vector<int> ranks_in(std::string_view list) {
  list = trimmed(list);
  if (!list.starts_with('[') || !list.ends_with(']')) return {};
  std::vector<int> ranks;
  for (const std::string_view part : split(list.substr(1, list.size() - 2), ',')) {
    const std::optional<int> rank = as_rank(trimmed(part));
    if (!rank) return {};
    ranks.push_back(*rank);
  }
  return ranks;
}

std::optional<int> rank_in_name(std::string_view file, bool or_last_number) {
  const std::string name = lowered(std::filesystem::path(file).filename().string());
  constexpr std::string_view kDigits = "0123456789";
  if (std::optional<std::string_view> rest = text_after(name, "rank")) {
    if (rest->starts_with('_') || rest->starts_with('-')) rest->remove_prefix(1);
    if (const std::optional<int> rank = as_rank(rest->substr(0, rest->find_first_not_of(kDigits))))
      return rank;
  }
  const std::string_view numbered = std::string_view(name).substr(0, name.find_last_of(kDigits) + 1);
  return or_last_number ? as_rank(numbered.substr(numbered.find_last_not_of(kDigits) + 1)) : std::nullopt;
}

}  // namespace collsight::imports
