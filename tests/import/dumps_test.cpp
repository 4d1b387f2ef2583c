#include "import/imported.hpp"

namespace collsight::test {
namespace {

struct DumpedOp {
  std::string group;
  int seq = 0;
  std::string name = "all_reduce";
  std::string state = "scheduled";
  int elements = 8;
  json more = json::object();
};

class Dumps : public Imported {
 protected:
  /// Four ranks. Group 0 has them all, group 1 the first two, and group 2 the middle two.
  void dump(int rank, const std::vector<DumpedOp>& ops, const json& status = json::object()) const {
    json file{{"version", "2.9"}, {"pg_status", status}};
    for (const auto& [group, ranks] : {std::pair{"0", "[0, 1, 2, 3]"}, {"1", "[0, 1]"}, {"2", "[1, 2]"}})
      file["pg_config"][group] = {{"name", group}, {"desc", "undefined"}, {"ranks", ranks}};
    for (const DumpedOp& op : ops) {
      const bool is_p2p =
          op.name.starts_with("send") || op.name.starts_with("recv") || op.name == "coalesced";
      file["entries"].push_back({{"process_group", json::array({op.group, "undefined"})},
                                 {"pg_id", std::stoi(op.group)},
                                 {"collective_seq_id", is_p2p ? 0 : op.seq},
                                 {"p2p_seq_id", is_p2p ? op.seq : 0},
                                 {"is_p2p", is_p2p},
                                 {"profiling_name", "nccl:" + op.name},
                                 {"time_created_ns", 1'700'000'000'000'000'000 + op.seq},
                                 {"input_sizes", {{op.elements}}},
                                 {"output_sizes", {{op.elements}}},
                                 {"input_dtypes", {"Float"}},
                                 {"state", op.state}});
      file["entries"].back().update(op.more);
    }
    scratch.write(fmt::format("job/trace_{}", rank), file.dump());
  }

  void dump_all(const std::vector<DumpedOp>& ops) const {
    for (int rank = 0; rank < 4; ++rank) dump(rank, ops);
  }

