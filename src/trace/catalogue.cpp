#include "trace/catalogue.hpp"

#include "base/error.hpp"
#include "trace/writer_trace.hpp"

namespace collsight {

void Catalogue::add(SegmentReader segment) {
  const std::string job(format::field(segment.process(), "job"));
  Attempt& attempt = attempts_[{job, std::string(format::field(segment.process(), "attempt"))}];
  attempt.job = job;
  attempt.has_ranks |=
      segment.process().contains("rank") || records_collectives(format::field(segment.process(), "probe"));
  attempt.newest_start = std::max(attempt.newest_start, segment.header().clocks[0].realtime_ns);

  std::vector<SegmentReader>& segments = attempt.writers[segment.header().writer];
  const auto number_of = [](const SegmentReader& each) { return each.header().number; };
  const auto place = std::ranges::lower_bound(segments, number_of(segment), {}, number_of);
  if (place == segments.end() || number_of(*place) != number_of(segment)) {
    segments.insert(place, std::move(segment));
  } else if (segment.header().status.alive_ticks > place->header().status.alive_ticks) {
    // The same segment was copied twice, and this copy is the later one.
    *place = std::move(segment);
  }
}

void Catalogue::scan(const std::filesystem::path& folder) {
  refusals_.clear();
  for (const std::filesystem::path& path : find_segments(folder)) {
    if (seen_.contains(path)) continue;
    try {
      add(SegmentReader(path));
      seen_.insert(path);
    } catch (const Error& error) {
      refusals_.emplace_back(error.what());
    }
  }
}

std::vector<Catalogue::Attempt*> Catalogue::newest_first() {
  std::vector<Attempt*> all;
  for (auto& [key, attempt] : attempts_) {
    if (attempt.has_ranks) all.push_back(&attempt);
  }
  std::ranges::stable_sort(all, std::greater<>(), &Attempt::newest_start);
  return all;
}

}  // namespace collsight
