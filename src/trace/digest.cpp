#include "trace/digest.hpp"

#include <fstream>

#include "base/draft.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "probes/format/block_packer.hpp"
#include "probes/summary/anomalies.hpp"
#include "trace/recording.hpp"
#include "trace/stacks_file.hpp"
#include "trace/windows.hpp"

namespace collsight {
namespace {

namespace fs = std::filesystem;

/// A process with no more than this is copied whole, and no excerpt of it is planned to be larger.
constexpr double kMostExcerptBytes = 16 << 20U;
constexpr std::size_t kMostAnomalies = 3;

/// Where a process's events are worth their room.
TimeSpans spans_to_keep(std::span<const WriterFiles> writers) {
  std::vector<RankStretch> stretches;
  std::vector<summary::Anomaly> anomalies;
  std::vector<TimeSpan> held;
  summary::AnomalyWatch watch;
  double bytes = 0;
  std::optional<int> slot;
  for (const WriterFiles& writer : writers) {
    bytes += static_cast<double>(writer.held_bytes());
    held.insert(held.end(), writer.held().begin(), writer.held().end());
    for (const format::StretchRecord& record : writer.summary().stretches) {
      if (!slot) slot = record.slot;
      if (slot != record.slot) continue;
      stretches.push_back(stretch_of(record, Nanos{}, stretches));
      if (const auto anomaly = watch.add(record)) anomalies.push_back(*anomaly);
    }
  }
  const CallCount calls(stretches);
  double held_calls = 0;
  for (const TimeSpan& span : united(std::move(held))) held_calls += calls.in(span);
  if (bytes <= kMostExcerptBytes || held_calls == 0) return {{}};

  const double most = std::max(kFewestWindowCalls, held_calls * kMostExcerptBytes / bytes);
  std::vector<TimeSpan> spans{{.from = calls.after(Nanos::max(), -std::min(most, 2 * kWindowCalls))}};
  std::ranges::stable_sort(anomalies, std::greater<>(), &summary::Anomaly::worth);
  for (const summary::Anomaly& anomaly :
       std::span(anomalies).first(std::min(kMostAnomalies, anomalies.size())))
    spans.push_back(span_around(anomaly, calls, most));
  return united(std::move(spans));
}

/// One writer's files in the digest.
class DigestFiles {
 public:
  DigestFiles(const fs::path& output, const SegmentReader& any) {
    std::string stem;
    for (const char* name : {"job", "attempt", "host", "pid", "probe"}) {
      std::string part(format::field(any.process(), name).substr(0, 40));
      std::ranges::replace_if(
          part, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
      if (!part.empty()) stem += part + '.';
    }
    stem_ = output / fmt::format("{}{:016x}.digest", stem, any.header().writer);
  }

  fs::path next_segment() { return segment(segments_++); }
  [[nodiscard]] fs::path summary() const { return stem_ + std::string(format::kSummarySuffix); }
  void remove_earlier_segments() {
    for (std::error_code absent; fs::remove(next_segment(), absent);) {
    }
  }

 private:
  [[nodiscard]] fs::path segment(int number) const {
    return fmt::format("{}-{}{}", stem_, number, format::kSegmentSuffix);
  }

  std::string stem_;
  int segments_ = 0;
};

Bytes copy_into(const fs::path& to, const fs::path& from) {
  std::ifstream source(from, std::ios::binary);
  // A job that still runs may have rotated it away.
  if (!source && errno == ENOENT) return 0;
  if (!source) throw Error("{}: cannot read: {}", from.string(), last_system_error());
  Draft draft(to);
  Bytes bytes = 0;
  std::string piece(format::kBlockBytes, '\0');
  while (source.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    draft.append(std::string_view(piece).substr(0, static_cast<std::size_t>(source.gcount())));
    bytes += static_cast<Bytes>(source.gcount());
  }
  draft.publish();
  return bytes;
}

Bytes write_packed(const fs::path& path, format::SegmentHeader header, const format::Fields& process,
                   format::BlockPacker& packer) {
  const std::string fields = format::encode(process);
  header.fields_bytes = fields.size();
  header.header_bytes =
      static_cast<std::uint32_t>(format::words_for(sizeof(header) + fields.size()) * sizeof(format::Word));
  header.status.blocks =
      static_cast<std::uint16_t>(std::min<std::size_t>(packer.blocks().size(), UINT16_MAX));
  Draft draft(path);
  draft.append(format::encode_header(header, fields));
  for (const format::Block& block : packer.blocks())
    draft.append({reinterpret_cast<const char*>(&block), sizeof(block)});
  draft.publish();
  return header.header_bytes + packer.blocks().size() * format::kBlockBytes;
}

const SegmentReader& latest_of(const WriterFiles& writer) {
  const std::span<const SegmentReader> all = writer.segments().empty() ? writer.files() : writer.segments();
  return *std::ranges::max_element(
      all, {}, [](const SegmentReader& each) { return each.header().status.alive_ticks; });
}

Bytes write_summary(const WriterFiles& writer, const fs::path& path) {
  format::SegmentHeader header = latest_of(writer).header();
  header.number = format::kSummaryNumber;
  const std::uint64_t ticks = header.status.alive_ticks;
  format::BlockPacker packer;
  writer.summary_facts().for_each_piece([&packer](const RawRecord& piece) { packer.add(piece); });
  for (const format::ClockPair& pair : writer.clock_pairs()) packer.add(format::ClockRecord{pair}, ticks);
  const summary::Summary all = writer.summary();
  for (const format::StretchRecord& stretch : all.stretches) packer.add(stretch, ticks);
  for (const format::CallsChecksum& checksum : all.checksums) packer.add(checksum, ticks);
  return write_packed(path, header, latest_of(writer).process(), packer);
}

Bytes write_excerpt(const WriterFiles& writer, const TimeSpan& span, std::uint32_t number,
                    const fs::path& path) {
  format::BlockPacker packer;
  const std::size_t damaged =
      writer.for_each_record(span, [&packer](const RawRecord& record) { packer.add(record); });
  format::SegmentHeader header = latest_of(writer).header();
  header.number = span.from == Nanos::min() ? 0 : number;
  format::WriterStatus& status = header.status;
  ++status.deleted_segments;
  status.alive_ticks = std::min(status.alive_ticks, writer.ticks_at(span.until));
  // What cannot be read leaves holes, just as drops do.
  status.dropped += damaged;
  if (damaged > 0) status.last_drop_ticks = status.alive_ticks;
  format::Fields process = latest_of(writer).process();
  process[format::kExcerptFrom] =
      std::to_string(std::max(header.clocks[0].ticks, writer.ticks_at(span.from)));
  process[format::kExcerptUntil] = std::to_string(status.alive_ticks);
  return write_packed(path, header, process, packer);
}

Bytes digest_writer(const WriterFiles& writer, const TimeSpans& spans, const fs::path& output) {
  DigestFiles files(output, writer.files().front());
  Bytes bytes = 0;
  if (spans.front() == TimeSpan{}) {
    for (const SegmentReader& file : writer.files())
      bytes += copy_into(file.is_summary() ? files.summary() : files.next_segment(), file.path());
  } else {
    if (writer.records_collectives()) bytes += write_summary(writer, files.summary());
    std::uint32_t number = 0;
    for (const TimeSpan& span : spans) {
      for (const TimeSpan& part : within(writer.held(), span))
        bytes += write_excerpt(writer, part, number += 2, files.next_segment());
    }
  }
  files.remove_earlier_segments();
  return bytes;
}

void require_apart(const fs::path& folder, const fs::path& output) {
  const fs::path from = fs::weakly_canonical(fs::absolute(folder) / "");
  const fs::path to = fs::weakly_canonical(fs::absolute(output) / "");
  const auto is_within = [](const fs::path& inner, const fs::path& outer) {
    return *inner.lexically_relative(outer).begin() != "..";
  };
  if (is_within(from, to) || is_within(to, from))
    throw Error("{}: overlaps the recording in {}; give --output a folder apart from it", output.string(),
                folder.string());
}

}  // namespace

DigestTotals write_digest(const fs::path& folder, const fs::path& output, const std::string& host) {
  require_apart(folder, output);
  if (std::error_code absent; !fs::is_directory(folder, absent))
    throw Error("{}: no such folder", folder.string());
  Catalogue catalogue;
  catalogue.scan(folder);
  std::map<std::array<std::string_view, 3>, std::vector<const std::vector<SegmentReader>*>> by_process;
  std::set<fs::path> folders;
  for (const Catalogue::Attempt& attempt : catalogue.newest_first()) {
    for (const auto& [id, files] : attempt.writers) {
      const auto field = [&own = files->front().process()](const char* name) {
        return format::field(own, name);
      };
      if (!host.empty() && field("host") != host) continue;
      by_process[{field("clock"), field("pid"), field("started")}].push_back(files);
      folders.insert(files->front().path().parent_path());
    }
  }
  std::vector<std::vector<const std::vector<SegmentReader>*>> processes;
  for (auto& [key, writers] : by_process) processes.push_back(std::move(writers));

  std::atomic<Bytes> read = 0;
  std::atomic<Bytes> written = 0;
  for_each_index(processes.size(), [&](std::size_t at) {
    std::ranges::sort(processes[at], {},
                      [](const auto* files) { return files->front().header().clocks[0].ticks; });
    std::vector<WriterFiles> writers;
    for (const std::vector<SegmentReader>* files : processes[at])
      read += writers.emplace_back(*files).held_bytes();
    const TimeSpans spans = spans_to_keep(writers);
    for (const WriterFiles& writer : writers) written += digest_writer(writer, spans, output);
  });
  for (const fs::path& each : folders) {
    for (const fs::directory_entry& file : fs::directory_iterator(each)) {
      const fs::path name = file.path().filename();
      if (name.extension() == kStacksSuffix && file.is_regular_file() &&
          name.string().starts_with(host.empty() ? "" : host + '.'))
        written += copy_into(output / name, file.path());
    }
  }
  return {processes.size(), read, written, catalogue.refusals()};
}

}  // namespace collsight
