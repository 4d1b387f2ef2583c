#include "analysis/diagnose/diagnosed.hpp"
#include "analysis/diagnose/slow/slow.hpp"

namespace collsight::test {
namespace {

constexpr PlantedFault kSlowLink{PlantedFault::slow_link, 1, 2ms, 30};
constexpr PlantedFault kStarved{PlantedFault::starved_proxy, 2, 3ms, 30};

TEST(Links, HealthyStepsGiveNoFinding) {
  const Diagnosis diagnosis = diagnosis_of({.level = Level::steps});
  EXPECT_EQ(culprits(diagnosis), "healthy");
  EXPECT_EQ(diagnosis.links.size(), 4);
}

TEST(Links, ASlowLinkIsNamedBySenderAndReceiverWithItsCost) {
  const Diagnosis diagnosis = diagnosis_of({.level = Level::steps, .faults = {kSlowLink}});
  ASSERT_EQ(culprits(diagnosis), "slow_link 1>2");
  EXPECT_NEAR(share(diagnosis.findings[0].lost.value_or(Nanos{}), 70 * kSlowLink.delay), 1, 0.05);
  EXPECT_THAT(diagnosis.findings[0].suspect_hosts, testing::ElementsAre("node-0"));
}

TEST(Links, ALinkThatWasAlwaysSlowIsFound) {
  EXPECT_EQ(culprits(diagnosis_of({.level = Level::steps, .faults = {{PlantedFault::slow_link, 3, 2ms}}})),
            "slow_link 3>0");
}

/// Ten kinds of traffic in turn, of which those from `first` to `last` take `slow` to leave rank 1.
struct Spell {
  int first = 0;
  int last = 0;
  Nanos usual{};
  Nanos slow{};
  bool from_steps = false;
};

std::size_t slow_links_in(const Spell& spell) {
  const Scratch scratch;
  write_synthetic(scratch.path(), {});
  const Trace trace = read_recording(scratch.path());
  LinkUse use{.from_steps = spell.from_steps};
  for (int sender = 0; sender < 4; ++sender) {
    for (int sample = 0; sample < 100; ++sample) {
      const int kind = sample / 10;
      const bool slow = sender == 1 && kind >= spell.first && kind <= spell.last;
      use.samples[{sender, (sender + 1) % 4}].push_back({.time = sample * 6ms,
                                                         .like = static_cast<std::size_t>(kind),
                                                         .steps = 1,
                                                         .bytes = 4096,
                                                         .sending = slow ? spell.slow : spell.usual});
    }
  }
  return find_slow_links(trace, Matches(trace), use, {}).size();
}

TEST(Links, LongSendCallsInOnePatternOfTrafficAreNoSlowLink) {
  EXPECT_EQ(slow_links_in({3, 3, 50us, 4ms}), 0);
  EXPECT_EQ(slow_links_in({9, 9, 50us, 4ms}), 0);
  EXPECT_EQ(slow_links_in({3, 9, 50us, 4ms}), 1);
}

// As in healthy checks on an H200, where one link took 2.4 times as long for one series, 4% of the run.
TEST(Links, ABriefAndMildSpellIsNoSlowLink) {
  EXPECT_EQ(slow_links_in({3, 3, 1400us, 3400us, true}), 0);
  EXPECT_EQ(slow_links_in({9, 9, 1400us, 3400us, true}), 0);
  EXPECT_EQ(slow_links_in({3, 3, 400us, 2400us, true}), 1) << "as brief, but not mild";
  EXPECT_EQ(slow_links_in({1, 2, 2500us, 6ms, true}), 1) << "as mild, but a tenth of the run";
  EXPECT_EQ(slow_links_in({4, 9, 400us, 1ms, true}), 1) << "as mild and cheap, but it stays";
}

TEST(Links, AStarvedProxyIsNotTakenForASlowLink) {
  const Diagnosis diagnosis = diagnosis_of({.level = Level::steps, .faults = {kStarved}});
  ASSERT_EQ(culprits(diagnosis), "starved_proxy 2");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("waited for a CPU"));
  EXPECT_THAT(words_of(diagnosis), testing::Not(HasSubstr("not this rank alone")));
}

TEST(Links, ProxiesThatAreAllStarvedAreSaidToBe) {
  SyntheticJob job{.level = Level::steps};
  for (int rank = 0; rank < 4; ++rank) job.faults.push_back({PlantedFault::starved_proxy, rank, 20ms, 30});
  EXPECT_THAT(words_of(diagnosis_of(job)), HasSubstr("not this rank alone"));
}

TEST(Links, WakeUpsShowAStarvedProxyWhereTheSchedulerKeepsNoFigures) {
  EXPECT_EQ(culprits(diagnosis_of({.level = Level::steps, .scheduler_figures = false, .faults = {kStarved}})),
            "starved_proxy 2");
}

TEST(Links, TwoFaultsAtOnceAreBothNamed) {
  EXPECT_EQ(culprits(diagnosis_of({.level = Level::steps, .faults = {kSlowLink, {.rank = 3, .delay = 6ms}}})),
            "late_rank 3, slow_link 1>2");
}

TEST(Links, TwoFaultsOfOneRankAreTwoFindings) {
  const Diagnosis diagnosis =
      diagnosis_of({.level = Level::steps, .faults = {kSlowLink, {.rank = 1, .delay = 6ms}}});
  EXPECT_EQ(culprits(diagnosis), "late_rank 1, slow_link 1>2");
}

TEST(Links, LevelKernelsSeesTheSlowDownAndAsksForSteps) {
  const Diagnosis diagnosis = diagnosis_of({.faults = {kSlowLink}});
  EXPECT_EQ(culprits(diagnosis), "slowdown");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("inside collectives"));
  EXPECT_THAT(words_of(diagnosis), HasSubstr("level steps names a slow link"));
}

TEST(Links, VerdictsDoNotDependOnAHostsClock) {
  for (const PlantedFault& fault : {kSlowLink, kStarved}) {
    SyntheticJob job{.level = Level::steps, .faults = {fault}};
    const std::string expected = culprits(diagnosis_of(job));
    job.clocks[1] = {-4s, 50};
    EXPECT_EQ(culprits(diagnosis_of(job)), expected);
  }
}

}  // namespace
}  // namespace collsight::test
