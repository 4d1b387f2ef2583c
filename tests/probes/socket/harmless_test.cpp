#include <algorithm>

#include "probed.hpp"

namespace collsight::test {
namespace {

using Harmless = Probed;

TEST_F(Harmless, NothingIsWrittenWithoutAFolderOrWithoutTcpTraffic) {
  outcome = scratch.run("set -e\n" + kPreload + "$BUILD/tests/socket_job every_form\n" + kPreload +
                        "COLLSIGHT_DIR=out $BUILD/tests/socket_job no_tcp; ls -A");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out + outcome.err, "");
}

TEST_F(Harmless, AnUnwritableFolderGivesOneWarning) {
  outcome =
      scratch.run("touch file; " + kPreload + "COLLSIGHT_DIR=file/out $BUILD/tests/socket_job every_form");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome;
}

TEST_F(Harmless, APartialSendStaysPartial) {
  const Written written = record("partial", "COLLSIGHT_SOCKET_DELAY=us=100");
  EXPECT_EQ(std::to_string(total(written, SocketCall::send, &SocketUseRecord::bytes)), outcome.out);
  EXPECT_EQ(total(written, SocketCall::send, &SocketUseRecord::calls), 1U);
}

TEST_F(Harmless, AForkedChildRecordsOnlyItsOwnCalls) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot start threads in the child of a process that has some";
#elif defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "AddressSanitizer may leave its allocator locked in a forked child";
#endif
  outcome = scratch.run(kPreload + "COLLSIGHT_DIR=out $BUILD/tests/socket_job forks");
  ASSERT_EQ(outcome.status, 0) << outcome;
  const std::vector<Written> writers = read_written(scratch / "out");
  ASSERT_EQ(writers.size(), 2U);
  EXPECT_EQ(total(writers[0], SocketCall::send, &SocketUseRecord::bytes), 301U);
  EXPECT_EQ(total(writers[1], SocketCall::send, &SocketUseRecord::bytes), 20U);
  EXPECT_EQ(writers[1].facts_of("connection").size(), 1U);
}

TEST_F(Harmless, ACancelledThreadUnwindsThroughTheProbe) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer leaves the frames of a cancelled thread poisoned";
#endif
  EXPECT_EQ(total(record("cancel"), SocketCall::recv, &SocketUseRecord::bytes), 8U);
}

TEST_F(Harmless, CallsInSignalHandlersAreCountedOrCountedAsDropped) {
  const Written written = record("signals", "COLLSIGHT_LEVEL=steps");
  const std::uint64_t counted = total(written, SocketCall::send, &SocketUseRecord::bytes);
  EXPECT_LE(counted, std::stoull(outcome.out));
  EXPECT_GE(counted + written.status.dropped, std::stoull(outcome.out));
}

TEST_F(Harmless, OnlyCFunctionsAreExported) {
  outcome = scratch.run("nm -D --defined-only $BUILD/lib/libcollsight-socket.so");
  EXPECT_NE(outcome.out.find(" T collsight_socket_delay\n"), std::string::npos);
  EXPECT_EQ(outcome.out.find(" _Z"), std::string::npos) << outcome;
}

}  // namespace
}  // namespace collsight::test
