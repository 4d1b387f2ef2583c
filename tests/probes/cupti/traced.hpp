// Runs a job under the kernel probe, and reads what it left.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <string>

#include "probes/writer/clock.hpp"
#include "support/records.hpp"
#include "support/shell.hpp"

namespace collsight::test {

using format::Activity;

struct Named : format::GpuActivityRecord {
  std::string text;
};

class Traced : public ::testing::Test {
 protected:
  static constexpr const char* kLog = "log/cupti/node/rank_1.log";
  static constexpr const char* kLogVariables = "VTIMELINE_LOGGER_DIR=log HOSTNAME=node LOCAL_RANK=1 RANK=9 ";

  /// Takes the steps of job.cpp. The probe's state is never freed, which a forked child reports as a leak.
  void job(const std::string& steps, const std::string& variables = "COLLSIGHT_DIR=out", int status = 0) {
    run("ASAN_OPTIONS=detect_leaks=0 "
        "TSAN_OPTIONS=die_after_fork=0:suppressions=$SOURCE/tests/probes/cupti/tsan.supp " +
            variables + " $BUILD/tests/cupti_job " + steps,
        status);
  }

  void run(const std::string& command, int status = 0) {
    outcome = scratch.run("timeout 100 env " + (kLogVariables + command));
    EXPECT_EQ(outcome.status, status) << outcome;
    std::vector<Written> writers;
    if (std::filesystem::is_directory(scratch / "out")) writers = read_written(scratch / "out");
    if (!writers.empty()) written = std::move(writers.back());
  }

  /// Those whose name holds `part`, by start.
  [[nodiscard]] std::vector<Named> activities(Activity kind, std::string_view part = {}) const {
    std::map<std::uint32_t, std::string> names;
    for (const format::Fields& fact : written.facts_of("name"))
      names[std::stoul(fact.at("fact"))] = fact.at("text");
    std::vector<Named> found;
    for (const format::GpuActivityRecord& activity : written.all<format::GpuActivityRecord>()) {
      const std::string& text = names[activity.name];
      if (static_cast<Activity>(activity.activity) == kind && text.find(part) != std::string::npos)
        found.push_back({activity, text});
    }
    std::stable_sort(found.begin(), found.end(),
                     [](const Named& a, const Named& b) { return a.start_ns < b.start_ns; });
    return found;
  }

  [[nodiscard]] std::vector<std::string> lines(const std::string& file = kLog) const {
    std::istringstream text(scratch.read(file));
    std::vector<std::string> all;
    for (std::string line; std::getline(text, line);) all.push_back(line);
    return all;
  }

  void expect_one_warning(const std::string& part) const {
    EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome;
    EXPECT_NE(outcome.err.find(part), std::string::npos) << outcome;
  }

  void expect_during_test(const Named& activity) const {
    EXPECT_GT(activity.start_ns, began.monotonic_ns);
    EXPECT_LT(activity.start_ns, record::monotonic_ns());
  }

  format::ClockPair began = record::read_clocks();
  Scratch scratch;
  Outcome outcome;
  Written written;
};

}  // namespace collsight::test
