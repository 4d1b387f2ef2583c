// The words of findings. Each kind of detail has a `describe`, in the file of its family.
#pragma once

#include <fmt/core.h>

#include "model/finding.hpp"

namespace collsight {

struct FindingText {
  std::string summary;  ///< One sentence that leads with the answer.
  std::vector<std::string> evidence;
  std::string advice;

  template <class... Values>
  void add(fmt::format_string<const Values&...> line, const Values&... values) {
    evidence.push_back(fmt::format(line, values...));
  }
};

FindingText describe(const Finding& finding);

/// For a command other than `check`: names the rank that died or hung, with what to do next.
std::string failure_text(const Supervision& seen);

// slow_findings.cpp
FindingText describe(const Finding& finding, const LateRank& late);
FindingText describe(const Finding& finding, const SlowLink& link);
FindingText describe(const Finding& finding, const SlowPorts& slow);
FindingText describe(const Finding& finding, const StarvedProxy& proxy);
FindingText describe(const Finding& finding, const PoorAlgorithm& poor);

// uneven_findings.cpp
FindingText describe(const Finding& finding, const UnevenStages& uneven);
FindingText describe(const Finding& finding, const UnevenWork& uneven);
FindingText describe(const Finding& finding, const SlowerIterations& slower);

// history.cpp
FindingText describe(const Finding& finding, const SlowerPace& pace);
FindingText describe(const Finding& finding, const DifferingCalls& calls);
std::string show_spell(const SlowerPace& pace);
void add_sighting(const Sighting& sighting, FindingText& text);

// stopped_findings.cpp
FindingText describe(const Finding& finding, const Standstill& still);
FindingText describe(const Finding& finding, const Hang& hang);
FindingText describe(const Finding& finding, const CallMismatch& mismatch);
FindingText describe(const Finding& finding, const MessageMismatch& mismatch);
FindingText describe(const Finding& finding, const RankFailure& failure);
FindingText describe(const Finding& finding, const BenchmarkFailure& failure);

// log_findings.cpp
FindingText describe(const Finding& finding, const LoggedFailure& failure);
FindingText describe(const Finding& finding, const RasSuspect& suspect);
FindingText describe(const Finding& finding, const SilentBenchmark& silent);
/// For a hang that a log shows: where it stands there, and what it leaves open.
void add_logged_wait(const Finding& finding, const Hang& hang, FindingText& text);

// stack_findings.cpp
void add_stack(const Finding& finding, const StackEvidence& stack, FindingText& text);

// setup_findings.cpp
FindingText describe(const Finding& finding, const SocketFallback& fallback);
FindingText describe(const Finding& finding, const NoGpuDirect& missing);
FindingText describe(const Finding& finding, const DifferingSettings& differing);

// host_findings.cpp
FindingText describe(const Finding& finding, const BadHost& bad);
FindingText describe(const Finding& finding, const OddRuns& odd);
FindingText describe(const Finding& finding, const ClusterSlowdown& slower);

// expected.cpp
FindingText describe(const Finding& finding, const ExpectedSpeed& speed);

// speed_findings.cpp
FindingText describe(const Finding& finding, const BuiltWithoutMpi& alone);
FindingText describe(const Finding& finding, const WrongResults& wrong);
FindingText describe(const Finding& finding, const WrongTotals& wrong);
FindingText describe(const Finding& finding, const OddSizes& odd);

// pair_findings.cpp
FindingText describe(const Finding& finding, const SlowPairs& slow);

// gate_findings.cpp
FindingText describe(const Finding& finding, const LowBandwidth& low);
FindingText describe(const Finding& finding, const BelowBaseline& below);

}  // namespace collsight
