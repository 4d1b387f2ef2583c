#include <set>

#include "probed.hpp"

namespace collsight::test {
namespace {

class Delaying : public Probed {
 protected:
  using Counts = std::pair<std::uint64_t, std::uint64_t>;

  /// Of three sends and three receives, of 10, 1,000 and 1,000 bytes, and a receive that would block.
  Counts delayed(const std::string& spec, const std::string& variables = {}) {
    std::filesystem::remove_all(scratch / "out");
    const Written written = record("sizes", "COLLSIGHT_SOCKET_DELAY='" + spec + "' " + variables);
    return {total(written, SocketCall::send, &SocketUseRecord::delayed_calls),
            total(written, SocketCall::recv, &SocketUseRecord::delayed_calls)};
  }

  /// The sizes of the delayed sends among three ranks in one process.
  std::set<std::uint64_t> delayed_among_threads(const std::string& spec) {
    std::filesystem::remove_all(scratch / "out");
    std::set<std::uint64_t> sizes;
    for (const SocketUseRecord& use :
         record("thread_ranks", "COLLSIGHT_SOCKET_DELAY=" + spec).all<SocketUseRecord>()) {
      if (use.delayed_calls > 0) sizes.insert(use.bytes);
    }
    return sizes;
  }
};

TEST_F(Delaying, OnlyTheChosenCallsThatMovedEnoughAreDelayed) {
  EXPECT_EQ(delayed("us=10"), Counts(3, 3));
  EXPECT_EQ(delayed("us=10,min-bytes=0"), Counts(3, 3));
  EXPECT_EQ(delayed("us=10,calls=send,min-bytes=1000"), Counts(2, 0));
  EXPECT_EQ(delayed("calls=recv,us=10"), Counts(0, 3));
  EXPECT_EQ(delayed("us=10,calls=both,min-bytes=1001"), Counts(0, 0));
  EXPECT_EQ(delayed("us=0"), Counts(0, 0));
}

TEST_F(Delaying, RankIsTheLaunchersUnlessTheThreadHasOne) {
  EXPECT_EQ(delayed("us=10,rank=3", "RANK=3 WORLD_SIZE=4"), Counts(3, 3));
  EXPECT_EQ(delayed("us=10,rank=2", "RANK=3 WORLD_SIZE=4"), Counts(0, 0));
  EXPECT_EQ(delayed_among_threads("us=10,rank=0"), (std::set<std::uint64_t>{100, 200}));
}

TEST_F(Delaying, PeerIsFoundAmongThreads) {
  EXPECT_EQ(delayed_among_threads("us=10,rank=0,peer=2"), std::set<std::uint64_t>{200});
  EXPECT_EQ(scratch.run("ls -A out | grep -v collsight$").out, "");
}

TEST_F(Delaying, TheDelayCountsAsTheCallsTime) {
  const Written written = record("sizes", "COLLSIGHT_SOCKET_DELAY=us=20000,calls=send");
  EXPECT_GE(milliseconds(total(written, SocketCall::send, &SocketUseRecord::moving_ticks)), 59);
  EXPECT_EQ(total(written, SocketCall::sleep, &SocketUseRecord::calls), 0U);
}

TEST_F(Delaying, NeedsNoRecording) {
  outcome =
      scratch.run(kPreload + "COLLSIGHT_SOCKET_DELAY=us=300000,peer=1 $BUILD/tests/socket_job thread_ranks");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_GE(milliseconds(record::ticks() - began.ticks), 299);
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

TEST_F(Delaying, ChangesInARunningJobAndABadChangeKeepsTheOldDelay) {
  EXPECT_EQ(total(record("change_delay"), SocketCall::send, &SocketUseRecord::delayed_calls), 2U);
}

TEST_F(Delaying, ABadVariableGivesOneWarningAndNoDelay) {
  const std::map<std::string, std::string> faults{
      {"us=-1", R"(us is "-1"; expected a whole number from 0 to 60000000)"},
      {"us=1,rank=99999999999", R"(rank is "99999999999"; expected a whole number from 0 to 2147483647)"},
      {"us=1,calls=all", R"(unknown calls "all"; expected send, recv or both)"},
      {"ms=1", R"(unknown setting "ms"; expected us, calls, min-bytes, rank or peer)"},
      {"rank=1", "the length is missing; add one, such as us=1000"}};
  for (const auto& [spec, fault] : faults) {
    EXPECT_EQ(delayed(spec), Counts(0, 0));
    EXPECT_EQ(outcome.err, "collsight: COLLSIGHT_SOCKET_DELAY: " + fault + "\n");
  }
}

}  // namespace
}  // namespace collsight::test
