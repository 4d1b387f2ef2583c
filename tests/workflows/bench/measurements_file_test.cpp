#include "model/measurements_file.hpp"

#include <gmock/gmock.h>

#include <random>

#include "base/error.hpp"
#include "support/shell.hpp"

namespace collsight {
namespace {

using testing::HasSubstr;

const std::string kHeaderLine = R"({"schema":"collsight.measurements/1","setup":{"backend":"nccl"}})"
                                "\n";
const std::string kSeriesLine =
    R"({"collective":"all_gather","size_bytes":4096,"type":"float32","ranks":4,"in_place":true,"algorithm":"ring",)"
    R"("protocol":"ll128","channels":2,"wrong":3,"times_us":[10.25,1e-05],)"
    R"("wrong_results":[{"rank":1,"elements":3,"first":9,"source":null}]})"
    "\n";

std::string complaint_about(const std::string& content) {
  const test::Scratch scratch;
  scratch.write("m", content);
  try {
    read_measurements(scratch / "m");
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

std::string series_with(const std::string& old, const std::string& replacement) {
  return kHeaderLine + std::string(kSeriesLine).replace(kSeriesLine.find(old), old.size(), replacement);
}

TEST(MeasurementsFile, FirstVersionReadsAndIsWrittenBackUnchanged) {
  const test::Scratch scratch;
  scratch.write("run/measurements.jsonl", kHeaderLine + kSeriesLine);
  ASSERT_TRUE(holds_measurements(scratch / "run"));
  const Measurements measurements = read_measurements(scratch / "run");
  EXPECT_EQ(measurements.series.at(0).protocol, Protocol::ll128);
  EXPECT_EQ(measurements.series.at(0).times_us.at(0), 10.25);
  write_measurements(scratch / "again", measurements);
  EXPECT_EQ(scratch.read("again"), kHeaderLine + kSeriesLine);
}

TEST(MeasurementsFile, EveryOptionalKeyIsWrittenBackUnchanged) {
  const std::string content =
      R"({"schema":"collsight.measurements/1","setup":{},)"
      R"("seats":[{"host":"a","pid":7,"device":1,"pci":"0000:0a:00.0","gpu":"H100"}]})"
      "\n"
      R"({"collective":"reduce","size_bytes":8,"type":"unknown","ranks":null,"in_place":false,"algorithm":null,)"
      R"("protocol":null,"channels":null,"wrong":null,"times_us":[1.5],"reduction":"avg","root":0,)"
      R"("timing":"kernel","synchronised":false,"calls_per_sample":20,"rank_times_us":[1.0,2.0],)"
      R"("call_times_us":[3.0],"enqueue_us":0.5,"dispatch_us":0.0,"error":2e-07,"members":[4,2],"nodes":2,)"
      R"("tier":0,"forced":false,"run":3})"
      "\n";
  const test::Scratch scratch;
  scratch.write("m", content);
  write_measurements(scratch / "again", read_measurements(scratch / "m"));
  EXPECT_EQ(scratch.read("again"), content);
}

TEST(MeasurementsFile, GrowingFileGivesEachSeriesOnceItsLineIsWhole) {
  const test::Scratch scratch;
  GrowingMeasurements growing(scratch / "m");
  Measurements measurements;
  EXPECT_FALSE(growing.read_into(measurements));
  for (const std::size_t written : {std::size_t{40}, kSeriesLine.size(), kSeriesLine.size()}) {
    scratch.write("m", kHeaderLine + kSeriesLine.substr(0, written));
    EXPECT_TRUE(growing.read_into(measurements));
    EXPECT_EQ(measurements.series.size(), written / kSeriesLine.size());
  }
}

TEST(MeasurementsFile, UnknownKeysAreSkippedAndANewerVersionIsRefused) {
  EXPECT_EQ(complaint_about(series_with("{", R"({"later":[1],)")), "");
  EXPECT_THAT(complaint_about(R"({"schema":"collsight.measurements/2"})"), HasSubstr("use a newer one"));
}

TEST(MeasurementsFile, ErrorGivesTheLineAndTheKey) {
  EXPECT_THAT(complaint_about(series_with("\"ranks\":4", "\"ranks\":0")), HasSubstr("m:2: \"ranks\""));
  EXPECT_THAT(complaint_about(series_with("10.25", "0")), HasSubstr("m:2: \"times_us\""));
  EXPECT_THAT(complaint_about(series_with("4096", "-1")), HasSubstr("m:2: \"size_bytes\""));
  EXPECT_THAT(complaint_about(series_with("ll128", "ll256")), HasSubstr("m:2: unknown protocol \"ll256\""));
  EXPECT_THAT(complaint_about(kHeaderLine + kSeriesLine.substr(0, 90)),
              HasSubstr("m:2: not valid JSON at column 91: "));
  EXPECT_THAT(complaint_about(kHeaderLine + std::string(1'000'000, '[')), HasSubstr("m:2: nested"));
  EXPECT_THAT(complaint_about("size,time\n"), HasSubstr("m:1: not a file of collsight's measurements"));
}

TEST(MeasurementsFile, DamageAtAnyByteReadsOrGivesAPlace) {
  std::mt19937 random(11);
  constexpr std::string_view kLetters = "0-\"{}[],:e\n\xff";
  for (int trial = 0; trial < 150; ++trial) {
    std::string content = kHeaderLine + kSeriesLine;
    content[random() % content.size()] = kLetters[random() % kLetters.size()];
    EXPECT_THAT(complaint_about(content), testing::AnyOf("", HasSubstr("/m:"))) << content;
  }
}

}  // namespace
}  // namespace collsight
