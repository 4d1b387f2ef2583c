// What `tune` found, for the terminal, as JSON and as a page.
#pragma once

#include <filesystem>
#include <string>

#include "analysis/tune/tuning.hpp"

namespace collsight {

struct TuningView {
  const tune::Tuning& tuning;
  std::string subject;        ///< "4 NCCL ranks, in 41 s" or "1200 samples".
  bool measured = false;      ///< Whether the rules were put to the proof.
  bool verification = false;  ///< Whether they came from the user's file.
  std::size_t skipped_rows = 0;
  std::filesystem::path rules_file;  ///< The one for a job to use, if there is any.
  std::filesystem::path plugin;
  std::filesystem::path report;
};

/// The answer, in one sentence.
std::string tuning_headline(const TuningView& view);

/// What goes into a job script.
std::vector<std::string> tuning_exports(const TuningView& view);

/// "1.31 × (1.27 to 1.36)".
std::string show_tuning_gain(const std::optional<Ratio>& gain);

/// "all_reduce, 2 nodes, 16 ranks".
std::string show_tuning_scope(const rules::Scope& scope);

/// Sentences on the settings and the saving, where there are any.
std::vector<std::string> tuning_remarks(const tune::Tuning& tuning);

/// The headings, and then a row for each of the first `most` rules.
std::vector<std::vector<std::string>> tuning_rows(const TuningView& view, std::size_t most);

std::string tuning_text(const TuningView& view);
std::string tuning_json(const TuningView& view);

/// `measurements` gives the settings that the page lists, and may be null.
std::string tuning_page(const TuningView& view, const tune::Sweep& sweep, const Measurements* measurements);

}  // namespace collsight
