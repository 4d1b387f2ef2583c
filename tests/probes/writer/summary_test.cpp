// What a writer sums up, and which segments it spares.
#include <gmock/gmock.h>

#include "probes/format/block_packer.hpp"
#include "probes/summary/summariser.hpp"
#include "probes/writer/finished_segments.hpp"
#include "trace/segment_reader.hpp"

namespace collsight::test {
namespace {

using testing::ElementsAre;

constexpr std::int64_t kSecond = 1'000'000'000;

class Summing : public testing::Test {
 protected:
  template <class Record>
  void add(std::int64_t ns, const Record& record, std::uint32_t thread = 1) {
    std::array<format::Word, format::words_for(sizeof(Record))> words{};
    std::memcpy(words.data(), &record, sizeof(record));
    summariser.add({Record::kType, thread, 1, words}, ns);
  }
  void communicator(std::uint32_t number, int slot) {
    const std::string text = format::encode(
        {{"kind", "comm"}, {"number", std::to_string(number)}, {"slot", std::to_string(slot)}});
    struct Piece : format::FactPiece {
      std::array<char, 64> text;
    } piece{{number, static_cast<std::uint32_t>(text.size()), 0, static_cast<std::uint32_t>(text.size())}};
    text.copy(piece.text.data(), text.size());
    add(0, piece);
  }
  summary::Summary all() {
    summariser.take_all(taken);
    return taken;
  }

  summary::Summariser summariser{{}};
  summary::Summary taken;
};

TEST_F(Summing, ADayTakesUnderHalfAMebibyte) {
  communicator(1, 0);
  std::uint32_t order = 0;
  for (std::int64_t ns = 0; ns < 86400 * kSecond; ns += ns < 4096 * kSecond ? kSecond / 4 : 8 * kSecond)
    add(ns, format::OpRecord{.comm = 1, .function = 4, .order = order++});
  format::BlockPacker packer;
  for (const format::StretchRecord& stretch : all().stretches) packer.add(stretch, 1);
  for (const format::CallsChecksum& checksum : taken.checksums) packer.add(checksum, 1);
  EXPECT_GT(taken.stretches.size(), 5400U);
  EXPECT_LT(packer.blocks().size() * format::kBlockBytes, 512U << 10U);
}

TEST_F(Summing, ChannelsThatRunSideBySideCountOnce) {
  communicator(1, 0);
  add(10, format::OpRecord{.id = 7, .comm = 1, .flags = format::kTimed});
  for (const std::uint32_t channel : {0U, 1U}) add(20, format::ChannelStart{7, channel, 1000 + channel});
  for (const std::uint32_t channel : {0U, 1U}) add(90, format::ChannelEnd{7, channel, 1050 + 10 * channel});
  ASSERT_EQ(all().stretches.size(), 1U);
  EXPECT_EQ(taken.stretches[0].busy_ns, 60U);
  EXPECT_EQ(taken.stretches[0].timed, 1U);
}

TEST_F(Summing, EachRankOfAProcessHasItsOwnKernelsEvenIfTheyAreReadFirst) {
  for (const std::uint32_t slot : {0U, 1U}) {
    communicator(slot + 1, static_cast<int>(slot));
    add(20, format::LaunchStart{20 + slot, 0, 1000}, 2);
  }
  for (const std::uint32_t slot : {0U, 1U}) add(90, format::LaunchEnd{20 + slot, 0, 1100 + 400 * slot}, 2);
  for (const std::uint32_t slot : {0U, 1U}) {
    add(10, format::CallRecord{.id = 10 + slot, .comm = (slot + 1) & 3U});
    add(10, format::LaunchedOp{10 + slot, 20 + slot});
    add(10, format::OpRecord{.id = 10 + slot, .comm = (slot + 1) & 3U});
  }
  ASSERT_EQ(all().stretches.size(), 2U);
  EXPECT_EQ(taken.stretches[0].busy_ns, 100U);
  EXPECT_EQ(taken.stretches[1].busy_ns, 500U);
}

TEST_F(Summing, SeriesWithACallMissingGivesNoChecksum) {
  for (std::uint32_t order = 0; order < 600; ++order) {
    if (order != 300) add(order, format::OpRecord{.comm = 1, .function = 4, .order = order});
  }
  std::vector<std::uint32_t> firsts;
  for (const format::CallsChecksum& checksum : all().checksums) firsts.push_back(checksum.first);
  EXPECT_THAT(firsts, ElementsAre(0, 512));
}

TEST(SparedSegments, ThoseOfAFallInPaceOutliveRotationUntilAWorseOneNeedsTheRoom) {
  record::FinishedSegments finished;
  summary::AnomalyWatch watch;
  std::set<std::int64_t> held;
  std::int64_t second = 0;
  const auto run_until = [&](std::int64_t end, std::uint32_t calls) {
    for (; second < end; ++second) {
      if (const auto anomaly =
              watch.add({.first_ns = second * kSecond, .last_ns = (second + 1) * kSecond, .calls = calls}))
        finished.keep(*anomaly);
      if (second % 10 != 9) continue;
      finished.add({.name = std::to_string(second / 10),
                    .bytes = 1,
                    .from_ns = (second - 9) * kSecond,
                    .until_ns = second * kSecond});
      held.insert(second / 10);
      if (held.size() > 3) held.erase(std::stoi(finished.take_oldest().value().name));
    }
  };
  run_until(104, 100);
  run_until(204, 80);
  EXPECT_THAT(held, ElementsAre(10, 18, 19));
  run_until(304, 20);
  EXPECT_THAT(held, ElementsAre(20, 28, 29));
  run_until(404, 18);
  EXPECT_THAT(held, ElementsAre(20, 38, 39));
}

}  // namespace
}  // namespace collsight::test
