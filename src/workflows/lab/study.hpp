// An experiment as its file describes it. docs/lab-files.md gives the keys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launch/placement.hpp"
#include "workflows/lab/checks.hpp"
#include "workflows/lab/setup.hpp"
#include "workflows/lab/tables.hpp"

namespace collsight::lab {

constexpr int kMostSamples = 10000;

struct StudyCase {
  std::string name;
  Row factors;  ///< Each factor's level.
  Setup setup;
};

enum class Order : std::uint8_t {
  alternating,  ///< Every second replicate takes the cases backwards, so that a drift favours none.
  forward,
  grouped,  ///< All of a case's replicates before the next case.
  random,
};

/// Cases that are compared with each other. The first is the baseline.
struct StudyPart {
  std::string name;
  std::string title;
  std::string about;
  std::vector<StudyCase> cases;
  int replicates = 0;
  Order order = Order::alternating;
  std::string response;    ///< The field whose effects are reported.
  std::string counted_as;  ///< The manifest's key for the rows of its first table.
  std::vector<Check> checks;
  std::vector<TableShape> tables;
};

struct Study {
  std::string text;  ///< The whole file.
  std::string name;
  std::string title;
  std::string about;
  std::optional<launch::BackendKind> backend;
  std::vector<std::string> kept;  ///< Variables that the clean environment keeps.
  int samples = 5;
  int seed = 1;
  std::vector<StudyPart> parts;
};

/// What the command line sets in place of the file's.
struct Overrides {
  std::optional<int> samples;
  std::optional<int> cycles;
  std::optional<int> ranks;
  std::optional<bool> fresh_process;
};

/// Throws, with the line, at anything that is wrong or unknown.
Study parse_study(std::string text, const std::string& file_name, const Overrides& overrides = {});

/// A shipped study by its name, or else a file.
Study load_study(const std::string& name_or_file, const Overrides& overrides = {});

struct ShippedStudy {
  std::string_view name;
  std::string_view text;
};
std::span<const ShippedStudy> shipped_studies();

/// Whether `text` is safe as the name of a file or folder.
bool is_plain_name(std::string_view text);

}  // namespace collsight::lab
