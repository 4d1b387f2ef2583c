#include "worker/fault.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::bench {
namespace {

struct FaultForm {
  std::string_view name;
  std::string_view example;
  Nanos unit{};  ///< Of its delay, if it has one.
};

/// In the order of `FaultKind`.
constexpr std::array<FaultForm, 6> kForms{{
    {"late-rank", "late-rank=1:20, for rank 1 and 20 ms", std::chrono::milliseconds{1}},
    {"slow-link", "slow-link=1:500 or slow-link=1-2:500, for 500 µs a send", std::chrono::microseconds{1}},
    {"starved-proxy", "starved-proxy=1"},
    {"dead-rank", "dead-rank=1"},
    {"hang", "hang=1"},
    {"wrong-data", "wrong-data=1"},
}};

constexpr std::chrono::microseconds kShortestDelay{1};
constexpr std::chrono::seconds kLongestDelay{60};

}  // namespace

Fault parse_fault(std::string_view text) {
  const std::vector<std::string_view> sides = split(text, '=');
  const auto* form = std::ranges::find(kForms, sides.front(), &FaultForm::name);
  if (form == kForms.end()) throw Error("unknown fault \"{}\"; expected {}", text, kFaultForms);
  const auto malformed = [&] { return Error("cannot read \"{}\"; write it as in {}", text, form->example); };
  if (sides.size() != 2) throw malformed();

  Fault fault{.kind = static_cast<FaultKind>(form - kForms.begin())};
  const std::vector<std::string_view> parts = split(sides[1], ':');
  const std::vector<std::string_view> ends = split(parts[0], '-');
  const std::optional<int> rank = to_number<int>(ends[0]);
  if (ends.size() == 2 && fault.kind == FaultKind::slow_link) fault.peer = to_number<int>(ends[1]);
  const bool delayed = form->unit > Nanos{0};
  if (!rank || ends.size() != (fault.peer ? 2 : 1) || parts.size() != (delayed ? 2 : 1)) throw malformed();
  fault.rank = *rank;
  if (fault.peer == fault.rank) throw Error("\"{}\": a link joins two different ranks", text);
  if (!delayed) return fault;

  const std::optional<double> units = to_number<double>(parts[1]);
  if (!units) throw malformed();
  const double us = *units * to_us(form->unit);
  if (std::isnan(us) || us < to_us(kShortestDelay) || us > to_us(kLongestDelay)) {
    throw Error("\"{}\": the delay must be from {} to {}", text, show_time(kShortestDelay),
                show_time(kLongestDelay));
  }
  fault.delay = std::chrono::microseconds{std::llround(us)};
  return fault;
}

std::string show_fault(const Fault& fault) {
  const FaultForm& form = kForms.at(static_cast<std::size_t>(fault.kind));
  std::string text = fmt::format("{}={}", form.name, fault.rank);
  if (fault.peer) text += fmt::format("-{}", *fault.peer);
  if (form.unit > Nanos{0}) text += fmt::format(":{}", share(fault.delay, form.unit));
  return text;
}

}  // namespace collsight::bench
