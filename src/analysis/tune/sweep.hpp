// Samples of candidates at sizes: what rules are chosen from, whether a file or a live search gave them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/tune/note.hpp"
#include "model/measurements.hpp"

namespace collsight::tune {

using rules::Choice;
using rules::Range;
using rules::Rule;
using rules::Scope;

enum class Metric : std::uint8_t { latency_us, bandwidth_gbps };
std::string_view name(Metric metric);

struct Sample {
  Choice choice;
  std::uint32_t order = 0;  ///< Among all of the sweep's.
  double value = 0;         ///< Positive and finite.
};

using BySize = std::map<Bytes, std::vector<Sample>>;

/// Whether some sample is of the default, or else of a candidate.
bool any_sample(const BySize& by_size, bool of_default);

struct Sweep {
  Metric metric = Metric::latency_us;
  std::map<Scope, BySize> scopes;
  std::uint32_t samples = 0;
  std::size_t skipped = 0;
  std::vector<TuningNote> notes;

  void add(std::vector<Sample>& point, Choice choice, double value) {
    point.push_back({choice, samples++, value});
  }
  [[nodiscard]] bool has_candidate() const;
};

/// Each reader refuses more: they would take a gigabyte.
constexpr std::uint32_t kMostSamples = 50'000'000;

/// Adds the rows of a table in the format of NVIDIA's optimize_config.py, from a file or "-" for standard
/// input. False for a folder or a file of measurements.
bool add_table_file(Sweep& sweep, const std::string& path);

/// Adds the series that NCCL would have asked a tuner about. `name` is for messages, and `notes` are
/// those of importing them.
void add_measurements(Sweep& sweep, const Measurements& measurements, const std::string& name,
                      std::span<const ImportNote> notes = {});

}  // namespace collsight::tune
