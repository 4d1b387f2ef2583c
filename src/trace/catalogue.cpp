#include "trace/catalogue.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "trace/start_order.hpp"
#include "trace/writer_trace.hpp"

namespace collsight {
namespace {

using WritersById = std::map<std::uint64_t, std::vector<SegmentReader>>;

/// Each agent of an elastic job counts its own restarts, and none for a change of members. So the counts can
/// be trusted only if each of them has every rank of its job, once.
bool counts_agree(const WritersById& writers) {
  struct Count {
    std::map<int, std::set<std::array<std::string_view, 3>>> processes;  ///< By rank.
    int ranks = 0;
  };
  std::map<std::string_view, Count> counts;
  for (const auto& [id, segments] : writers) {
    const format::Fields& process = segments.front().process();
    if (!records_collectives(format::field(process, "probe"))) continue;
    Count& count = counts[format::field(process, "attempt")];
    count.ranks = std::max(count.ranks, number_field(process, "ranks").value_or(0));
    count.processes[number_field(process, "rank").value_or(0)].insert(
        {format::field(process, "clock"), format::field(process, "pid"), format::field(process, "started")});
  }
  return std::ranges::all_of(counts, [](const auto& count) {
    const auto& [processes, ranks] = count.second;
    return std::ssize(processes) == ranks &&
           std::ranges::all_of(processes, [](const auto& rank) { return rank.second.size() == 1; });
  });
}

/// Otherwise it holds only a launcher's socket calls.
bool has_a_rank(const Catalogue::Attempt& attempt) {
  return std::ranges::any_of(attempt.writers, [](const auto& writer) {
    const format::Fields& process = writer.second->front().process();
    return process.contains("rank") || records_collectives(format::field(process, "probe"));
  });
}

/// By its newest writers, since it may hold several runs.
RunStart newest_start_of(const Catalogue::Attempt& attempt, std::string_view count) {
  RunStart start{attempt.job, to_number<int>(count)};
  for (const auto& [id, segments] : attempt.writers) {
    const format::ClockPair& began = segments->back().header().clocks[0];
    start.wall = std::max(start.wall, Nanos{began.realtime_ns});
    if (const std::optional<std::string> boot = boot_of(segments->back().process()))
      start.by_boot[*boot] = std::max(start.by_boot[*boot], Nanos{began.monotonic_ns});
  }
  return start;
}

}  // namespace

void Catalogue::add(SegmentReader segment) {
  const std::string job(format::field(segment.process(), "job"));
  std::vector<SegmentReader>& segments = jobs_[job][segment.header().writer];
  const auto number_of = [](const SegmentReader& each) { return each.header().number; };
  const auto place = std::ranges::lower_bound(segments, number_of(segment), {}, number_of);
  if (place == segments.end() || number_of(*place) != number_of(segment)) {
    segments.insert(place, std::move(segment));
  } else if (segment.header().status.alive_ticks > place->header().status.alive_ticks) {
    // The same segment was copied twice, and this copy is the later one.
    *place = std::move(segment);
  }
}

void Catalogue::scan(const std::filesystem::path& folder) { scan_files(find_segments(folder)); }

void Catalogue::scan_files(const std::vector<std::filesystem::path>& found) {
  refusals_.clear();
  scanned_at_ = std::chrono::system_clock::now().time_since_epoch();
  const auto is_gone = [&found](const std::filesystem::path& path) {
    return !std::ranges::binary_search(found, path);
  };
  std::erase_if(seen_, is_gone);
  for (auto& [job, writers] : jobs_) {
    for (auto& [id, files] : writers) {
      const std::span<const SegmentReader> segments = without_summary(std::span(files));
      // The newest says how the writer ended.
      const std::uint32_t newest = segments.empty() ? 0 : segments.back().header().number;
      std::erase_if(files, [&](const SegmentReader& each) {
        return each.header().number < newest && is_gone(each.path());
      });
    }
  }
  for (const std::filesystem::path& path : found) {
    if (seen_.contains(path)) continue;
    try {
      add(SegmentReader(path));
      seen_.insert(path);
    } catch (const Error& error) {
      refusals_.emplace_back(error.what());
    }
  }
}

std::vector<Catalogue::Attempt> Catalogue::newest_first() {
  std::vector<Attempt> all;
  std::vector<RunStart> starts;
  for (auto& [job, writers] : jobs_) {
    const bool by_count = counts_agree(writers);
    std::map<std::pair<std::string_view, bool>, Attempt> attempts;
    for (auto& [id, segments] : writers) {
      const format::Fields& process = segments.front().process();
      const bool under_rccl = format::field(process, "probe") == format::kRcclProbe;
      Attempt& attempt = attempts[{by_count ? format::field(process, "attempt") : "", under_rccl}];
      attempt.job = job;
      attempt.read_at = scanned_at_;
      attempt.under_rccl = under_rccl;
      attempt.writers[id] = &segments;
    }
    for (auto& [key, attempt] : attempts) {
      if (!has_a_rank(attempt)) continue;
      starts.push_back(newest_start_of(attempt, key.first));
      all.push_back(std::move(attempt));
    }
  }
  sort_newest_first(all, starts);
  return all;
}

}  // namespace collsight
