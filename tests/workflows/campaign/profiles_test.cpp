// Cost tables from the kernel_details.csv of Ascend's profiler.
#include "workflows/check/rig.hpp"

namespace collsight::test {
namespace {

class Profiles : public Rig {
 protected:
  /// Each all-reduce comes with the rows that must not count.
  void write(const std::string& folder, const std::vector<int>& times_us) const {
    std::string text =
        "Step Id,Name,Type,Input Shapes,Duration(us)\n1,hcom_allReduce__0,hcom_allReduce_,N/A,0\n";
    for (const int time : times_us) {
      text += "1,hcom_allReduce__1,hcom_allReduce_,N/A," + std::to_string(time) + "\n";
      text += "1,AivKernel,hcom_allReduce_,N/A,999\n1,mm,MatMulV2,\"\"\"8,8;8,8\"\"\",999\n";
    }
    scratch.write("prof/" + folder + "/ASCEND_PROFILER_OUTPUT/kernel_details.csv", text);
  }
  [[nodiscard]] Outcome import(const std::string& options) const {
    return run("collsight bench --kernel-details prof --grid-shape 48 8 2 --num-devices 16 --output-dir t " +
               options);
  }
  [[nodiscard]] std::string table() const { return scratch.read("t/hcom_allReduce_.csv"); }
};

TEST_F(Profiles, TakesTenRowsOfASmallSizeAndOneOfALargeAsTheCollectorDoes) {
  write("a", {9, 9, 9, 9, 10, 10, 11, 11, 11, 500, 100});
  const Outcome outcome = import("--bytes-grid 1024 1048576");
  EXPECT_EQ(table(),
            "message_bytes,num_devices,dtype,topology_tier,Duration(us),bandwidth_gbps\n"
            "1024,16,DT_BF16,1,10.00,0.10\n1048576,16,DT_BF16,1,100.00,10.49\n")
      << outcome;
}

TEST_F(Profiles, PoolsPassesInTheOrderOfTheSizesAndAddsTheOverhead) {
  write("a", {300, 100});
  write("b/deeper", {310, 104});
  scratch.write("overhead.csv", "op,num_devices,overhead_us\nall_reduce,16,7.7\n");
  const Outcome outcome = import("--bytes-grid 4M 1M --dispatch-overhead overhead.csv");
  EXPECT_THAT(table(),
              testing::EndsWith("\n1048576,16,DT_BF16,1,109.70,9.56\n4194304,16,DT_BF16,1,312.70,13.41\n"))
      << outcome;
}

TEST_F(Profiles, RowsThatDoNotDivideAreNotGuessedAt) {
  write("a", {1, 2, 3, 4, 5});
  EXPECT_THAT(import("--bytes-grid 1K 2K 4K").err, HasSubstr("give --samples-per-size"));
  EXPECT_THAT(import("--bytes-grid 1K 2K 4K --samples-per-size 3").err, HasSubstr("4 KiB has no sample"));
  EXPECT_THAT(table(), testing::EndsWith("\n2048,16,DT_BF16,1,4.50,0.46\n"));
}

TEST_F(Profiles, FolderWithNoneGivesAWarningAndNoTable) {
  scratch.write("prof/other.txt", "");
  EXPECT_THAT(import("--ops all_reduce --bytes-grid 1K").err, HasSubstr("holds no kernel_details.csv"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "t"));
}

}  // namespace
}  // namespace collsight::test
