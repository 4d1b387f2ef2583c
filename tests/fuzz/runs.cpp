// The targets that read a run: a recording, measurements, or other tools' files.
#include <cstring>

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/diagnose/stacks/stacks.hpp"
#include "base/input.hpp"
#include "fuzz/files.hpp"
#include "fuzz/targets.hpp"
#include "import/import.hpp"
#include "import/streams/lines.hpp"
#include "model/measurements_file.hpp"
#include "output/export/formats.hpp"
#include "output/html/report.hpp"
#include "output/json/diagnosis.hpp"
#include "output/text/commands.hpp"
#include "output/text/diagnosis.hpp"
#include "output/text/tuning.hpp"
#include "probes/format/layout.hpp"
#include "trace/live_recording.hpp"
#include "trace/recording.hpp"

namespace collsight::fuzz {
namespace {

void discard(std::string_view /*output*/) {}

/// The choice of one output for each input leaves most of the time to the readers.
void show(const Diagnosis& diagnosis, const Trace* trace, const Measurements* measured, std::size_t choice) {
  require_plain(diagnosis_text(diagnosis) + suspect_hosts_text(diagnosis) + no_suspect_text(diagnosis));
  std::vector<ExportTable> all;
  if (trace != nullptr) (all = detail_tables(*trace)).push_back(export_table(*trace));
  if (measured != nullptr) all.push_back(export_table(*measured));
  switch (choice % 4) {
    case 0:
      // Under the sanitizers, listing a million missing ranks takes ten seconds.
      if (diagnosis.missing_ranks.size() < 10'000) discard(json_line(diagnosis_json(diagnosis, "why")));
      require_plain(prometheus_text(diagnosis, trace != nullptr ? *trace : Trace()));
      break;
    case 1:
      discard(html_report({"fuzz", diagnosis, trace, measured}));
      break;
    case 2:
      for (const ExportTable& table : all) write_csv(table, discard);
      break;
    default:
      if (trace != nullptr) write_perfetto(one_window(*trace), discard);
      if (measured != nullptr) write_json(all.back(), discard);
  }
}

/// No mutation would get past the header's checksum, so a checksum of 0 is made right.
std::string with_checksum(std::string_view segment) {
  format::SegmentHeader header{};
  std::string bytes(segment);
  if (bytes.size() < sizeof(header)) return bytes;
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.checksum != 0 || header.fields_bytes > bytes.size() - sizeof(header)) return bytes;
  std::vector<format::Word> words(format::words_for(sizeof(header) + header.fields_bytes));
  std::memcpy(words.data(), bytes.data(), sizeof(header) + header.fields_bytes);
  header.checksum = format::header_checksum(words, header.fields_bytes);
  std::memcpy(bytes.data(), &header, sizeof(header));
  return bytes;
}

}  // namespace

void recording(std::string_view input, const std::filesystem::path& folder) {
  char name = 'a';
  for (const std::string_view part : parts_of(input))
    saved(folder / (name++ + std::string(format::kSegmentSuffix)), with_checksum(part));
  Trace trace;
  if (!accepts([&] { trace = read_recording(folder); }, folder)) return;
  // It depends on the time of day.
  trace.running = false;
  show(diagnose(trace), &trace, nullptr, std::hash<std::string_view>()(input));
  if (input.size() % 4 == 0) LiveRecording(folder, std::chrono::seconds{1}).look();
  const bool lacks_a_part = std::ranges::any_of(trace.ranks, &Rank::lost_beginning);
  if (lacks_a_part || input.size() % 4 == 1)
    show(diagnose(run_of(open_recording(folder), {.from = Nanos{1}})), nullptr, nullptr, input.size());
}

void stacks(std::string_view input, const std::filesystem::path& folder) {
  const std::filesystem::path file = saved(folder / ("rank" + std::string(kStacksSuffix)), input);
  std::vector<StackSample> samples;
  std::uint32_t thread = 0;
  accepts(
      [&] {
        thread = static_cast<std::uint32_t>(read_stacks_header(file).pid);
        read_stack_samples(file, [&samples](StackSample sample) { samples.push_back(std::move(sample)); });
      },
      file);
  // The earlier half stands for the peers.
  std::array<RankProfile, 2> halves;
  for (std::size_t at = 0; at < samples.size(); ++at)
    halves.at(2 * at / samples.size()).push_back({path_of(samples[at], thread)});
  Diagnosis diagnosis{{{{.cause = Cause::hang, .stack = where_stuck(samples, {&thread, 1})},
                        {.cause = Cause::late_rank, .stack = where_late(halves[1], halves[0], 1)}}},
                      Verdict::findings};
  show(diagnosis, nullptr, nullptr, input.size() % 2);
}

void imported(std::string_view input, const std::filesystem::path& folder) {
  int rank = 0;
  for (const std::string_view part : parts_of(input))
    saved(folder / ("rank_" + std::to_string(rank++)), part);
  Run run;
  if (!accepts([&] { run.evidence = import_files({&folder, 1}); }, folder)) return;
  const std::optional<Measurements>& measured = run.evidence.measurements;
  show(diagnose(run), run.timeline(), measured ? &*measured : nullptr, input.size());
}

void measurements(std::string_view input, const std::filesystem::path& folder) {
  const std::filesystem::path file = saved(folder / kMeasurementsName, input);
  Measurements read;
  accepts([&] { GrowingMeasurements(file).read_into(read); });
  if (!accepts([&] { read = read_measurements(file); }, file)) return;
  show(diagnose(Run{.evidence = own_evidence(read, "run")}), nullptr, &read, input.size());
  accepts([&] {
    const predict::PriceList prices(read);
    for (const auto& [known, curve] : prices.curves())
      require_plain(prediction_text(prices.predict({known.collective, 3000, 6, known.type, known.tier})));
  });
  accepts([&] {
    tune::Sweep sweep;
    tune::add_measurements(sweep, read, file);
    require_plain(tuning_text({tune::choose_robustly(sweep, {})}));
  });
  write_measurements(file, read);
  require(read_measurements(file).series.size() == read.series.size(), "what was written can be read");
}

void unpacking(std::string_view input, const std::filesystem::path& folder) {
  const std::filesystem::path file = saved(folder / "packed", input);
  accepts(
      [&] {
        Input unpacked(file);
        // Small reads take another path, and would take long over all that a short input can unpack to.
        std::string room(1 + input.size() % 7, '\0');
        for (int turn = 0; turn < 100; ++turn) unpacked.read(room);
        imports::for_each_line(unpacked, [](std::string_view line, std::size_t /*number*/) {
          require(line.size() <= imports::kLongestLine, "a line is cut at the limit");
        });
      },
      file);
}

}  // namespace collsight::fuzz
