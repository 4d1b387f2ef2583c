// All that decides one run. A study, a part and a case may each give any of it, and the innermost wins.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/child.hpp"
#include "model/collective.hpp"
#include "worker/fault.hpp"

namespace collsight::lab {

struct TomlNode;

constexpr int kMostRanks = 4096;
constexpr int kMostCycles = 1000;

enum class LabWorkload : std::uint8_t {
  loop,     ///< One collective a few times, timed as a whole.
  sweep,    ///< The benchmark, over sizes and cycles.
  command,  ///< The user's own.
};

struct Setup {
  LabWorkload workload = LabWorkload::loop;
  std::optional<int> ranks;
  Collective collective = Collective::all_reduce;
  std::vector<Bytes> sizes{Bytes{1} << 20U};
  int iterations = 5;
  int warmups = 1;
  int cycles = 5;
  std::vector<std::string> command;
  std::map<std::string, std::string> metrics;  ///< A field's name, and the pattern that finds it in the log.

  launch::Variables environment;
  bool fresh_process = true;  ///< Else runs that differ in nothing that a process fixes may share one.
  Nanos timeout = std::chrono::minutes{2};

  std::optional<int> delay_us;
  Bytes delay_min_bytes = 1;
  std::string delay_calls = "both";
  std::optional<int> delay_rank;
  std::vector<bench::Fault> faults;

  std::vector<std::string> pin_threads;  ///< The beginnings of their names.
  int pin_cpus = 0;                      ///< With none they are only counted.
  int busy = 0;                          ///< Spinning threads on each of those CPUs.
  std::optional<int> pin_rank;

  int looks = 0;  ///< At all threads.
  Nanos look_after{};
  Nanos look_every = std::chrono::milliseconds{100};

  bool record = false;
  std::string range;  ///< The NVTX range whose timeline is wanted.

  /// Where each key was given, for an error that shows only once the machine is known.
  std::map<std::string, std::string> places;

  [[nodiscard]] bool records() const { return record || !range.empty(); }
  /// "study.toml:14: pin_cpus".
  [[nodiscard]] std::string place_of(const std::string& key) const;
  /// As the socket probe reads it; empty for no delay.
  [[nodiscard]] std::string delay_spec() const;
};

std::vector<std::string> setup_keys();

/// False if the entry's key is not one of a setup's.
bool apply_key(Setup& setup, const TomlNode& entry);

/// Sets the environment variable that the entry's key names. `false` removes it.
void apply_variable(Setup& setup, const TomlNode& entry);

/// Throws if its keys contradict each other.
void validate(const Setup& setup);

}  // namespace collsight::lab
