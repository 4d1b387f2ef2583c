// What `collsight why`, `report` and `export` take on made-up recordings, against reading the same files.
// Usage: why_benchmark [COLLECTIVES [RANKS...]]    A job, and one ten times as long
//        why_benchmark summaries [HOURS [RANKS...]]
#include <fcntl.h>
#include <unistd.h>

#include "../import/cost.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "support/shell.hpp"
#include "support/summaries.hpp"
#include "support/synthetic.hpp"
#include "trace/segment_reader.hpp"

namespace {

using namespace collsight;
using benchmark::ReadingCost;

/// Its `memory` is the files' size.
ReadingCost read_all(const std::filesystem::path& folder) {
  ::sync();
  const auto began = std::chrono::steady_clock::now();
  std::vector<char> buffer(std::size_t{1} << 18U);
  Bytes bytes = 0;
  for (const std::filesystem::path& path : find_segments(folder)) {
    const Descriptor file(::open(path.c_str(), O_RDONLY));
    for (ssize_t got = 0; (got = ::read(file.get(), buffer.data(), buffer.size())) > 0;)
      bytes += static_cast<Bytes>(got);
  }
  return {std::chrono::steady_clock::now() - began, bytes};
}

ReadingCost run(const test::Scratch& scratch, const std::string& arguments, int status = 0) {
  return benchmark::cost_of(
      fmt::format(R"('{}' {} "$0/run" > "$0/out")", test::built("bin/collsight").string(), arguments),
      scratch.path(), status);
}

ReadingCost run_why(const test::Scratch& scratch, int late_rank) {
  const ReadingCost cost = run(scratch, "why", 1);
  if (!scratch.read("out").starts_with(fmt::format("Rank {} ", late_rank)))
    throw Error("wrong verdict: {}", scratch.read("out"));
  return cost;
}

void measure_events(int ranks, int collectives) {
  const test::Scratch scratch;
  const test::PlantedFault late{
      .rank = ranks / 2 + 1, .delay = std::chrono::milliseconds{3}, .from = collectives / 2};
  test::write_synthetic(scratch / "run",
                        {.ranks = ranks, .ranks_per_host = 8, .iterations = collectives, .faults = {late}});
  const ReadingCost files = read_all(scratch / "run");
  const ReadingCost why = run_why(scratch, late.rank);
  fmt::print("{:>6}{:>13}{:>10}{:>9}{:>11.1f}{:>10}{:>10}{:>10}{:>10}\n", ranks, collectives,
             show_bytes(files.memory), show_time(why.time), share(why.time, files.time),
             show_bytes(why.memory), show_bytes(run(scratch, "report -o -").memory),
             show_bytes(run(scratch, "export -o /dev/null").memory),
             show_bytes(run(scratch, "why --follow --window 60", 1).memory));
}

/// One rank is late for a twelfth of the run.
void measure_summaries(int ranks, int hours) {
  const test::Scratch scratch;
  const Nanos length = std::chrono::hours{hours};
  const test::PlantedSpell late{.span = {length / 3, length / 3 + length / 12},
                                .more = std::chrono::milliseconds{500},
                                .ranks = {ranks / 2 + 1}};
  test::write_summaries(scratch / "run",
                        {.ranks = ranks, .ranks_per_host = 8, .length = length, .spells = {late}});
  const ReadingCost files = read_all(scratch / "run");
  const ReadingCost why = run_why(scratch, late.ranks.front());
  fmt::print("{:>6}{:>7}{:>10}{:>10}{:>9}{:>11.1f}{:>10}\n", ranks, hours, show_bytes(files.memory),
             show_bytes(files.memory / static_cast<Bytes>(ranks)), show_time(why.time),
             share(why.time, files.time), show_bytes(why.memory));
}

}  // namespace

int main(int argc, char** argv) try {
  const bool of_summaries = argc > 1 && std::string_view(argv[1]) == "summaries";
  std::vector<int> numbers;
  for (const char* word : std::span(argv + (of_summaries ? 2 : 1), argv + argc))
    numbers.push_back(to_number<int>(word).value_or(0));
  if (numbers.empty()) numbers = {of_summaries ? 24 : 10000};
  if (numbers.size() == 1)
    numbers.insert(numbers.end(), {of_summaries ? 1024 : 8, of_summaries ? 16384 : 64});
  if (numbers.front() < 1 || std::ranges::min(std::span(numbers).subspan(1)) < 8)
    throw Error("usage: why_benchmark [summaries] [COLLECTIVES or HOURS [RANKS...]], with 8 ranks or more");
  fmt::print(
      "{}",
      of_summaries
          ? " ranks  hours     files      each     time  x reading    memory\n"
          : " ranks  collectives     files     time  x reading       why    report    export  --follow\n");
  for (const int ranks : std::span(numbers).subspan(1)) {
    if (of_summaries) measure_summaries(ranks, numbers.front());
    for (const int times : of_summaries ? std::vector<int>() : std::vector{1, 10})
      measure_events(ranks, times * numbers.front());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
