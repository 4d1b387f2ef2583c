#include "analysis/diagnose/diagnosed.hpp"

namespace collsight::test {
namespace {

Diagnosis with_odd_call(int ranks, int odd_rank, const format::OpRecord& usual, const format::OpRecord& odd) {
  Script job(ranks);
  for (int rank = 0; rank < ranks; ++rank) job.finished(rank, Script::kThen, rank == odd_rank ? odd : usual);
  return job.killed_at(1s);
}

TEST(Mismatch, OfFunctionCountTypeOrRootIsFoundThoughItCompleted) {
  format::OpRecord broadcast = all_reduce(1);
  broadcast.function = 0;
  std::map<std::string, format::OpRecord> odd{
      {"function", all_reduce(1)}, {"count", broadcast}, {"data type", broadcast}, {"root", broadcast}};
  odd["count"].count = 7;
  odd["data type"].data_type = 2;
  odd["root"].peer = 3;
  for (const auto& [what, op] : odd) {
    const Diagnosis diagnosis = with_odd_call(4, 2, broadcast, op);
    EXPECT_EQ(culprits(diagnosis), "mismatch 2");
    EXPECT_THAT(words_of(diagnosis), HasSubstr("another " + what));
    EXPECT_THAT(words_of(diagnosis), HasSubstr("completed with no error"));
  }
}

TEST(Mismatch, BetweenTwoRanksBlamesTheOneThatBrokeTheHabit) {
  EXPECT_EQ(culprits(with_odd_call(2, 0, all_reduce(1), all_reduce(1, 99))), "mismatch 0");
}

TEST(Mismatch, WithEvenSidesNamesBoth) {
  EXPECT_EQ(culprits(with_odd_call(2, 0, all_reduce(1, 98), all_reduce(1, 99))), "mismatch 1>0");
}

TEST(Mismatch, ThatHangsIsOneFinding) {
  Script job(3);
  for (int rank = 0; rank < 3; ++rank) job.begun(rank, Script::kThen, all_reduce(1, rank == 1 ? 5 : 1024));
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_EQ(culprits(diagnosis), "mismatch 1");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("then hung"));
}

TEST(Mismatch, ACallThatIsStuckIsOneOnlyIfItsSizeDiffers) {
  for (const auto& [count, expected] : {std::pair(64U, "mismatch 2"), std::pair(1024U, "hang 2")}) {
    Script job(3);
    for (const int rank : {0, 1}) job.begun(rank, Script::kThen, all_reduce(1));
    const std::uint32_t id = job[2].next_id();
    job[2].add(Script::kThen, format::CallRecord{id, 1, all_reduce(1).function});
    job[2].add(Script::kThen, format::CallSize{count, all_reduce(1).data_type, id});
    EXPECT_EQ(culprits(job.killed_at(30s)), expected);
  }
}

TEST(Mismatch, IsFoundInACallThatIsStuckConnecting) {
  Script job(3);
  for (const int rank : {0, 1}) job.begun(rank, Script::kThen, all_reduce(1));
  job[2].add(Script::kThen, format::CallRecord{job[2].next_id(), 1, 2});
  EXPECT_EQ(culprits(job.killed_at(30s)), "mismatch 2");
}

TEST(Mismatch, OfAMessagesSizeNamesBothEnds) {
  Script job(2);
  job.finished(0, Script::kThen, message(1, format::kRecvCode, 1, 10));
  job.finished(1, Script::kThen, message(1, format::kSendCode, 0, 20));
  EXPECT_EQ(culprits(job.killed_at(1s)), "mismatch 1>0");
}

}  // namespace
}  // namespace collsight::test
