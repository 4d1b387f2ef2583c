#include "model/collective.hpp"

#include <gtest/gtest.h>

#include "support/property.hpp"

namespace collsight {
namespace {

/// How many of the type's numbers have a name that reads back as that number.
template <class Named>
int count_names_that_read_back() {
  int count = 0;
  for (int number = 0; number < 256; ++number) {
    const auto value = static_cast<Named>(number);
    count += from_name<Named>(name(value)) == value ? 1 : 0;
  }
  return count;
}

TEST(Collective, EveryNameReadsBack) {
  EXPECT_EQ(count_names_that_read_back<Collective>(), 15);
  EXPECT_EQ(count_names_that_read_back<DataType>(), 12);
  EXPECT_EQ(count_names_that_read_back<Algorithm>(), 7);
  EXPECT_EQ(count_names_that_read_back<Protocol>(), 3);
}

TEST(Collective, NamesAreReadInOtherToolsSpellings) {
  EXPECT_EQ(from_name<Collective>("AllReduce"), Collective::all_reduce);
  EXPECT_EQ(from_name<Collective>(" reduce-scatter "), Collective::reduce_scatter);
  EXPECT_EQ(from_name<Collective>("alltoall"), Collective::all_to_all);
  EXPECT_EQ(from_name<DataType>("half"), DataType::float16);
  EXPECT_EQ(from_name<Algorithm>("NVLSTree"), Algorithm::nvls_tree);
  EXPECT_EQ(from_name<Protocol>("LL256"), std::nullopt);
  EXPECT_EQ(from_name<Collective>(""), std::nullopt);
}

TEST(Collective, ANumberFromANewerNcclIsUnknown) {
  EXPECT_EQ(name(static_cast<Collective>(40)), "unknown");
  EXPECT_EQ(total_size(Collective::all_reduce, 8, static_cast<DataType>(40), 2), std::nullopt);
}

TEST(Collective, AnElementHasTheBitsThatItsNameSays) {
  for (int number = 0; number <= static_cast<int>(DataType::float8_e5m2); ++number) {
    const auto type = static_cast<DataType>(number);
    const std::string bits(name(type).substr(name(type).find_first_of("0123456789")));
    EXPECT_EQ(element_size(type), std::stoul(bits) / 8) << name(type);
  }
}

TEST(Collective, SizeIsTheLargerBuffer) {
  EXPECT_EQ(total_size(Collective::all_reduce, 100, DataType::float32, 8), 400);
  EXPECT_EQ(total_size(Collective::broadcast, 100, DataType::float16, 8), 200);
  for (const Collective each : {Collective::all_gather, Collective::reduce_scatter, Collective::all_to_all,
                                Collective::gather, Collective::scatter}) {
    EXPECT_EQ(total_size(each, 100, DataType::float32, 8), 3200) << name(each);
  }
}

TEST(Collective, BandwidthsAreThoseOfNcclTests) {
  EXPECT_DOUBLE_EQ(algorithm_gbps(8'000'000, 1000), 8);
  EXPECT_DOUBLE_EQ(bus_gbps(Collective::all_reduce, 8, 8'000'000, 1000), 14);
  EXPECT_DOUBLE_EQ(bus_gbps(Collective::all_gather, 8, 8'000'000, 1000), 7);
  EXPECT_DOUBLE_EQ(bus_gbps(Collective::all_to_all, 8, 8'000'000, 1000), 7);
  EXPECT_DOUBLE_EQ(bus_gbps(Collective::broadcast, 8, 8'000'000, 1000), 8);
  EXPECT_DOUBLE_EQ(bus_gbps(Collective::all_reduce, 1, 8'000'000, 1000), 0);
}

RC_GTEST_PROP(Collective, AnAllReduceMovesWhatAReduceScatterAndAnAllGatherDo, (std::uint32_t size)) {
  const int ranks = *rc::gen::inRange(1, 100'000);
  const auto bus = [&](Collective each) { return bus_gbps(each, ranks, size, 10); };
  RC_ASSERT(bus(Collective::all_reduce) == bus(Collective::reduce_scatter) + bus(Collective::all_gather));
}

TEST(Collective, OneWithARootNeedNotSynchronise) {
  for (const Collective each :
       {Collective::broadcast, Collective::reduce, Collective::gather, Collective::scatter}) {
    EXPECT_TRUE(has_root(each) && !synchronises(each)) << name(each);
  }
  EXPECT_TRUE(synchronises(Collective::all_reduce) && !has_root(Collective::all_reduce));
}

}  // namespace
}  // namespace collsight
