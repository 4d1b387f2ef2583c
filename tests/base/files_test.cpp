#include "base/files.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>

#include "base/error.hpp"
#include "support/shell.hpp"

namespace collsight {
namespace {

namespace fs = std::filesystem;

auto fails_with(const std::string& text) { return testing::ThrowsMessage<Error>(testing::HasSubstr(text)); }

TEST(Files, WhatIsWrittenReadsBackAndLeavesNoTemporary) {
  const test::Scratch scratch;
  const std::string content = std::string(200'000, '\0') + "end";
  write_file(scratch / "new/folder/file", content);
  EXPECT_EQ(read_file(scratch / "new/folder/file", content.size()), content);
  EXPECT_EQ(scratch.run("ls new/folder").out, "file\n");
}

TEST(Files, ReadingStopsAtTheLimit) {
  const test::Scratch scratch;
  scratch.write("file", "12345");
  EXPECT_THAT([&] { read_file(scratch / "file", 4); }, fails_with("file: larger than the limit of 4 B"));
  EXPECT_THAT([] { read_file("/dev/zero", 1024); }, fails_with("larger than the limit"));
}

TEST(Files, AFailureNamesThePathAndTheCause) {
  const test::Scratch scratch;
  fs::create_directory(scratch / "folder");
  EXPECT_THAT([&] { read_file(scratch / "absent", 1); }, fails_with("absent: cannot read: No such file"));
  EXPECT_THAT([&] { read_file(scratch / "folder", 1 << 20); },
              fails_with("folder: cannot read: Is a directory"));
  EXPECT_THAT([&] { write_file(scratch / "folder", "x"); },
              fails_with("folder: cannot write: Is a directory"));
  EXPECT_EQ(scratch.run("ls").out, "folder\n");
}

TEST(Files, ReplacingKeepsTheModeAndTheOldFilesReaders) {
  const test::Scratch scratch;
  scratch.write("file", "old");
  fs::permissions(scratch / "file", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_hard_link(scratch / "file", scratch / "reader");
  write_file(scratch / "file", "new");
  EXPECT_EQ(scratch.run("stat -c %a file; cat file reader").out, "600\nnewold");
}

TEST(Files, WritingGoesThroughALink) {
  const test::Scratch scratch;
  scratch.write("target", "old");
  fs::create_symlink("target", scratch / "link");
  write_file(scratch / "link", "new");
  EXPECT_TRUE(fs::is_symlink(scratch / "link"));
  EXPECT_EQ(scratch.read("target"), "new");
}

TEST(Files, APipeIsWrittenToAndNotReplaced) {
  const test::Scratch scratch;
  ASSERT_EQ(scratch.run("mkfifo pipe").status, 0);
  const Descriptor reader(::open((scratch / "pipe").c_str(), O_RDONLY | O_NONBLOCK));
  write_file(scratch / "pipe", "text");
  std::string got(4, ' ');
  EXPECT_EQ(::read(reader.get(), got.data(), got.size()), 4);
  EXPECT_EQ(got, "text");
  EXPECT_TRUE(fs::is_fifo(scratch / "pipe"));
}

TEST(Files, ADescriptorIsClosedByItsLastOwner) {
  const int number = ::open("/dev/null", O_RDONLY);
  {
    Descriptor last;
    { last = Descriptor(number); }
    EXPECT_NE(::fcntl(number, F_GETFD), -1);
  }
  EXPECT_EQ(::fcntl(number, F_GETFD), -1);
}

TEST(Files, InstalledFilesAreFoundBesideTheProgramsFolder) {
  EXPECT_EQ(installed_path("lib/x.so"), fs::canonical(test::built(".")) / "lib/x.so");
}

}  // namespace
}  // namespace collsight
