// The metrics of many jobs, and the alerts and the dashboard in examples/, against the real Prometheus.
#include <numeric>

#include "workflows/jobs/jobs_rig.hpp"

namespace collsight::test {
namespace {

using nlohmann::json;

class JobsMonitoring : public JobsRig {
 protected:
  void SetUp() override {
    const Outcome found = scratch.run(
        "command -v prometheus promtool >&2 && command -v prometheus-node-exporter node_exporter | head -n "
        "1");
    if (found.out.empty() || std::ranges::count(found.err, '\n') < 2)
      GTEST_SKIP() << "It needs Debian's prometheus and prometheus-node-exporter.";
    exporter = found.out.substr(0, found.out.size() - 1);
  }

  std::string exporter;
};

TEST_F(JobsMonitoring, TheAlertsPassTheirOwnTests) {
  const Outcome outcome = scratch.run("promtool test rules $SOURCE/examples/prometheus/alerts_test.yml");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(JobsMonitoring, EveryQueryOfTheDashboardAndEveryAlertHasItsAnswer) {
  record("", {"a\"\\\n", 0, 3});
  record("", {"ended", 1, 3});
  record("", {"ended", 2, 3, 1});
  // A recording of long ago stands for a job that runs, and only a running one has its ranks' waits.
  const Outcome outcome =
      scratch.run(R"sh(set -e; mkdir metrics
    tar -C jobs -xf $SOURCE/tests/fixtures/launches-v1.tar.xz experts-late-32 experts-stuck-32 decode-late-32
    echo text >jobs/bad.0.node-0.5.nccl.ab.000000.collsight
    collsight jobs jobs --prometheus all.prom >&2 || true
    promtool check metrics <all.prom >&2
    collsight why jobs/experts-late-32 --prometheus one.prom >&2 || true
    grep ^collsight_kept_waiting one.prom | sed 's/job_id=""/job_id="experts-late-32"/' >waits
    sed -E -e 's/^(collsight_running.*experts.*) 0/\1 1/' -e '/TYPE collsight_kept_waiting/r waits' all.prom >metrics/m.prom
    python3 $SOURCE/tests/workflows/jobs/ask_prometheus.py )sh" +
                  exporter + " metrics $SOURCE/examples/{prometheus/alerts.yml,grafana/jobs.json}");
  ASSERT_EQ(outcome.status, 0) << outcome;
  const json seen = json::parse(outcome.out);
  EXPECT_EQ(seen.at("scrape_error"), json::parse("[0]"));
  EXPECT_EQ(seen.at("samples").at(0), std::stoi(scratch.run("grep -c ^collsight_ metrics/m.prom").out));
  EXPECT_EQ(seen.at("choices").size(), 6);

  const json& panels = seen.at("panels");
  for (const auto& [title, answers] : panels.items()) {
    for (const json& answer : answers) EXPECT_FALSE(answer.empty()) << title;
  }
  for (const auto& [title, count] :
       {std::pair("Running jobs", 2), {"Hanging now", 1}, {"Jobs with a finding", 5}, {"Cannot tell", 1}})
    EXPECT_EQ(panels.at(title).at(0), json({count})) << title;
  EXPECT_EQ(panels.at("Hosts that several jobs blame").at(0).size(), 2);
  EXPECT_EQ(panels.at("Iteration time").at(0).size(), 2);
  const std::vector<double> shares = panels.at("Where an iteration goes").at(0);
  EXPECT_NEAR(std::reduce(shares.begin(), shares.end()), 1, 1e-6);
  EXPECT_EQ(seen.at("alerts"), json({{"NcclJobHangs", "ok pending"},
                                     {"NcclJobLosesTime", "ok inactive"},
                                     {"CollsightStoppedFollowing", "ok firing"},
                                     {"CollsightStoppedLooking", "ok inactive"},
                                     {"HostBlamedBySeveralJobs", "ok firing"}}));
}

}  // namespace
}  // namespace collsight::test
