#include "workflows/bench/nccl_tests_variables.hpp"

#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workflows/bench/traffic_matrix.hpp"

namespace collsight::measure {
namespace {

struct SplitRule {
  std::string_view word;
  std::string_view sign;
  unsigned (*colour)(unsigned process, unsigned operand);
};

constexpr std::array<SplitRule, 4> kSplitRules{{
    {"and", "&", [](unsigned process, unsigned operand) { return process & operand; }},
    {"or", "|", [](unsigned process, unsigned operand) { return process | operand; }},
    {"mod", "%", [](unsigned process, unsigned operand) { return process % operand; }},
    {"div", "/", [](unsigned process, unsigned operand) { return process / operand; }},
}};

/// `text` is in lower case.
std::optional<unsigned> operand_in(std::string_view text, int base) {
  if (text.starts_with("0x") || (text.starts_with("0b") && base == 10)) {
    base = text[1] == 'x' ? 16 : 2;
    text.remove_prefix(2);
  } else if (text.starts_with('0') && base == 10) {
    base = 8;
  }
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::pair<const SplitRule*, unsigned> requested_split() {
  if (const std::string mask = launch::variable("NCCL_TESTS_SPLIT_MASK"); !mask.empty()) {
    if (const auto operand = operand_in(lowered(trimmed(mask)), 16)) return {&kSplitRules.front(), *operand};
    throw Error("NCCL_TESTS_SPLIT_MASK=\"{}\" is not a hexadecimal number, such as 0x7", mask);
  }
  const std::string given = launch::variable("NCCL_TESTS_SPLIT");
  const std::string text = lowered(trimmed(given));
  if (text.empty()) return {&kSplitRules.front(), 0};
  for (const SplitRule& rule : kSplitRules) {
    const std::string_view lead = text.starts_with(rule.word) ? rule.word : rule.sign;
    if (!text.starts_with(lead)) continue;
    const std::optional<unsigned> operand =
        operand_in(trimmed(std::string_view(text).substr(lead.size())), 10);
    const bool divides = rule.word == "mod" || rule.word == "div";
    if (operand && (*operand > 0 || !divides)) return {&rule, *operand};
  }
  throw Error(R"(NCCL_TESTS_SPLIT="{}": expected AND, OR, MOD or DIV and a number, as in "MOD 8")", given);
}

std::optional<double> number_variable(const char* name, double most) {
  const std::string text = launch::variable(name);
  if (text.empty()) return std::nullopt;
  const std::optional<double> value = to_number<double>(trimmed(text));
  if (value && *value >= 0 && *value <= most) return value;
  throw Error("{}=\"{}\" is not a number from 0 to {}", name, text, most);
}

}  // namespace

std::vector<int> requested_colours(int processes, int ranks_per_process) {
  const auto [rule, operand] = requested_split();
  std::vector<int> colours;
  for (int process = 0; process < processes; ++process) {
    colours.insert(colours.end(), static_cast<std::size_t>(ranks_per_process),
                   static_cast<int>(rule->colour(static_cast<unsigned>(process), operand)));
  }
  return colours;
}

std::vector<std::vector<int>> groups_by_colour(const std::vector<int>& colours) {
  std::map<int, std::size_t> places;
  std::vector<std::vector<int>> groups;
  for (std::size_t rank = 0; rank < colours.size(); ++rank) {
    const auto [place, is_new] = places.try_emplace(colours[rank], groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(static_cast<int>(rank));
  }
  if (groups.size() == 1) groups.clear();
  return groups;
}

std::optional<double> requested_least_bandwidth() { return number_variable("NCCL_TESTS_MIN_BW", 1e9); }

bench::Traffic requested_traffic() {
  bench::Traffic traffic{.spread = number_variable("NCCL_TESTS_ALLTOALLV_SPREAD", 1).value_or(1)};
  if (const std::string file = launch::variable("NCCL_TESTS_ALLTOALLV_MATRIX_FILE"); !file.empty())
    traffic.matrix =
        read_traffic_matrix(file, number_variable("NCCL_TESTS_ALLTOALLV_MATRIX_SCALE", 1e15).value_or(1));
  return traffic;
}

void choose_devices(Request& request) {
  const launch::Placement& placement = request.placement;
  const std::optional<double> chosen = number_variable("NCCL_TESTS_DEVICE", 1024);
  if (placement.backend != launch::BackendKind::nccl || (!chosen && request.ranks_per_process == 1)) return;
  const int held = placement.one_of_many ? request.ranks_per_process
                   : placement.sharing   ? 1
                                         : placement.ranks;
  const int first = chosen ? static_cast<int>(*chosen) : placement.launcher->local_rank * held;
  if (std::cmp_greater(first + held, placement.machine.gpus.size())) {
    throw Error("this process needs GPUs {} to {} and sees {}; see -t, -g and NCCL_TESTS_DEVICE", first,
                first + held - 1, counted(placement.machine.gpus.size(), "GPU"));
  }
  request.variables[placement.one_of_many ? "COLLSIGHT_DEVICE" : "COLLSIGHT_FIRST_DEVICE"] =
      std::to_string(first);
}

}  // namespace collsight::measure
