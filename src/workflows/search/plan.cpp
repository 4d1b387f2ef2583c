#include "workflows/search/plan.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/plain_word.hpp"
#include "base/text.hpp"

namespace collsight::search {
namespace {

/// Each value is a start of all ranks.
constexpr std::size_t kMostVariables = 8;
constexpr std::size_t kMostValues = 16;

}  // namespace

void SettingsGrid::add(std::string_view text) {
  const std::size_t sign = text.find('=');
  const std::string name(text.substr(0, sign));
  if (sign == std::string_view::npos || !name.starts_with("NCCL_") ||
      name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != std::string::npos) {
    throw Error(R"("{}" is not a variable of NCCL with values; expected such as NCCL_BUFFSIZE=1M,8M)",
                printable(text));
  }
  std::vector<std::string> values;
  for (const std::string_view value : split(text.substr(sign + 1), ',')) {
    // Values are written into a job script.
    if (!is_plain_word(trimmed(value), "_-+.:/"))
      throw Error(R"("{}" is not a plain value for {})", printable(value), name);
    // NCCL would read 8M as 8.
    values.push_back(name.ends_with("SIZE") ? std::to_string(parse_bytes(value))
                                            : std::string(trimmed(value)));
  }
  if (std::ranges::any_of(variables_, [&](const auto& known) { return known.first == name; })) {
    throw Error("{} is given twice; list its values once", name);
  }
  if (values.size() > kMostValues || variables_.size() == kMostVariables) {
    throw Error("a search takes at most {} variables of {} values", kMostVariables, kMostValues);
  }
  variables_.emplace_back(name, std::move(values));
}

void SettingsGrid::add_usual() {
  // Threads first: without them NCCL ignores the sockets. It allows 64 sockets in all.
  for (const std::string_view usual :
       {"NCCL_SOCKET_NTHREADS=1,2,4", "NCCL_NSOCKS_PERTHREAD=2,4,8", "NCCL_BUFFSIZE=1M,2M,8M,16M"}) {
    const auto is_it = [usual](const auto& known) { return usual.starts_with(known.first + "="); };
    if (std::ranges::none_of(variables_, is_it)) add(usual);
  }
}

std::vector<std::size_t> SettingsGrid::along(std::size_t number, std::size_t variable) const {
  std::size_t stride = 1;
  for (std::size_t at = 0; at < variable; ++at) stride *= variables_[at].second.size() + 1;
  const std::size_t values = variables_[variable].second.size();
  const std::size_t own = number / stride % (values + 1);
  std::vector<std::size_t> numbers;
  for (std::size_t value = 1; value <= values; ++value) {
    if (value != own) numbers.push_back(number - own * stride + value * stride);
  }
  return numbers;
}

tune::Settings SettingsGrid::settings(std::size_t number) const {
  tune::Settings settings;
  for (const auto& [name, values] : variables_) {
    if (const std::size_t value = number % (values.size() + 1); value > 0) settings[name] = values[value - 1];
    number /= values.size() + 1;
  }
  return settings;
}

Bytes SearchPlan::largest() const {
  return std::ranges::max(uses, {}, [](const tune::SizeUse& use) { return use.sizes.most; }).sizes.most;
}

std::vector<tune::SizeUse> doubling_uses(std::span<const Collective> collectives, rules::Range sizes,
                                         int ranks) {
  if (sizes.least == 0 || sizes.least > sizes.most) {
    throw Error("sizes from {} to {}: --min-bytes must be above 0 and at most --max-bytes",
                show_bytes(sizes.least), show_bytes(sizes.most));
  }
  std::vector<tune::SizeUse> uses;
  for (Bytes size = sizes.least;; size = size > sizes.most / 2 ? sizes.most : size * 2) {
    for (const Collective collective : collectives) {
      if (size >= total_size(collective, 1, DataType::float32, ranks))
        uses.push_back({collective, size, {size, size}});
    }
    if (size == sizes.most) break;
  }
  if (uses.empty()) {
    throw Error("{} is too small to give each of {} ranks an element; raise --max-bytes",
                show_bytes(sizes.most), ranks);
  }
  return uses;
}

}  // namespace collsight::search
