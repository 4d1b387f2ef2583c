// Drives the built plugin file with captured or hand-written callbacks, and reads what it recorded.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "support/records.hpp"
#include "support/shell.hpp"

namespace collsight::test {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::SizeIs;
using Texts = std::vector<std::string>;

inline std::string captured(const std::string& name) {
  return read_file(source("tests/fixtures/callbacks/" + name + ".txt"), 1U << 20U);
}

inline std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// The callbacks of one all-reduce, with one channel and one step. It takes handles from 10 times `tag`.
inline std::string all_reduce(int tag, int seq, int comm = 1) {
  return fmt::format(
      "1 start {2} {0}1 collective_call 0 AllReduce 8 ncclFloat32 0 0\n1 stop {0}1\n"
      "1 start {2} {0}2 collective {0}1 0 {1} AllReduce 8 ncclFloat32 0 1 RING LL\n1 stop {0}2\n"
      "2 start {2} {0}3 channel {0}2 0 1000\n2 start {2} {0}4 proxy_op {0}2 0 0 1 1 32768 1\n"
      "2 start {2} {0}5 step {0}4 0\n2 state {0}5 9 64\n2 stop {0}5\n2 stop {0}4\n"
      "2 state {0}3 22 2000\n2 stop {0}3\n",
      tag, seq, comm);
}

inline Texts values_of(const Written& written, std::string_view kind, std::string_view name) {
  Texts values;
  for (const format::Fields& fact : written.facts_of(kind)) values.emplace_back(format::field(fact, name));
  return values;
}

/// `get` of each record of one type.
template <class Record>
std::vector<std::int64_t> each_of(const Written& written, auto get) {
  std::vector<std::int64_t> values;
  for (const Record& record : written.all<Record>()) values.push_back(static_cast<std::int64_t>(get(record)));
  return values;
}

inline std::vector<std::int64_t> flags_of_ops(const Written& written) {
  return each_of<format::OpRecord>(written, [](const format::OpRecord& op) { return op.flags; });
}

class Replayed : public testing::Test {
 protected:
  /// Gives the one writer's recording, or the first one's. Each capture is a rank of the one process.
  Written replay(const std::string& variables, const Texts& captures, int version = 5) {
    std::string files;
    for (std::size_t number = 0; number < captures.size(); ++number) {
      scratch.write(fmt::format("{}.txt", number), captures[number]);
      files += fmt::format(" {}.txt", number);
    }
    outcome =
        scratch.run(fmt::format("rm -rf run next.txt; COLLSIGHT_DIR=run "
                                "NCCL_PROFILER_PLUGIN=$BUILD/lib/libnccl-profiler-collsight.so "
                                "{} $BUILD/tests/nccl-replay {}{}",
                                variables, version, files));
    EXPECT_EQ(outcome.status, expected_status) << outcome;
    writers = std::filesystem::is_directory(scratch / "run") ? read_written(scratch / "run")
                                                             : std::vector<Written>{};
    return writers.empty() ? Written{} : writers.front();
  }

  Scratch scratch;
  int expected_status = 0;
  Outcome outcome;
  std::vector<Written> writers;
};

inline const std::string kInit = "1 init 1 171 2 2 0\n";
inline const std::string kAtOps = "COLLSIGHT_LEVEL=ops";
inline const std::string kAtSteps = "COLLSIGHT_LEVEL=steps";

}  // namespace collsight::test
