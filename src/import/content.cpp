#include "import/content.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "import/benchmarks/benchmark_json.hpp"
#include "import/benchmarks/nccl_tests_log.hpp"
#include "import/benchmarks/osu.hpp"
#include "import/nccl/debug_lines.hpp"
#include "import/pytorch/flight_recorder.hpp"
#include "import/pytorch/kineto.hpp"
#include "import/streams/json.hpp"
#include "model/measurements_file.hpp"

namespace collsight::imports {
namespace {

constexpr Bytes kLargestWholeFile = Bytes{256} << 20U;

/// A log on a network file system may have some NULs in it, but hardly other control characters.
bool is_binary(std::string_view beginning) {
  beginning = beginning.substr(0, 4096);
  const auto controls = std::ranges::count_if(beginning, [](unsigned char byte) {
    return byte != 0 && byte < ' ' && (byte < '\b' || byte > '\r') && byte != '\x1b';
  });
  return 25 * controls > std::ssize(beginning) ||
         2 * std::ranges::count(beginning, '\0') > std::ssize(beginning);
}

/// The name of the archive or the packing that a file begins with, if it is one that is not read.
std::string_view archive_format(std::string_view beginning) {
  constexpr std::size_t kTarMarkAt = 257;
  const std::string_view mark = beginning.substr(std::min(kTarMarkAt, beginning.size()));
  if (mark.starts_with("ustar") && beginning[kTarMarkAt - 1] == '\0') return "tar";
  if (beginning.starts_with("PK\3\4")) return "zip";
  if (beginning.starts_with("\3757zXZ")) return "xz";
  if (beginning.starts_with("BZh") && beginning.find("1AY&SY") == 4) return "bzip2";
  return beginning.starts_with("\x1f\x8b") ? "gzip twice" : "";
}

/// Goes by the keys near the beginning, in whatever order they come.
bool read_known_json(Input& input, Content& content) {
  const std::string_view text = json_start(input.beginning());
  const auto has = [text](std::string_view key) { return contains(text, '"' + std::string(key) + '"'); };
  if (text.empty()) return false;
  if (contains(text, "\"collsight.measurements/")) {
    content.formats = {"collsight"};
    content.measurements = parse_measurements(input.read_all(kLargestWholeFile), input.name());
  } else if (has("traceEvents") || has("distributedInfo") || has("deviceProperties") ||
             (has("ph") && has("ts"))) {
    content.formats = {"Kineto"};
    bool whole = true;
    content.kineto = read_kineto(input, content.unread, whole);
    content.cut_short = !whole;
  } else if (has("pg_config") || has("pg_status") || has("profiling_name")) {
    content.formats = {std::string(kFlightFormat)};
    content.dump = read_flight_json(input, content.unread);
  } else if (has("coll_perf") || has("p2p_perf")) {
    content.formats = {"NCCL Inspector"};
    content.inspected = read_inspector(input, content.unread);
  } else if (has("minimum_bytes") || (has("results") && has("bus_bw"))) {
    content.formats = {"nccl-tests"};
    content.sweeps = read_nccl_tests_json(input, content.unread);
  } else if (has("busBw") && has("inPlace")) {
    content.formats = {"rccl-tests"};
    content.sweeps = read_rccl_tests_json(input, content.unread);
  }
  return !content.formats.empty();
}

/// A checkpoint may be a pickle too.
bool is_flight_pickle(std::string_view beginning) {
  return beginning.starts_with('\x80') &&
         (contains(beginning, "pg_config") || contains(beginning, "time_created_ns"));
}

/// Such as the line on the launch mode that a benchmark's log may have.
bool says_nothing(const DebugLog& log) {
  return log.warnings.empty() && std::ranges::all_of(log.processes, [](const LoggedProcess& process) {
           return process.ranks == 0 && process.network.empty() && process.transports.empty() &&
                  process.settings.empty();
         });
}

void read_log(Input& input, Content& content) {
  LineSplitter splitter;
  NcclTestsReader nccl_tests(input.name(), splitter, content.unread);
  OsuReader osu(input.name(), content.unread);
  DebugReader debug(input.name());
  const std::function<void(const LogLine&)> read_line = [&](const LogLine& line) {
    const Words words = words_of(line.text);
    if (osu.read(line, words)) {
      content.formats.insert("OSU");
    } else {
      nccl_tests.read(line, words);
    }
    if (line.message) debug.read(*line.message, line.number);
  };
  for_each_line(input,
                [&](std::string_view line, std::size_t number) { splitter.split(line, number, read_line); });

  content.sweeps = nccl_tests.finish();
  for (const BenchmarkSweep& sweep : content.sweeps)
    content.formats.insert(sweep.run.setup.at("tool") == "rccl-tests" ? "rccl-tests" : "nccl-tests");
  std::ranges::move(osu.finish(), std::back_inserter(content.sweeps));
  content.log = debug.take();
  if (!content.formats.empty() && says_nothing(content.log)) content.log = {};
  if (content.log.lines > 0) content.formats.insert("NCCL_DEBUG");
  if (const std::size_t line = nccl_tests.first_headless_line(); line > 0) {
    content.remark =
        place_of(input.name(), line) +
        ": this looks like a row of nccl-tests, but the header above it is missing; add the line that "
        "begins \"size count type\"";
  }
}

}  // namespace

Content read_content(const std::filesystem::path& path) {
  Input input(path);
  Content content{.name = input.name()};
  if (input.beginning().empty()) content.remark = input.name() + ": is empty";
  if (const std::string_view archive = archive_format(input.beginning()); !archive.empty()) {
    content.remark =
        fmt::format("{}: is packed with {}; unpack it, and give what it holds", input.name(), archive);
  } else if (is_flight_pickle(input.beginning())) {
    content.formats = {std::string(kFlightFormat)};
    content.dump = read_flight_pickle(input, content.unread);
  } else if (looks_like_vtimeline(input.beginning())) {
    content.formats = {"VTimeline"};
    content.vtimeline = read_vtimeline(input, content.unread);
  } else if (!is_binary(input.beginning()) && !read_known_json(input, content)) {
    read_log(input, content);
  }
  content.cut_short |= input.cut_short();
  return content;
}

}  // namespace collsight::imports