  [[nodiscard]] std::vector<std::string> found() const { return findings_in(why("job")); }
};

TEST_F(Dumps, PyTorchsOwnDumpsGiveTheFaultsThatWerePlanted) {
  ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/flight-gloo.tar.gz --strip-components 1").status, 0);
  const json hang = why("hang");
  ASSERT_THAT(findings_in(hang), ElementsAre("hang 1"));
  EXPECT_THAT(hang["findings"][0].dump(), AllOf(HasSubstr("all_reduce #11"), HasSubstr("/job/train.py:13")));
  EXPECT_THAT(findings_in(why("hang-json")), ElementsAre("hang 1"));
  EXPECT_THAT(findings_in(why("mismatch")), ElementsAre("mismatch 2"));
  EXPECT_EQ(why("healthy")["verdict"], "healthy");
  EXPECT_THAT(run("report hang -o -").out, HasSubstr("the others wait for rank 1"));
  const json row = rows("hang")[0];
  EXPECT_EQ(json({row["collective"], row["size_bytes"], row["duration_us"]}),
            json({"all_reduce", 4096, nullptr}));
  EXPECT_THAT(refusal("why hang hang-json"), HasSubstr("both named for rank 0"));
  EXPECT_THAT(scratch.run("head -c 3000 hang/trace_0 | collsight why -").err, HasSubstr("cut short"));
}

TEST_F(Dumps, JoinedFilesAreNotTakenForOneRanks) {
  ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/flight-gloo.tar.gz --strip-components 1").status, 0);
  for (const char* folder : {"hang", "hang-json"}) {
    EXPECT_THAT(scratch.run(fmt::format("cat {}/* | collsight why -", folder)).err,
                HasSubstr("a second file begins here"))
        << folder;
  }
}

TEST_F(Dumps, WaitsAreFollowedThroughOtherGroupsAndMessages) {
  dump(0, {{"1", 3, "recv 0<-1"}});
  dump(1, {{"2", 7}, {"1", 3, "send 1->0"}});
  dump(2, {}, {{"2", {{"last_enqueued_collective", "6"}, {"last_completed_collective", "6"}}}});
  dump(3, {{"0", 9}});
  EXPECT_THAT(found(), ElementsAre("hang 2"));
  EXPECT_THAT(run("why job").out,
              AllOf(HasSubstr("its last there is #6"), HasSubstr("Waiting for it in other calls: rank 3."),
                    HasSubstr("Stuck behind those, in other groups: rank 0.")));
}

TEST_F(Dumps, ARankInACallThatTheOthersFinishedIsBlamedHoweverFarItEnqueued) {
  dump_all({{"0", 9}});
  dump(1, {{"0", 7}, {"0", 8}, {"0", 9}});
  EXPECT_THAT(found(), ElementsAre("hang 1"));
  dump(2, {{"0", 7}, {"0", 8}});
  EXPECT_THAT(found(), ElementsAre("hang 1", "hang 2"));
  EXPECT_THAT(run("why job").out, AllOf(HasSubstr("Xid"), Not(HasSubstr("Rank 1 never"))));
}

TEST_F(Dumps, MostRanksAreNotBlamedForACallThatOneFinished) {
  dump_all({{"0", 8}, {"0", 9}});
  dump(1, {{"0", 9}});
  EXPECT_THAT(found(), ElementsAre("hang"));
}

TEST_F(Dumps, FilesThatWereWrittenAsAWaitBeganShowNoHang) {
  dump_all({{"0", 9}});
  dump(2, {{"0", 8, "all_reduce", "completed"}});
  ASSERT_EQ(scratch.run("touch -d @1700000003 job/*").status, 0);
  EXPECT_EQ(why("job")["verdict"], "undecided");
  ASSERT_EQ(scratch.run("touch -d @1700000600 job/*").status, 0);
  EXPECT_THAT(found(), ElementsAre("hang 2"));
}

TEST_F(Dumps, TheLineIsTheJobsOwnAndNoLibrarys) {
  json frames;
  for (const char* file : {"/env/site-packages/torch/distributed.py", "/env/site-packages/deepspeed/comm.py",
                           "/usr/lib/python3.12/contextlib.py", "/job/train.py"})
    frames.push_back({{"name", "step"}, {"filename", file}, {"line", 7}});
  dump_all({{"0", 9, "all_reduce", "scheduled", 8, {{"frames", frames}}}});
  EXPECT_THAT(run("why job").out, HasSubstr("called it at /job/train.py:7"));
}

TEST_F(Dumps, ARankWithoutADumpIsNamedOnlyByElimination) {
  dump_all({{"0", 9}});
  EXPECT_THAT(found(), ElementsAre("hang"));
  std::filesystem::remove(scratch / "job/trace_2");
  EXPECT_THAT(found(), ElementsAre("hang 2"));
  dump(1, {{"0", 8, "all_reduce", "completed"}});
  EXPECT_THAT(found(), ElementsAre("hang 1"));
  EXPECT_THAT(findings_in(why("job/trace_0")), ElementsAre("hang"));
}

TEST_F(Dumps, ARankWhoseDumpCannotBeReadIsNotTakenForDead) {
  dump_all({{"0", 9}});
  scratch.write(
      "job/trace_2",
      scratch
          .run(
              "tar xOf $SOURCE/tests/fixtures/flight-gloo.tar.gz --wildcards '*/hang/trace_2' | head -c 1000")
          .out);
  EXPECT_THAT(found(), ElementsAre("hang"));
}

TEST_F(Dumps, CallsInAnotherOrderAreACycle) {
  dump_all({{"0", 9}});
  dump(0, {{"0", 9}, {"1", 4}});
  dump(1, {{"1", 4}, {"0", 9}});
  EXPECT_THAT(found(), ElementsAre("hang 1"));
  EXPECT_THAT(run("why job").out, HasSubstr("cycle: ranks 0-1"));
}

TEST_F(Dumps, SizesMustAgreeExceptInAnAllToAll) {
  dump_all({{"0", 8, "all_to_all", "completed"}, {"0", 9, "all_reduce", "completed"}});
  dump(3, {{"0", 8, "all_to_all", "completed", 20}, {"0", 9, "all_reduce", "completed"}});
  dump(2, {{"0", 9, "all_reduce", "completed"}});
  EXPECT_EQ(why("job")["verdict"], "healthy");
  dump(2, {{"0", 9, "all_reduce", "completed", 20}});
  EXPECT_THAT(found(), ElementsAre("mismatch 2"));
}

TEST_F(Dumps, TheCallsOfAFinishedBatchAreNoHang) {
  dump_all({{"0", 9, "all_reduce", "completed"}});
  dump(0, {{"0", 9, "all_reduce", "completed"}, {"1", 3, "send 0->1"}, {"1", 3, "coalesced", "completed"}});
  EXPECT_THAT(found(), IsEmpty());
  dump(0, {{"0", 9, "all_reduce", "completed"}, {"1", 3, "send 0->1"}, {"1", 3, "coalesced"}});
  EXPECT_THAT(found(), ElementsAre("hang 1"));
}

TEST_F(Dumps, ThoseOfARunningJobShowNoHang) {
  const auto at = [](std::int64_t ms) { return 1'700'000'000'000'000'000 + ms * 1'000'000; };
  // Rank 2 has not made the call of millisecond 10. The end of the one before is noticed at `noticed_ms`.
  const auto found_if = [&](int noticed_ms, bool by_watchdog, bool timed_out) {
    const json noticed{{"time_discovered_completed_ns", at(noticed_ms)}, {"retired", by_watchdog}};
    const DumpedOp done{"0", 8, "all_reduce", "completed", 8, noticed};
    dump_all({done,
              {"0", 9, "all_reduce", "scheduled", 8, {{"time_created_ns", at(10)}, {"retired", timed_out}}}});
    dump(2, {done});
    return found();
  };
  EXPECT_THAT(found_if(5, true, false), IsEmpty());
  EXPECT_EQ(why("job")["verdict"], "undecided");
  EXPECT_THAT(found_if(80, false, false), IsEmpty());
  EXPECT_THAT(found_if(80, true, false), ElementsAre("hang 2"));
  EXPECT_THAT(found_if(5, true, true), ElementsAre("hang 2"));
  EXPECT_THAT(found_if(60'000, false, false), ElementsAre("hang 2"));
}

TEST_F(Dumps, ARankIsNotBlamedForCallsThatRanAfterItsDump) {
  const auto found_if_it_took = [&](std::int64_t ms) {
    const json noticed{{"time_discovered_completed_ns", 1'700'000'000'000'000'000 + ms * 1'000'000}};
    dump_all({{"0", 40, "all_reduce", "completed", 8, noticed}, {"0", 41}});
    dump(2, {{"0", 9}});
    return found();
  };
  EXPECT_THAT(found_if_it_took(90), IsEmpty());
  EXPECT_EQ(why("job")["verdict"], "undecided");
  EXPECT_THAT(found_if_it_took(600'000), ElementsAre("hang 2"));
}

TEST_F(Dumps, APickleIsNeverRun) {
  using namespace std::string_literals;
  scratch.write("trace_0", "\x80\x02}X\x09\0\0\0pg_configcos\nmkdir\n(X\x03\0\0\0rantRs."s);
  EXPECT_THAT(refusal("why trace_0"), HasSubstr("is not plain data"));
  EXPECT_FALSE(exists(scratch / "ran"));
}

}  // namespace
}  // namespace collsight::test
