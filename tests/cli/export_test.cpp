// Exports are read back by the programs that users read them with.
#include <gmock/gmock.h>

#include <cstdlib>

#include "support/shell.hpp"
#include "support/synthetic.hpp"

namespace collsight::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

std::string unpack_as_run(const std::string& fixture) {
  return "tar xf $SOURCE/tests/fixtures/" + fixture + ".tar.gz && mv " + fixture + " run && ";
}

/// The output of the manual's query with this number.
std::string documented_query(const std::string& fixture, int number) {
  const Outcome outcome = Scratch().run(
      unpack_as_run(fixture) + "collsight export run -o run.db && awk '/^```/ { on = /sql/ && ++n == " +
      std::to_string(number) + "; next } on' $SOURCE/docs/export.md | sqlite3 -bail run.db");
  EXPECT_EQ(outcome.status, 0) << outcome;
  return outcome.out;
}

TEST(Sqlite, TheManualsQueriesFindWhatWasPlanted) {
  EXPECT_THAT(documented_query("ddp-late-cpu", 1), StartsWith("all_reduce|"));
  EXPECT_THAT(documented_query("ddp-late-cpu", 2), StartsWith("1|"));
  EXPECT_THAT(documented_query("ddp-sockets", 3), testing::AllOf(HasSubstr("0|1|"), HasSubstr("1|0|")));
  EXPECT_THAT(documented_query("check-threads-starved-proxy", 4), StartsWith("3|"));
}

TEST(Sqlite, HoldsEveryRowOfEveryTable) {
  const Outcome outcome = Scratch().run(unpack_as_run("check-mpirun-healthy") + R"(
    collsight export run -o run.db
    for table in measurements trace ranks settings steps sockets threads; do
      rows=$(sqlite3 run.db "SELECT count(*) FROM $table")
      ((rows > 0 && rows + 1 == $(collsight export run --data $table | wc -l))) || echo $table
    done
    sqlite3 run.db "PRAGMA integrity_check" "SELECT sum(bytes) = (SELECT sum(bytes) FROM steps WHERE direction = 'recv')
                                             FROM steps WHERE direction = 'send'")");
  EXPECT_EQ(outcome.out, "ok\n1\n") << outcome;
}

TEST(Sqlite, ANameStaysText) {
  const Scratch scratch;
  write_synthetic(scratch / "run", {.iterations = 3, .process = {{"host", "a'); DROP TABLE ranks; --"}}});
  EXPECT_EQ(
      scratch.run("collsight export run -o run.db && sqlite3 run.db 'SELECT DISTINCT host FROM ranks'").out,
      "a'); DROP TABLE ranks; --\n");
}

TEST(Sqlite, AFailureLeavesTheOldFileAndNoOther) {
  const Outcome outcome = Scratch().run(unpack_as_run("ddp-sockets") + R"(
    collsight export run --data ranks -o run.db; cp run.db old
    (trap '' XFSZ; ulimit -f 16; collsight export run -o run.db); echo $?; cmp old run.db; ls run.db*)");
  EXPECT_EQ(outcome.out, "2\nrun.db\n");
  EXPECT_THAT(outcome.err, HasSubstr("run.db: cannot write"));
}

class Perfetto : public testing::Test {
 protected:
  void SetUp() override {
    const char* engine = std::getenv("COLLSIGHT_PERFETTO");
    if (engine == nullptr || *engine == '\0') GTEST_SKIP() << "COLLSIGHT_PERFETTO names no trace processor";
  }

  /// Exports ./run. An error that the trace processor counts comes before the queries' rows.
  std::string query(const std::string& before, const std::vector<std::string>& queries) const {
    std::string script = before + R"(collsight export run -o run.pftrace &&
      node $SOURCE/tests/cli/tools/perfetto_query.js "$COLLSIGHT_PERFETTO" run.pftrace \
      "SELECT name FROM stats WHERE value > 0 AND severity != 'info'")";
    for (const std::string& each : queries) script += " \"" + each + '"';
    const Outcome outcome = scratch.run(script);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  }

  Scratch scratch;
};

constexpr const char* kFlowEnds =
    "flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in "
    "JOIN process_track ta ON ta.id = a.track_id JOIN process_track tb ON tb.id = b.track_id";

TEST_F(Perfetto, FlowsLeadFromTheCallToTheWireAndFromSenderToReceiver) {
  const std::string rows =
      query(unpack_as_run("ddp-sockets"),
            {"SELECT name FROM process WHERE pid > 0 ORDER BY pid",
             std::string(
                 "SELECT DISTINCT a.category || iif(ta.upid = tb.upid, ' > ', ' >> ') || b.category FROM ") +
                 kFlowEnds + " ORDER BY 1",
             std::string("SELECT '' || count(*) FROM ") + kFlowEnds +
                 " WHERE ta.upid != tb.upid AND ta.name GLOB '* to *' AND tb.name GLOB '* from *'"
                 " AND extract_arg(a.arg_set_id, 'debug.bytes') = extract_arg(b.arg_set_id, 'debug.bytes')",
             "SELECT '' || sum(dur) FROM slice WHERE category = 'collective'"});
  const Outcome tables = scratch.run(R"(collsight export run -o run.db && sqlite3 run.db \
    "SELECT count(*) FROM steps WHERE direction = 'send'" "SELECT printf('%.0f', sum(duration_us) * 1000) FROM trace")");
  EXPECT_EQ(rows,
            "rank 0 on vm\nrank 1 on vm\n"
            "api > collective\napi > proxy\nproxy > step\nstep > socket\nstep >> step\n" +
                tables.out);
}

TEST_F(Perfetto, ComputeKernelsHaveTracksAndTheLateRankIsNamed) {
  write_synthetic(scratch / "run", {.iterations = 10,
                                    .gpu_kernels = true,
                                    .faults = {{.rank = 2, .delay = std::chrono::milliseconds{3}}}});
  EXPECT_EQ(query("", {"SELECT DISTINCT category FROM slice ORDER BY 1",
                       "SELECT DISTINCT '' || extract_arg(arg_set_id, 'debug.last_rank') FROM slice "
                       "WHERE category = 'collective' AND extract_arg(arg_set_id, 'debug.seq') > 0"}),
            "api\ncollective\ngpu\niteration\n2\n");
}

TEST_F(Perfetto, ACollectiveThatHangsStaysOpen) {
  SegmentBuilder builder(scratch / "run", 0, 2);
  const std::uint32_t comm = builder.communicator(7, 0, 2);
  builder.start(Nanos{2000}, builder.enqueue(Nanos{1000}, all_reduce(comm)));
  builder.finish(std::chrono::seconds{20}, format::WriterState::open);
  EXPECT_EQ(query("", {"SELECT category || ' ' || name FROM slice WHERE dur = -1"}),
            "collective all_reduce\n");
}

}  // namespace
}  // namespace collsight::test
