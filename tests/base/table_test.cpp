#include "base/table.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "support/property.hpp"

namespace collsight {
namespace {

/// Gives `content` a few bytes at a time, as a pipe may.
Feed trickle(std::string content, std::size_t most = 7) {
  return [content = std::move(content), most, at = std::size_t{0}](std::span<char> room) mutable {
    const std::size_t given = content.copy(room.data(), std::min(room.size(), most), at);
    at += given;
    return given;
  };
}

/// Each row as "name|size|time".
std::string table_rows(const std::string& content) {
  Table table("t.csv", trickle(content), {"name", "size_bytes"});
  std::string rows;
  while (table.next()) {
    rows += fmt::format("{}|{}|{} ", table.text(table.column("name")),
                        table.integer(table.column("size_bytes")).value_or(-9),
                        table.number(table.column("time")).value_or(-9));
  }
  return rows;
}

std::string table_error(const std::string& content) {
  try {
    return "read as " + table_rows(content);
  } catch (const Error& error) {
    return error.what();
  }
}

std::string as_utf16(std::string_view ascii, bool big_endian) {
  std::string wide = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char letter : ascii) wide += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return wide;
}

TEST(Table, EveryWayOfSavingReadsLikeTheCleanOne) {
  const std::string clean = "name,size_bytes,time\na,1024,2.5\nb,8,1.125\n";
  for (const std::string& content : std::vector<std::string>{
           clean, "\xef\xbb\xbf" + clean, as_utf16(clean, false), as_utf16(clean, true),
           "name,size_bytes,time\r\na,1024,2.5\r\nb,8,1.125", "name,size_bytes,time\ra,1024,2.5\rb,8,1.125\r",
           "name;size_bytes;time\na;1.024;2,5\nb;8;1,125\n",
           "name\tsize_bytes\ttime\na\t1 024\t2.5\nb\t8.0\t1.125\n",
           "sep=|\nname|size_bytes|time\na|1024|2.5\nb|8|1.125\n",
           "\"A sweep, 5\" wide\n\n,,\nTime, Size Bytes ,NAME\n2.5,1024,a\n,,\n\n# note\n1.125, 8 ,b,,\n",
           "\"name\",\"size_bytes\",\"time\"\n\"a\",\"1,024\",\"2.5\"\n \"b\" ,+8,1125e-3\n",
           "name,size_bytes,time\na,1024,\"2,5\"\n\xef\xbb\xbfname,size_bytes,time\nb,8,\"1,125\"\n"}) {
    EXPECT_EQ(table_error(content), "read as a|1024|2.5 b|8|1.125 ") << content;
  }
}

TEST(Table, ACellThatIsNoNumberIsEmptyAndNotZero) {
  EXPECT_EQ(table_rows("name,size_bytes,time\na,1.5,fast\nb\nc,1e30,1.2.3\nd,--1,nan\n"),
            "a|-9|-9 b|-9|-9 c|-9|-9 d|-9|nan ");
}

TEST(Table, ASpreadsheetsErrorIsNoCommentAndAFenceIsNoRow) {
  EXPECT_EQ(table_rows("```csv\nname,size_bytes,time\n#REF!,1,2\n#old,3,4\n```\n"), "#REF!|1|2 ");
}

TEST(Table, AMessageNamesTheLineAndTheCause) {
  using testing::StartsWith;
  const std::string header = "name,size_bytes,time\n";
  EXPECT_THAT(table_error("name;size_bytes;time\n\na;8;1,125\n"),
              StartsWith(R"(t.csv:3: time "1,125" may mean 1125 or 1.125)"));
  EXPECT_THAT(table_error(header + "\"a\nb\",8,1\nc,8,2,5\n"), StartsWith("t.csv:4: 4 cells under a header"));
  EXPECT_EQ(table_error(header + "\"a,8,1\n"), "t.csv:2: a quote opens here and never closes");
  EXPECT_EQ(table_error("title\nname,bytes\n"), "t.csv:2: the header has no column size_bytes");
  EXPECT_EQ(table_error("name,size_bytes,time,Time\na,1,2,3"),
            "t.csv:1: the header has the column time twice");
  EXPECT_THAT(table_error("a,8,1\n"), StartsWith("t.csv: no header in the first 100 lines"));
  EXPECT_EQ(table_error(" \n"), "t.csv: is empty");
  EXPECT_THAT(table_error(std::string("PK\3\4\0", 5)), StartsWith("t.csv: is not a table of text"));
  EXPECT_THAT(table_error(as_utf16(header, false) + "x"), StartsWith("t.csv: begins as UTF-16"));
  EXPECT_THAT(table_error(header + std::string(2 << 20, 'x')), StartsWith("t.csv:2: the row is longer"));
}

TEST(Table, RowsAndLinesAreRightAcrossRefills) {
  std::string content = "name,size_bytes\r\n";
  for (int row = 0; row < 150'000; ++row) content += fmt::format("\"x,y\",{}\r\n", row);
  Table table("t.csv", trickle(as_utf16(content, false), 5001), {"name"});
  std::size_t right = 0;
  while (table.next()) right += table.text(0) == "x,y" && table.integer(1) == table.line() - 2 ? 1 : 0;
  EXPECT_EQ(right, 150'000);
}

RC_GTEST_PROP(Table, AnyQuotedTextReadsBack, ()) {
  const auto text = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("a,;\t\"\r\n ")));
  std::string content = "first,second,third\n1,\"";
  for (const char letter : text) content.append(letter == '"' ? 2 : 1, letter);
  Table table("t.csv", trickle(content + "\",3\n"), {"first", "second"});
  RC_ASSERT(table.next());
  RC_ASSERT(std::string(table.text(1)) == std::string(trimmed(text)));
  RC_ASSERT(table.integer(2).value_or(0) == 3);
}

}  // namespace
}  // namespace collsight
