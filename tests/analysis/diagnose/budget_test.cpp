#include "analysis/diagnose/diagnosed.hpp"

namespace collsight::test {
namespace {

void expect_adds_up(const Budget& budget) {
  Nanos sum{};
  for (const auto& [part, time] : parts_of(budget)) {
    EXPECT_GE(time.value_or(Nanos{}), Nanos{}) << part;
    sum += time.value_or(Nanos{});
  }
  EXPECT_EQ(sum, budget.total);
  EXPECT_GT(budget.total, Nanos{});
}

TEST(Budgets, AddUpForEveryCollectiveCommunicatorAndJob) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const Diagnosis diagnosis =
        diagnosis_of({.ranks = 6,
                      .group = seed % 2 == 0 ? 3 : 0,
                      .iterations = 30,
                      .level = seed % 3 == 0 ? Level::kernels : Level::steps,
                      .seed = seed,
                      .faults = {{static_cast<PlantedFault::Kind>(seed % 4), 1, 2ms}}});
    expect_adds_up(diagnosis.budget.value_or(Budget{}));
    for (const CommunicatorSummary& comm : diagnosis.communicators) expect_adds_up(comm.budget);
    for (const CollectiveSummary& collective : diagnosis.costliest) expect_adds_up(collective.budget);
  }
}

TEST(Budgets, EachFaultLandsInItsOwnPart) {
  const auto budget_with = [](PlantedFault::Kind kind) {
    return diagnosis_of({.level = Level::steps, .compute = 100us, .faults = {{kind, 1, 20ms}}})
        .budget.value_or(Budget{});
  };
  const Budget late = budget_with(PlantedFault::late_cpu);
  EXPECT_NEAR(to_us(late.waiting), 99 * 20000 * 0.75, 20000);
  const Budget link = budget_with(PlantedFault::slow_link);
  EXPECT_GT(share(link.wire.value_or(Nanos{}), link.total), 0.9);
  const Budget starved = budget_with(PlantedFault::starved_proxy);
  EXPECT_GT(share(starved.proxy.value_or(Nanos{}), starved.total), 0.85);
}

TEST(Budgets, WhatTheLevelCannotSplitIsLeftInTheRemainder) {
  const Budget budget = diagnosis_of({}).budget.value_or(Budget{});
  EXPECT_FALSE(budget.wire || budget.proxy || budget.gpu);
  EXPECT_NEAR(to_us(budget.remainder), 99 * 810, 2000);
  EXPECT_FALSE(diagnosis_of({.level = Level::ops}).budget);
}

TEST(Budgets, CommunicationThatNoKernelOverlapsIsExposed) {
  const RankSummary rank = diagnosis_of({.gpu_kernels = true}).by_rank.at(0);
  EXPECT_NEAR(share(rank.exposed.value_or(Nanos{}), rank.in_collectives), 1, 0.02);
  EXPECT_FALSE(diagnosis_of({}).by_rank.at(0).exposed);
}

}  // namespace
}  // namespace collsight::test
