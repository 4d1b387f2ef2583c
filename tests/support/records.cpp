#include "support/records.hpp"

#include <map>

#include "trace/segment_reader.hpp"

namespace collsight::test {

std::vector<format::Fields> Written::facts_of(std::string_view kind) const {
  std::vector<format::Fields> found;
  std::copy_if(facts.begin(), facts.end(), std::back_inserter(found),
               [kind](const format::Fields& fact) { return format::field(fact, "kind") == kind; });
  return found;
}

std::vector<Written> read_written(const std::filesystem::path& folder) {
  std::map<std::pair<std::int64_t, std::uint64_t>, std::pair<Written, FactJoiner>> writers;
  for (const std::filesystem::path& path : find_segments(folder)) {
    SegmentReader segment(path);
    auto& writer = writers[{segment.header().clocks[0].monotonic_ns, segment.header().writer}];
    Written& written = writer.first;
    segment.read_new([&](std::span<const collsight::RawRecord> records) {
      for (const collsight::RawRecord& record : records) {
        if (record.type == format::FactPiece::kType) {
          writer.second.add(record);
        } else {
          written.records.push_back(
              {record.type, record.thread, record.ticks, {record.payload.begin(), record.payload.end()}});
        }
      }
    });
    written.process = segment.process();
    written.damaged_blocks += segment.damaged_blocks();
    if (segment.header().status.alive_ticks >= written.status.alive_ticks)
      written.status = segment.header().status;
  }
  std::vector<Written> all;
  for (auto& [key, writer] : writers) {
    Written& written = all.emplace_back(std::move(writer.first));
    std::stable_sort(written.records.begin(), written.records.end(),
                     [](const RawRecord& a, const RawRecord& b) { return a.ticks < b.ticks; });
    for (StatedFact& fact : writer.second.facts()) {
      fact.fields["fact"] = std::to_string(fact.id);
      written.facts.push_back(std::move(fact.fields));
    }
  }
  return all;
}

}  // namespace collsight::test
