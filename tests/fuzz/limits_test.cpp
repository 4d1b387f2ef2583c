// The limits of docs/limits.md, from outside, with little memory and CPU time allowed.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/shell.hpp"
#include "workflows/lab/command_run.hpp"

namespace collsight::test {
namespace {

using testing::HasSubstr;

/// Seconds of CPU time, and KiB of data.
constexpr std::string_view kCaps = "ulimit -t 5 -d 500000";

constexpr const char* kOwnHeader = R"({"schema":"collsight.measurements/1","setup":{})";
constexpr const char* kOwnSeries =
    R"({"collective":"all_reduce","size_bytes":8,"type":"int8","ranks":2,"in_place":false,"times_us":[1]})";

/// `part` may hold {0}, for its number.
std::string repeated(std::string_view part, int count) {
  std::string text;
  for (int at = 0; at < count; ++at) text += fmt::format(fmt::runtime(part), at);
  return text;
}

class Capped : public testing::Test {
 protected:
  [[nodiscard]] Outcome run(const std::string& command) const {
    return scratch.run(fmt::format("{}; {}", kCaps, command));
  }

  /// What collsight says as it refuses.
  [[nodiscard]] std::string refusal(const std::string& command) const {
    const Outcome outcome = run(command);
    return outcome.status == 2 ? outcome.err : fmt::format("status {}", outcome.status);
  }

  [[nodiscard]] std::string refusal(const std::string& file, const std::string& content,
                                    const std::string& arguments) const {
    scratch.write(file, content);
    return refusal("collsight " + arguments);
  }

  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer reserves more memory than the cap";
#endif
    scratch.write("run/measurements.jsonl", fmt::format("{}}}\n{}\n", kOwnHeader, kOwnSeries));
    scratch.write("sweep.csv",
                  "collective,size_bytes,algorithm,protocol,channels,nodes,ranks,pipeOps,regBuff,latency_us\n"
                  "allreduce,8,tree,ll,-1,1,8,-1,-1,5\n");
  }

