// A recording with dumps and logs in its folder, which may or may not be of the same job.
#include "analysis/diagnose/diagnosed.hpp"
#include "output/json/diagnosis.hpp"
#include "trace/recording.hpp"

namespace collsight::test {
namespace {

using testing::Not;

/// Rank 2 of three never makes the eleventh all-reduce.
class Joined : public testing::Test {
 protected:
  void hang() {
    for (const int rank : {0, 1}) job.begun(rank, Script::kThen, all_reduce(1));
    began_unix_ns = job.trace(30s).began_unix_ns;
  }

  /// Dumps in which the others wait for `absent`, in a call made at `time`.
  void dump(int absent, Nanos time) const {
    for (int rank = 0; rank < 3; ++rank) {
      Json file = parse_json(
          R"({"version": "2.9", "pg_config": {"0": {"name": "0", "desc": "", "ranks": "[0, 1, 2]"}},
        "entries": [{"process_group": ["0", ""], "profiling_name": "nccl:all_reduce",
                     "frames": [{"name": "step", "filename": "train.py", "line": 118}]}]})");
      file["entries"][0].update({{"collective_seq_id", rank == absent ? 10 : 11},
                                 {"state", rank == absent ? "completed" : "scheduled"},
                                 {"time_created_ns", began_unix_ns + time.count()}});
      job.folder().write(fmt::format("dumps/trace_{}", rank), file.dump());
    }
  }

  void log_failure_of(int pid) const {
    job.folder().write(
        "job.log",
        fmt::format("node-0:{0}:{0} [0] enqueue.cc:1 NCCL WARN Cuda failure 'launch failure'\n", pid));
  }

  [[nodiscard]] Diagnosis judged() const {
    return diagnose(
        read_recorded_run(job.folder().path(), {}, "", run_of(open_recording(job.folder().path()))));
  }

  Script job{3};
  std::int64_t began_unix_ns = 0;
};

TEST_F(Joined, DumpsAndLogOfTheJobAddToItsOneFinding) {
  hang();
  dump(2, Script::kThen);
  log_failure_of(1002);
  const Diagnosis diagnosis = judged();
  ASSERT_EQ(culprits(diagnosis), "error 2");
  EXPECT_THAT(words_of(diagnosis), testing::AllOf(HasSubstr("train.py:118"), HasSubstr("launch failure")));

  const Json finding = finding_json(diagnosis.findings[0])["details"]["related"].at(0);
  EXPECT_EQ(finding.at("ranks"), Json({2}));
  EXPECT_EQ(finding["details"].at("waiting"), Json({0, 1}));
  EXPECT_EQ(finding["details"]["awaited"].at("fate"), "alive");
  EXPECT_NEAR(finding["details"]["waiter"].at("length_us").get<double>(), 29.8e6, 1e4);
}

TEST_F(Joined, FilesOfAnEarlierJobAccuseNobody) {
  began_unix_ns = job.trace(300ms).began_unix_ns;
  dump(1, -1h);
  log_failure_of(77);
  const Diagnosis diagnosis = judged();
  EXPECT_EQ(culprits(diagnosis), "healthy");
  EXPECT_THAT(words_of(diagnosis), testing::AllOf(HasSubstr("Left out"), Not(HasSubstr("launch failure"))));
}

TEST_F(Joined, DumpsThatTheJobWentOnFromAreNoHang) {
  for (int rank = 0; rank < 3; ++rank) job.finished(rank, 5s, all_reduce(1));
  began_unix_ns = job.trace(5100ms).began_unix_ns;
  dump(1, Script::kThen);
  EXPECT_EQ(culprits(judged()), "healthy");
}

TEST_F(Joined, AnErrorInTheLogOfAJobThatWasKilledIsAFinding) {
  job.trace(300ms);
  log_failure_of(1001);
  EXPECT_EQ(culprits(judged()), "error 1");
}

}  // namespace
}  // namespace collsight::test
