#include "trace/job_log.hpp"

#include <csignal>

#include "base/lookup.hpp"

namespace collsight {

bool is_same_host(std::string_view one, std::string_view other) {
  return is_address(one) ? one == other : short_name(one) == short_name(other);
}

bool is_torn_name(std::string_view name, std::string_view host) {
  return name != host && !name.empty() && !host.empty() && (name.ends_with(host) || host.ends_with(name));
}

bool LoggedExit::was_told_to_stop() const {
  return was_stopped || exit.signal == SIGTERM || exit.signal == SIGINT || exit.signal == SIGHUP;
}

std::string_view JobLog::file() const {
  const LogEvent* first = nullptr;
  for_each_event(*this, [&first](const LogEvent& event) {
    if (first == nullptr || event.order < first->order) first = &event;
  });
  return first != nullptr ? file_of(first->line.place) : "";
}

std::set<int> JobLog::timed_out_ranks() const {
  std::set<int> waiting;
  for (const WatchdogReport& report : reports) {
    if (report.kind == ReportKind::timed_out && report.by.rank) waiting.insert(*report.by.rank);
  }
  return waiting;
}

std::string JobLog::host_of(int rank) const {
  const Speaker* known = value_for(ranks, rank);
  return known == nullptr ? "" : known->host;
}

}  // namespace collsight
