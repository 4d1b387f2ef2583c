// What only `check` itself knew of its run, stored so that any later command can reach the same verdict.
#pragma once

#include <map>

#include "model/finding.hpp"
#include "model/run_folder.hpp"

namespace collsight {

struct Thresholds {
  std::map<Collective, double> least_bus_gbps;  ///< For each collective's peak.
  std::optional<Measurements> baseline;
  double tolerance = 0.1;  ///< The share by which a size may be slower than the baseline's.

  [[nodiscard]] bool any() const { return !least_bus_gbps.empty() || baseline; }
};

struct CheckFacts {
  Supervision supervision;
  std::size_t planned_series = 0;
  Thresholds thresholds;
};

/// Whether a check ended there, even if some of its files are gone.
bool is_check_folder(const RunFolder& folder);

void write_check_facts(const RunFolder& folder, const CheckFacts& facts);
CheckFacts read_check_facts(const RunFolder& folder);

/// A verdict.json. It stands in where the facts or the recording that it was drawn from are not there.
struct StoredVerdict {
  Verdict verdict = Verdict::undecided;
  int ranks = 0;
  bool interrupted = false;
  Assessment assessment;
};

StoredVerdict read_stored_verdict(const RunFolder& folder);

}  // namespace collsight
