#include "import/moment.hpp"

#include <ctime>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/log_time.hpp"

namespace collsight {
namespace {

std::optional<Nanos> date_in(const std::string& text) {
  constexpr std::time_t kYear2200 = 7'258'118'400;
  for (const char* form :
       {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dt%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dt%H:%M", "%Y-%m-%d"}) {
    std::tm parts{};
    const char* rest = ::strptime(text.c_str(), form, &parts);
    if (rest == nullptr || !(*rest == '\0' || trimmed(rest) == "z" || trimmed(rest) == "utc")) continue;
    const int day = parts.tm_mday;
    const std::time_t time = ::timegm(&parts);
    if (time >= 0 && time < kYear2200 && parts.tm_mday == day) return std::chrono::seconds{time};
  }
  return std::nullopt;
}

Nanos time_of(const Moment& moment, const Trace& run) {
  if (moment.from == Moment::From::epoch) return moment.time - Nanos{run.began_unix_ns};
  return moment.from == Moment::From::end ? run.end() - moment.time : moment.time;
}

}  // namespace

std::optional<Nanos> length_in(std::string_view text) {
  constexpr double kMostSeconds = 1e9;
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>(
      {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}});
  double seconds = 0;
  do {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    const std::size_t end = std::min(text.find_first_of("0123456789.", digits), text.size());
    const std::optional<double> number = to_number<double>(text.substr(0, digits));
    const auto* unit = std::ranges::find(kUnits, trimmed(text.substr(digits, end - digits)),
                                         [](const auto& each) { return each.first; });
    // "1h30" and "1 30" are not clear.
    if (!number || unit == kUnits.end() || (unit->first.empty() && (seconds > 0 || end < text.size())))
      return std::nullopt;
    seconds += *number * unit->second;
    text.remove_prefix(end);
  } while (!text.empty());
  return seconds < kMostSeconds ? std::optional(from_seconds(seconds)) : std::nullopt;
}

Moment parse_moment(std::string_view text) {
  const std::string plain = lowered(trimmed(text));
  const bool from_end = plain.starts_with('-');
  if (const std::optional<Nanos> length = length_in(std::string_view(plain).substr(from_end ? 1 : 0)))
    return {from_end ? Moment::From::end : Moment::From::start, *length};
  if (const std::optional<Nanos> date = date_in(plain)) return {Moment::From::epoch, *date};
  throw Error(
      R"("{}" is not a time; expected one such as 90s or 2h30m after the start, -10m before the end, or "2026-03-01 04:12" in UTC)",
      printable(text));
}

TimeSpan span_between(const std::optional<Moment>& since, const std::optional<Moment>& until,
                      const Trace& run) {
  TimeSpan span;
  if (since && time_of(*since, run) > Nanos{}) span.from = time_of(*since, run);
  if (until && time_of(*until, run) < run.end()) span.until = time_of(*until, run);
  if ((since || until) && span.within({Nanos{}, run.end()}).empty()) {
    throw Error("{}: --since and --until leave nothing of this run, which began at {} UTC and lasted {}",
                run.folder, show_log_time(utc_time_of(run.began_unix_ns)), show_time(run.end()));
  }
  return span;
}

}  // namespace collsight
