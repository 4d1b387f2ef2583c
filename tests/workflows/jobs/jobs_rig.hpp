// A folder of made-up jobs, and `collsight jobs` on it.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/shell.hpp"
#include "support/synthetic.hpp"

namespace collsight::test {

struct MadeUpJob {
  std::string id;
  int minute = 0;      ///< At which it begins.
  int late_rank = -1;  ///< Ranks 0 and 1 are on node-0, and 2 and 3 on node-1.
  int restarts = 0;
  int ranks = 4;
};

class JobsRig : public testing::Test {
 protected:
  /// Into jobs/FOLDER.
  void record(const std::string& folder, const MadeUpJob& made) const {
    SyntheticJob job{.ranks = made.ranks,
                     .iterations = 60,
                     .began = std::chrono::minutes{made.minute},
                     .process = {{"job", made.id}, {"attempt", std::to_string(made.restarts)}}};
    if (made.late_rank >= 0) job.faults = {{.rank = made.late_rank, .delay = std::chrono::milliseconds{4}}};
    write_synthetic(scratch / "jobs" / folder, job);
  }

  [[nodiscard]] nlohmann::json json_of(const std::string& command) const {
    const Outcome outcome = scratch.run("collsight " + command + " --json");
    EXPECT_LT(outcome.status, 2) << outcome;
    return nlohmann::json::parse(outcome.out);
  }

  /// "7 healthy" for each, the newest first.
  [[nodiscard]] std::vector<std::string> verdicts() const {
    const nlohmann::json list = json_of("jobs jobs");
    std::vector<std::string> all;
    for (const nlohmann::json& job : list.at("jobs"))
      all.push_back(job.at("name").get<std::string>() + " " + job.at("verdict").get<std::string>());
    return all;
  }

  Scratch scratch;
};

/// For scripts: `await COMMAND...` runs it until it succeeds, and else ends the script. Its jobs end with it.
constexpr const char* kAwait = R"sh(
  trap 'kill -KILL $(jobs -p) 2>/dev/null' EXIT
  await() { for _ in {1..1200}; do "$@" && return; sleep 0.05; done; echo "never: $*" >&2; exit 9; }
)sh";

/// `start_job ID` starts a rank under the real plugin, in jobs/ID, as process $job. It runs until `end_job`.
constexpr const char* kLiveJob = R"sh(
  start_job() {
    rm -f end begun
    printf '1 init 1 1 1 1 0\n1 shell touch begun; while [ ! -e end ] && kill -0 $PPID; do sleep 0.05; done\n' >live.txt
    COLLSIGHT_JOB=$1 COLLSIGHT_DIR=jobs/$1 NCCL_PROFILER_PLUGIN=$BUILD/lib/libnccl-profiler-collsight.so \
      "$BUILD/tests/nccl-replay" 5 live.txt &
    job=$!
    await test -e begun
    await grep -qrs kind=comm "jobs/$1"
  }
  end_job() { touch end; wait $job; }
)sh";

}  // namespace collsight::test
