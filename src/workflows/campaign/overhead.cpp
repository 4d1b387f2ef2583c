#include "workflows/campaign/overhead.hpp"

#include <climits>
#include <cmath>

#include "base/error.hpp"
#include "base/table.hpp"
#include "base/text.hpp"

namespace collsight::campaign {
namespace {

/// A second for each call is no dispatch, but a mistake of units.
constexpr double kLongestOverheadUs = 1e6;

}  // namespace

Overheads read_overheads(const std::filesystem::path& file) {
  Table table(file, {"op", "num_devices", "overhead_us"});
  const auto refuse = [&table](std::string_view column, std::string_view expected) {
    return Error(R"({}: {} is "{}"; expected {})", table.place(), column,
                 printable(table.text(table.column(column))), expected);
  };
  Overheads overheads;
  while (table.next()) {
    const std::optional<Collective> collective = from_name<Collective>(table.text(table.column("op")));
    const std::int64_t ranks = table.integer(table.column("num_devices")).value_or(0);
    const double time_us = table.number(table.column("overhead_us")).value_or(-1);
    if (!collective) throw refuse("op", "a collective such as all_reduce");
    if (ranks < 1 || ranks > INT_MAX) throw refuse("num_devices", "a whole number above 0");
    if (std::isnan(time_us) || time_us < 0 || time_us > kLongestOverheadUs) {
      throw refuse("overhead_us", "microseconds, from 0 to 1000000");
    }
    if (overheads.try_emplace({*collective, static_cast<int>(ranks)}, time_us).first->second != time_us) {
      throw Error("{}: {} on {} devices has another overhead above; keep one", table.place(),
                  name(*collective), ranks);
    }
  }
  if (overheads.empty()) throw Error("{}: has no row", file.string());
  return overheads;
}

}  // namespace collsight::campaign
