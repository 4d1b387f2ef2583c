// Times `collsight why` on made-up recordings, against reading the same files.
// Usage: why_benchmark [COLLECTIVES [RANKS...]]
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "support/shell.hpp"
#include "support/synthetic.hpp"
#include "trace/segment_reader.hpp"

namespace {

using namespace collsight;
using Clock = std::chrono::steady_clock;

Bytes read_all(const std::filesystem::path& folder) {
  std::vector<char> buffer(std::size_t{1} << 18U);
  Bytes bytes = 0;
  for (const std::filesystem::path& path : find_segments(folder)) {
    const Descriptor file(::open(path.c_str(), O_RDONLY));
    for (ssize_t got = 0; (got = ::read(file.get(), buffer.data(), buffer.size())) > 0;)
      bytes += static_cast<Bytes>(got);
  }
  return bytes;
}

/// Gives its peak memory.
Bytes run_why(const test::Scratch& scratch) {
  std::string shell = "sh";
  std::string flag = "-c";
  std::string command = fmt::format("exec '{0}' why '{1}' > '{1}/out'", test::built("bin/collsight").string(),
                                    scratch.path().string());
  const std::array<char*, 4> arguments{shell.data(), flag.data(), command.data(), nullptr};
  pid_t child = 0;
  rusage usage{};
  if (::posix_spawnp(&child, "sh", nullptr, nullptr, arguments.data(), environ) != 0 ||
      ::wait4(child, nullptr, 0, &usage) < 0) {
    throw Error("cannot run collsight");
  }
  return static_cast<Bytes>(usage.ru_maxrss) << 10U;
}

void measure(int ranks, int collectives) {
  const test::Scratch scratch;
  const test::PlantedFault late{
      .rank = ranks / 2 + 1, .delay = std::chrono::milliseconds{3}, .from = collectives / 2};
  test::write_synthetic(scratch.path(),
                        {.ranks = ranks, .ranks_per_host = 8, .iterations = collectives, .faults = {late}});
  ::sync();
  const Clock::time_point began = Clock::now();
  const Bytes bytes = read_all(scratch.path());
  const Clock::time_point read = Clock::now();
  const Bytes memory = run_why(scratch);
  const Nanos time = Clock::now() - read;
  if (!scratch.read("out").starts_with(fmt::format("Rank {} ", late.rank)))
    throw Error("wrong verdict: {}", scratch.read("out"));
  const double parts = static_cast<double>(ranks) * collectives;
  fmt::print("{:>6}{:>13}{:>10}{:>9}{:>11.1f}{:>10}{:>9.0f}{:>8.0f}\n", ranks, collectives, show_bytes(bytes),
             show_time(time), share(time, read - began), show_bytes(memory), to_us(time) * 1e3 / parts,
             static_cast<double>(memory) / parts);
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<int> numbers;
  for (const char* word : std::span(argv + 1, argv + argc))
    numbers.push_back(to_number<int>(word).value_or(0));
  if (numbers.empty()) numbers = {10000};
  if (numbers.size() == 1) numbers.insert(numbers.end(), {64, 256, 1024});
  if (*std::min_element(numbers.begin(), numbers.end()) < 4)
    throw Error("usage: why_benchmark [COLLECTIVES [RANKS...]], each from 4 up");
  fmt::print(" ranks  collectives     files     time  x reading    memory  ns each  B each\n");
  for (const int ranks : std::span(numbers).subspan(1)) measure(ranks, numbers.front());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
