#include "workflows/check/rig.hpp"

namespace collsight::test {
namespace {

class Doctor : public Rig {
 protected:
  [[nodiscard]] nlohmann::json part(const std::string& script, const std::string& name) const {
    const nlohmann::json inventory = nlohmann::json::parse(run(script + " collsight doctor --json").out);
    for (const nlohmann::json& each : inventory.at("parts")) {
      if (each["name"] == name) return each;
    }
    return {};
  }
};

TEST_F(Doctor, ListsGpusAndWhatCheckWouldRun) {
  const Outcome outcome = run("STAND_IN_GPUS=2 collsight doctor");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("would run 2 NCCL 2.27.3 ranks"));
  EXPECT_THAT(outcome.out,
              HasSubstr("Stand-in GPU, 1 GiB, 0000:0b:00.0, GPU-ab010000-0000-0000-0000-000000000000"));
}

TEST_F(Doctor, ListsTheTunerPlugin) {
  const nlohmann::json plugin = part("", "tuner plugin");
  EXPECT_THAT(plugin.at("path").dump(), HasSubstr("lib/libnccl-tuner-collsight.so"));
  EXPECT_EQ(plugin.at("found"), std::filesystem::exists(built("lib/libnccl-tuner-collsight.so")));
}

TEST_F(Doctor, SaysWhatAMissingLauncherDisables) {
  const Outcome outcome = run("PATH=$BUILD/bin collsight doctor");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("cannot run: there is no GPU, and mpirun is not on PATH"));
  EXPECT_THAT(outcome.out, HasSubstr("disables check under Slurm"));
}

TEST_F(Doctor, OnlyNvidiasDisplayControllersAreGpus) {
  add_pci_device("0000:01:00.0", "0x1a03", "0x030000");
  add_pci_device("0000:02:00.0", "0x10de", "0x068000");
  EXPECT_EQ(run("collsight doctor").status, 0);
  add_pci_device("0000:03:00.0", "0x10de", "0x030200");
  const Outcome outcome = run("collsight doctor --json");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(nlohmann::json::parse(outcome.out)["hardware"], nlohmann::json::array({"0000:03:00.0"}));
  EXPECT_TRUE(nlohmann::json::parse(outcome.out)["backend"].is_null());
}

TEST_F(Doctor, FindsNcclInNcclHomeThenPipThenCondaAndSkipsABrokenOne) {
  scratch.write("bin/python3", "#!/bin/sh\necho \"$PWD/site\"\n");
  const std::string setting = R"sh(
    chmod +x bin/python3; unset LD_LIBRARY_PATH; export PATH=$PWD/bin:$PATH NCCL_HOME=$PWD/home CONDA_PREFIX=$PWD/conda;)sh";
  const std::vector<std::string> places{"home/lib", "site/nvidia/nccl/lib", "conda/lib"};
  for (const std::string& place : places) {
    std::filesystem::create_directories(scratch / place);
    std::filesystem::copy(built("tests/stand-ins/libnccl.so.2"), scratch / place);
  }
  for (const std::string& place : places) {
    EXPECT_THAT(part(setting, "NCCL")["path"].dump(), HasSubstr(place));
    scratch.write(place + "/libnccl.so.2", "not a library");
  }
}

TEST_F(Doctor, FindsPipsNcclInItsOwnEnvironmentUnlessAnotherIsActive) {
  for (const std::string place : {"own", "other"}) {
    scratch.write(place + "/bin/python3", "#!/bin/sh\necho \"$PWD/" + place + "/site\"\n");
    std::filesystem::create_directories(scratch / (place + "/site/nvidia/nccl/lib"));
    std::filesystem::copy(built("tests/stand-ins/libnccl.so.2"), scratch / (place + "/site/nvidia/nccl/lib"));
  }
  scratch.write("own/pyvenv.cfg", "");
  ASSERT_EQ(run("chmod +x */bin/python3; cp $BUILD/bin/collsight own/bin; ln -s $BUILD/libexec own").status,
            0);
  const std::string setting = R"sh(
    unset LD_LIBRARY_PATH VIRTUAL_ENV; PATH=$PWD/other/bin:$PATH; collsight() { own/bin/collsight "$@"; };)sh";
  const std::string active = setting + "export VIRTUAL_ENV=$PWD/other;";
  EXPECT_THAT(part(setting, "NCCL")["path"].dump(), HasSubstr("own/site"));
  EXPECT_THAT(part(active, "NCCL")["path"].dump(), HasSubstr("other/site"));
  EXPECT_THAT(part(active + "rm -r other/site;", "NCCL")["path"].dump(), HasSubstr("own/site"));
}

}  // namespace
}  // namespace collsight::test
