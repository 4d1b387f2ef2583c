#include "workflows/bench/choices.hpp"

#include <gtest/gtest.h>

namespace collsight::measure {
namespace {

Communicator pair_that_chose(int other_rank, const std::vector<Protocol>& protocols) {
  Communicator comm{.size = 2,
                    .members = {{.rank = 0, .comm_rank = 0}, {.rank = other_rank, .comm_rank = 1}}};
  for (const Protocol protocol : protocols) {
    comm.members.front().collectives.push_back({.count = 4,
                                                .function = Collective::all_reduce,
                                                .type = DataType::float32,
                                                .algorithm = Algorithm::ring,
                                                .protocol = protocol,
                                                .channels = 2});
  }
  return comm;
}

TEST(Choices, EachGroupGetsItsOwnAndNoneWhereItsCallsDiffered) {
  Measurements measurements{.setup = {{"NCCL_ALGO", "Ring"}}};
  for (const int other : {1, 2, 3})
    measurements.series.push_back({.size = 16, .ranks = 2, .members = {0, other}});
  add_choices(measurements,
              {.communicators = {pair_that_chose(1, {Protocol::ll}), pair_that_chose(2, {Protocol::simple}),
                                 pair_that_chose(3, {Protocol::ll, Protocol::simple})}});
  EXPECT_EQ(measurements.series[0].protocol, Protocol::ll);
  EXPECT_EQ(measurements.series[0].forced, true);
  EXPECT_EQ(measurements.series[1].protocol, Protocol::simple);
  EXPECT_EQ(measurements.series[2].protocol, Protocol::unknown);
}

TEST(Choices, LimitOfTheDirectPathDoesNotCountAsForcing) {
  Measurements measurements{.setup = {{"share_gpu", "direct"}, {"NCCL_MAX_CTAS", "4"}}};
  measurements.series.push_back({.size = 16, .ranks = 2});
  add_choices(measurements, {.communicators = {pair_that_chose(1, {Protocol::ll})}});
  EXPECT_EQ(measurements.series[0].forced, false);
}

}  // namespace
}  // namespace collsight::measure
