#include "base/units.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "base/error.hpp"
#include "support/property.hpp"

namespace collsight {
namespace {

using namespace std::chrono_literals;

TEST(Units, SizesAreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_bytes("4096"), 4096);
  EXPECT_EQ(parse_bytes("512 B"), 512);
  EXPECT_EQ(parse_bytes(" 64K "), 65536);
  EXPECT_EQ(parse_bytes("8mb"), 8U << 20U);
  EXPECT_EQ(parse_bytes("1.5 GiB"), 3U << 29U);
  EXPECT_EQ(parse_bytes("9007199254740993"), 9007199254740993) << "more digits than a double has";
}

TEST(Units, WhatIsNoSizeIsRefusedByName) {
  for (const char* text : {"", "K", "-1", "1e3", "1.2.3", "1,5M", "4X", "4Kbit", "8388608T"}) {
    EXPECT_THAT([text] { parse_bytes(text); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(fmt::format("\"{}\"", text))));
  }
}

TEST(Units, ShowsThreeDigitsInTheUnitThatFits) {
  EXPECT_EQ(show_bytes(0), "0 B");
  EXPECT_EQ(show_bytes(1023), "1023 B");
  EXPECT_EQ(show_bytes(3U << 19U), "1.5 MiB");
  EXPECT_EQ(show_bytes((1U << 20U) - 1), "1 MiB");
  EXPECT_EQ(show_time(4123ms), "4.12 s");
  EXPECT_EQ(show_time(-19ms), "-19 ms");
  EXPECT_EQ(show_time(999'700ns), "1 ms");
  EXPECT_EQ(show_time(2h), "7200 s");
}

RC_GTEST_PROP(Units, AShownSizeReadsBackWithinItsRounding, (std::uint16_t digits)) {
  const Bytes size = Bytes{digits} << *rc::gen::inRange(0U, 40U);
  const double error =
      std::abs(static_cast<double>(parse_bytes(show_bytes(size))) - static_cast<double>(size));
  RC_ASSERT(error <= 0.005 * static_cast<double>(size) + 1);
}

TEST(Units, MicrosecondsConvertBackToTheSameTime) {
  for (Nanos time = -5us; time < 5us; ++time) ASSERT_EQ(from_us(to_us(time)).count(), time.count());
}

TEST(Units, AShareOfNothingIsZero) {
  EXPECT_EQ(share(1ms, 4ms), 0.25);
  EXPECT_EQ(share(1ms, 0ms), 0);
}

TEST(Units, AFigureBeyondTheRangeOfTimesStopsAtItsEnd) {
  EXPECT_EQ(from_us(1e300).count(), 9'000'000'000'000'000'000);
  EXPECT_EQ(from_us(-1e300), -from_us(1e300));
  EXPECT_EQ(from_us(std::nan("")), Nanos{});
}

}  // namespace
}  // namespace collsight
