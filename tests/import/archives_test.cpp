#include "import/imported.hpp"

namespace collsight::test {
namespace {

class Archives : public Imported {
 protected:
  void SetUp() override {
    scratch.write("run/job.log", replaced(TestsLog().text(), "30.02", "3O.02"));
    std::filesystem::create_directory(scratch / "tmp");
  }

  /// Whatever its outcome, it must leave no temporary file.
  [[nodiscard]] Outcome shell(const std::string& script) const {
    Outcome outcome = scratch.run("export TMPDIR=$PWD/tmp; " + script);
    EXPECT_TRUE(std::filesystem::is_empty(scratch / "tmp")) << script;
    return outcome;
  }
};

TEST_F(Archives, EachKindReadsAsItsFolderDoes) {
  scratch.write("run/größe.txt", "other");
  const Outcome folder = shell("collsight why run");
  ASSERT_THAT(folder.out, AllOf(HasSubstr("run/job.log:12"), HasSubstr("run/größe.txt")));
  for (const char* script :
       {"tar cf arc run", "tar czf arc run", "tar cJf arc -C run .", "tar cf arc --zstd ./run",
        "tar cjf arc --format pax run", "LC_ALL=C.UTF-8 zip -qr a.zip run && mv a.zip arc",
        "(cd run && zip -qr - . | cat) >arc"}) {
    EXPECT_EQ(shell(fmt::format("{} && collsight why arc", script)).out, replaced(folder.out, "run/", "arc/"))
        << script;
  }
}

/// The parameter is a script that makes the folder `y`.
class ArchivedRun : public Archives, public testing::WithParamInterface<const char*> {};

// The archives have the folder's name, so that a temporary path anywhere in the output is a difference.
TEST_P(ArchivedRun, ReadsAsItsFolderInEachCommand) {
  const Outcome made = shell(fmt::format(
      "unpack() {{ mkdir -p $2 && tar xf $SOURCE/tests/fixtures/$1.tar.gz -C $2 --strip-components 1; }}; "
      "{} && mkdir xz gz zip && tar c y | xz -0 >xz/y && tar czf gz/y y && zip -qr - y >zip/y",
      GetParam()));
  ASSERT_EQ(made.status, 0) << made;
  ASSERT_NE(shell("collsight why y").status, 2);
  for (const char* command : {"why y", "why y --json", "report y -o -", "export y", "compare y y --json"}) {
    const Outcome folder = shell(fmt::format("collsight {}", command));
    for (const char* kind : {"xz", "gz", "zip"}) {
      const Outcome archive = shell(fmt::format("cd {} && collsight {}", kind, command));
      EXPECT_EQ(archive.status, folder.status) << kind << ": " << command;
      EXPECT_TRUE(archive.out == folder.out) << kind << ": " << command;
      EXPECT_EQ(archive.err, folder.err) << kind << ": " << command;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Runs, ArchivedRun,
    testing::Values(
        "unpack ddp-late-cpu y && cp run/job.log y", "unpack check-mpirun-healthy y",
        "unpack flight-gloo x && mv x/hang y", "cp -r run y",
        "unpack check-mpirun-healthy y/1 && cp -r y/1 y/2 && cp run/job.log y",
        "unpack check-threads-starved-proxy y && echo damaged | tee y/pairs.csv >y/recording/a.collsight"));

TEST_F(Archives, AWarningOfARecordingNamesTheArchive) {
  EXPECT_THAT(
      shell("tar xf $SOURCE/tests/fixtures/ddp-healthy.tar.gz && cd ddp-healthy && "
            "for file in $(find . -type f); do cp $file odd.${file##*.}; done; truncate -s 9 odd.* && "
            "tar czf ../ddp.tgz . && collsight why ../ddp.tgz")
          .out,
      HasSubstr("../ddp.tgz/odd."));
}

TEST_F(Archives, ZerosDoNotCountTowardsTheLimitOfExpansion) {
  EXPECT_THAT(shell("truncate -s 100M run/zeros && tar caf a.tar.zst run && collsight why a.tar.zst").out,
              HasSubstr("a.tar.zst/job.log:12"));
}

TEST_F(Archives, NothingIsWrittenOrReadOutsideThePrivateFolder) {
  EXPECT_THAT(shell("tar cPf a.tar --transform 's|^run|../../escaped|' run && collsight why a.tar").err,
              HasSubstr("a.tar: its entry \"../../escaped/\" leads out of the archive"));
  EXPECT_THAT(shell("tar cPf a.tar --transform \"s|^run|$PWD/escaped|\" run && collsight why a.tar").out,
              HasSubstr("job.log:12"));
  EXPECT_THAT(shell("mkdir outside links && ln -s $PWD/outside links/run && tar cf a.tar -C links run && "
                    "tar rf a.tar run/job.log && collsight why a.tar")
                  .out,
              HasSubstr("job.log:12"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "escaped"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "outside"));
  EXPECT_THAT(
      shell("ln -s $PWD/run/job.log links && mkfifo links/pipe && tar cf a.tar links && collsight why a.tar")
          .err,
      HasSubstr("a.tar: holds neither"));
}

TEST_F(Archives, OneThatIsNotWholeIsRefused) {
  ASSERT_EQ(shell("seq 99999 >run/numbers").status, 0);
  for (const char* script : {"tar c run | head -c 9000", "tar c run | head -c 512", "tar cz run | head -c -4",
                             "tar cJ run | head -c -9000", "zip -qr - run | head -c 9000"}) {
    EXPECT_THAT(shell(fmt::format("{} >a; collsight why a", script)).err, HasSubstr("a: is cut short"))
        << script;
  }
  EXPECT_THAT(shell("zip -qr0 b.zip run; sed s/77777/77778/ b.zip >a; collsight why a").err,
              HasSubstr("a: is damaged"));
  EXPECT_THAT(shell("zip -qrP secret a.zip run && collsight why a.zip").err,
              HasSubstr("a.zip: is encrypted"));
}

TEST_F(Archives, OneInAFolderOrAPipeIsNotOpened) {
  EXPECT_THAT(shell("tar czf a.tgz run && mv a.tgz run && collsight why run").out,
              HasSubstr("left out: run/a.tgz"));
  EXPECT_THAT(shell("collsight why - <run/a.tgz").err, HasSubstr("standard input: is an archive"));
  EXPECT_THAT(shell("collsight why --follow run/a.tgz").err,
              HasSubstr("run/a.tgz: --follow needs the folder"));
  EXPECT_THAT(shell("collsight report run/a.tgz -o run/a.tgz").err, HasSubstr("is the input"));
}

TEST_F(Archives, TheFolderGoesWhenTheProgramIsInterruptedOrKilled) {
  // The second path keeps it waiting, and `cat` waits for all that have its output open.
  ASSERT_EQ(shell("tar cf a.tar run && mkfifo waits").status, 0);
  for (const char* signal : {"-INT -- -$!", "-KILL $!"}) {
    EXPECT_EQ(shell(fmt::format("(set -m; collsight why a.tar waits & exec 3>waits; ls tmp/*; kill {}) | cat",
                                signal))
                  .out,
              "run\n");
  }
}

}  // namespace
}  // namespace collsight::test
