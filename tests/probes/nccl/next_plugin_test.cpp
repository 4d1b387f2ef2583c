// A second plugin behind the probe must see what it would have seen in the probe's place.
#include "base/text.hpp"
#include "probes/nccl/interface.hpp"
#include "probes/nccl/replayed.hpp"

namespace collsight::test {
namespace {

/// A replay's threads run freely; on one thread, the capture plugin numbers its handles the same each time.
std::string on_one_thread(const std::string& capture) {
  std::string text;
  for (const std::string_view line : split(capture, '\n')) {
    if (!line.empty() && line[0] != '#') text += fmt::format("1{}\n", line.substr(1));
  }
  return text;
}

std::string capture_plugin(int version) {
  return fmt::format("$BUILD/tests/libcapture-v{}.so CAPTURE_FILE=next.txt", version);
}

struct Pairing {
  int nccl;
  int next;
};

class NextPlugin : public Replayed, public testing::WithParamInterface<Pairing> {};
INSTANTIATE_TEST_SUITE_P(Versions, NextPlugin,
                         testing::Values(Pairing{5, 5}, Pairing{7, 5}, Pairing{6, 4}, Pairing{5, 3},
                                         Pairing{7, 1}, Pairing{4, 4}, Pairing{3, 3}, Pairing{2, 1}),
                         [](const auto& test) {
                           return fmt::format("{}To{}", test.param.nccl, test.param.next);
                         });

TEST_P(NextPlugin, SeesWhatItWouldHaveSeenAlone) {
  const auto [nccl, next] = GetParam();
  for (const char* name : {"messages.0", "graphs.0", "split_and_abort.0"}) {
    const std::string capture = on_one_thread(captured(name));
    replay("NCCL_PROFILER_PLUGIN=" + capture_plugin(next), {capture}, nccl);
    const std::string alone = scratch.read("next.txt");
    ASSERT_GT(occurrences(alone, " step "), 0U);
    for (const std::string& level : {kAtOps, kAtSteps}) {
      const Written written =
          replay(level + " COLLSIGHT_NEXT_PROFILER=" + capture_plugin(next), {capture}, nccl);
      EXPECT_EQ(scratch.read("next.txt"), alone) << name << " " << level;
      EXPECT_EQ(written.all<format::TransferRecord>().empty(), level == kAtOps);
    }
  }
}

TEST_F(Replayed, NextPluginGetsOnlyWhatItAskedForAndItsParents) {
  replay(fmt::format("{} CAPTURE_MASK={} COLLSIGHT_NEXT_PROFILER={}", kAtSteps, int{nccl::kKernelChannel},
                     capture_plugin(5)),
         {captured("collectives.0")});
  const std::string seen = scratch.read("next.txt");
  EXPECT_EQ(occurrences(seen, " channel "), 12U);
  EXPECT_EQ(occurrences(seen, " collective "), 10U);
  for (const char* unasked : {" proxy_op ", " step ", " control ", " launch "})
    EXPECT_EQ(occurrences(seen, unasked), 0U) << unasked;
}

TEST_F(Replayed, NextPluginRunsEvenIfNothingCanBeRecorded) {
  replay("COLLSIGHT_DIR=0.txt/below COLLSIGHT_NEXT_PROFILER=" + capture_plugin(5),
         {captured("collectives.0")});
  EXPECT_EQ(occurrences(scratch.read("next.txt"), " step "),
            occurrences(captured("collectives.0"), " step "));
}

TEST_F(Replayed, NextPluginIsFoundByItsSuffix) {
  ASSERT_EQ(scratch.run("cp $BUILD/tests/libcapture-v5.so libnccl-profiler-other.so").status, 0);
  replay("LD_LIBRARY_PATH=$PWD CAPTURE_FILE=next.txt COLLSIGHT_NEXT_PROFILER=other",
         {kInit + "1 finalize 1\n"});
  EXPECT_EQ(scratch.read("next.txt"), kInit + "1 finalize 1\n");
}

TEST_F(Replayed, UnusableNextPluginGivesOneWarningAndRecordingGoesOn) {
  for (const auto& [next, cause] : {std::pair<std::string, const char*>{"./absent.so", "absent.so"},
                                    {capture_plugin(5), "no profiler interface up to"},
                                    {capture_plugin(4) + "/below/a/file", "init failed"}}) {
    const Written written =
        replay("COLLSIGHT_NEXT_PROFILER=" + next, {kInit + all_reduce(1, 0) + "1 finalize 1\n"}, 4);
    EXPECT_THAT(written.all<format::OpRecord>(), SizeIs(1));
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(occurrences(outcome.err, "\n"), 1U);
  }
}

TEST_F(Replayed, ProbeDoesNotPassEventsToItself) {
  const Written written =
      replay("COLLSIGHT_NEXT_PROFILER=$BUILD/lib/libnccl-profiler-collsight.so", {kInit + all_reduce(1, 0)});
  EXPECT_THAT(written.all<format::OpRecord>(), SizeIs(1));
}

}  // namespace
}  // namespace collsight::test