  Scratch scratch;
};

TEST_F(Capped, AFileThatIsTooLargeIsRefusedUnread) {
  for (const auto& [file, size, command, limit] : std::vector<std::array<const char*, 4>>{
           {"huge", "65G", "collsight why huge", "64 GiB"},
           {"run/verdict.json", "257M", "collsight why run", "256 MiB"},
           {"run/measurements.jsonl", "257M", "collsight why run", "256 MiB"},
           {"hcom_allReduce_.csv", "65M", "collsight predict --table . --bytes 8", "64 MiB"},
           {"rules.conf", "17M", "collsight tune sweep.csv -o rules.conf", "16 MiB"},
           {"study.toml", "257K", "collsight lab study.toml --dry-run", "256 KiB"},
           {"trials.jsonl", "65M", "collsight trials --score -o .", "64 MiB"}}) {
    EXPECT_THAT(refusal(fmt::format("truncate -s {} {} && {}", size, file, command)),
                testing::AllOf(HasSubstr(file), HasSubstr(limit)));
  }
}

TEST_F(Capped, TooLargeAPickleOrFolderIsRefused) {
  const std::string opening = std::string("\x80\x02}\x8c\x09") + "pg_config](";
  EXPECT_THAT(refusal("dump", opening + std::string(9 << 20, 'N'), "why dump"),
              HasSubstr("more than 8388608 values"));
  EXPECT_THAT(refusal("truncate -s 257M dump && collsight why dump"), HasSubstr("256 MiB"));
  ASSERT_EQ(scratch.run("mkdir many && cd many && seq 200001 | xargs touch").status, 0);
  EXPECT_THAT(refusal("collsight why many"), HasSubstr("more than 200000 files"));
}

TEST_F(Capped, TooLargeAResultOfAStudyIsRefused) {
  scratch.write("s.toml", "command = 'true'\nreplicates = 1\n");
  const std::string lab = "collsight lab s.toml --run-id r";
  ASSERT_EQ(run(lab).status, 0);
  EXPECT_THAT(refusal("yes '' | head -1048577 >$(echo logs/*/r/raw/*/*/result.tsv); " + lab),
              HasSubstr("more than 1048576 lines"));
  EXPECT_THAT(refusal("truncate -s 257M logs/*/r/raw/*/*/result.tsv; " + lab), HasSubstr("256 MiB"));
}

TEST_F(Capped, AMetricMayPickAFarColumn) {
  for (const std::string pattern : {"^ *134217728 +([^ ]+ +){6}([0-9.]+) +([^ ]+ +){3}[0-9.]+( +[^ ]+){2}",
                                    "^([^,]*,){200}([0-9.]+)", "([]()[:digit:])]{99}\\)){9}"}) {
    scratch.write("a.toml", "command = 'true'\nmetrics.m = '" + pattern + "'");
    EXPECT_EQ(run("collsight lab a.toml --dry-run").status, 0) << pattern;
  }
}

TEST_F(Capped, AMetricIsTheLeftmostLongestMatchOfBytes) {
  scratch.write("log", "\xff\xb5 step 12.5 µs, then 3 µs\n");
  for (const char* pattern :
       {"([0-9]+|[0-9]+\\.[0-9]+)", "^.. step ([[:digit:].]+) µs", R"(\bstep\s+(\d+\.\d))"})
    EXPECT_EQ(lab::read_metric(pattern, scratch / "log"), 12.5) << pattern;
}

TEST_F(Capped, AnEndlessInputIsRefused) {
  for (const char* packer : {"gzip -6", "zstd -q", "xz -0", "bzip2"}) {
    EXPECT_THAT(
        refusal(fmt::format(
            "head -c 4M /dev/zero | tr '\\0' a | {} >piece; while cat piece{}; do :; done | collsight why -",
            packer, repeated(" piece", 50))),
        HasSubstr("standard input: unpacks to more than 500 times"));
  }
  EXPECT_THAT(refusal("yes | collsight tune -"), HasSubstr("no header in the first 100 lines"));
  EXPECT_THAT(refusal("(cat sweep.csv; tr '\\0' a </dev/zero) | collsight tune -"),
              HasSubstr("standard input:3: the row is longer than the limit of 256 KiB"));
  EXPECT_THAT(refusal(R"((echo -n '{"traceEvents":[{"a":"'; tr '\0' a </dev/zero) | collsight why -)"),
              HasSubstr("64 MiB"));
  EXPECT_THAT(refusal("collsight lab <(yes) --dry-run"), HasSubstr("limit of 256 KiB"));
}

TEST_F(Capped, AnArchiveOfTooMuchIsRefused) {
  EXPECT_THAT(refusal("truncate -s 65G huge && tar cSf huge.tar huge && collsight why huge.tar"),
              HasSubstr("huge.tar: larger than the limit of 64 GiB"));
  EXPECT_THAT(
      refusal("head -c 80M /dev/zero | tr '\\0' a >a && tar caf a.tar.zst a && collsight why a.tar.zst"),
      HasSubstr("a.tar.zst: unpacks to more than 500 times"));
  EXPECT_THAT(
      refusal(
          "yes run | head -200001 | tar caf many.tar.gz --no-recursion -T - && collsight why many.tar.gz"),
      HasSubstr("many.tar.gz: holds more than 200000 entries"));
}

TEST_F(Capped, DeepNestingIsRefused) {
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  const std::string member = R"("a":)" + deep + R"(,"b":1,"c":2})";
  EXPECT_THAT(refusal("deep.json", R"({"traceEvents":[{)" + member, "why deep.json"),
              HasSubstr("deep.json:1: JSON is nested more than 64 deep"));
  EXPECT_THAT(refusal("own", kOwnHeader + (',' + member), "why own"),
              HasSubstr("own:1: nested more than 16 deep"));
  EXPECT_THAT(refusal("run/verdict.json", '{' + member, "why run"), HasSubstr("nested more than 16 deep"));
  EXPECT_THAT(refusal("trials.jsonl", '{' + member, "trials --score -o ."),
              HasSubstr("trials.jsonl:1: not a trial: nested more than 16 deep"));

  const std::string key = repeated("a.", 499) + "a=[\n";
  for (const int levels : {9, 120}) {
    EXPECT_THAT(refusal("a.toml", key + repeated("{{" + key, levels) + repeated("]}}", levels) + ']',
                        "lab a.toml --dry-run"),
                testing::AllOf(HasSubstr("a.toml:"), HasSubstr("nested")));
  }
  EXPECT_THAT(refusal("a.toml", repeated("a.", 100'000), "lab a.toml --dry-run"),
              HasSubstr("a.toml:1: more than 500 dots"));
}

TEST_F(Capped, ASmallFileThatStandsForMuchIsRefused) {
  using namespace std::string_literals;
  // Every entry is the same one, whose sizes are one long list many times over.
  const std::string shapes = "](](" + repeated("K\x01", 3000) + "eq\x01" + repeated("h\x01", 3000) + "e";
  const std::string dump =
      "\x80\x02}\x8c\x07"
      "entries](}(\x8c\x0ftime_created_nsK\x01\x8c\x06seq_idK\x01\x8c\x05state\x8c\x07started\x8c\x0binput_sizes"s;
  EXPECT_THAT(refusal("trace_0", dump + shapes + "ues.", "why trace_0"),
              HasSubstr("more often than the limit"));

  EXPECT_THAT(refusal("own", kOwnHeader + repeated(R"(,"k{0}":0)", 5000) + '}', "why own"),
              HasSubstr("own:1: an object has more than 4096 keys"));

  for (const std::string& pattern :
       {"(((a{255}){255}){255})"s, "(a{255}[])[:digit:])]\\)){255}"s, std::string(100'000, '(')}) {
    EXPECT_THAT(refusal("a.toml", "metrics.m = '" + pattern + "'", "lab a.toml --dry-run"),
                HasSubstr("a.toml:1: m: not a regular expression"));
  }
  const std::string levels = "[" + repeated("{0},", 200) + "]\n";
  EXPECT_THAT(
      refusal("a.toml",
              "[factors]\ndelay_us = " + levels + "warmups = " + levels + "delay_min_bytes = " + levels,
              "lab a.toml --dry-run"),
      HasSubstr("1000"));
}

TEST_F(Capped, OddInputWithinTheLimitsIsCheap) {
  scratch.write("seats", fmt::format(R"({},"seats":[{}{{}}]}}{}{})", kOwnHeader, repeated("{{}},", 100'000),
                                     std::string(20 << 20, '\n'), kOwnSeries));
  EXPECT_EQ(run("collsight why seats").status, 0);

  // Each group claims all of a million ranks.
  scratch.write("trace_1048575",
                R"({"entries":[)" +
                    repeated(R"({{"process_group":["{0}","default_pg"],"seq_id":1,)"
                             R"("profiling_name":"nccl:all_reduce","time_created_ns":5,"state":"started"}},)",
                             500) +
                    "{}]}");
  EXPECT_EQ(run("collsight why trace_1048575").status, 1);
}

}  // namespace
}  // namespace collsight::test
