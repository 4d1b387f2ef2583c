// The part of `collsight bench` that fills cost tables, by itself or as a campaign over nodes.
#pragma once

#include "cli/command.hpp"
#include "workflows/bench/flags.hpp"
#include "workflows/campaign/campaign.hpp"
#include "workflows/campaign/table_run.hpp"

namespace collsight::cli {

/// To stdout, at once.
void print_now(const std::string& text);
/// To stderr.
void print_notes(const std::vector<measure::BenchNote>& notes);

class BenchTables {
 public:
  /// After all of bench's other options.
  void declare(Options& options);

  /// Whether any of these options was given.
  [[nodiscard]] bool wanted() const;

  /// `samples` is the file for the measurements, if any. Gives the exit status.
  int run(const measure::Flags& flags, bool json, const std::filesystem::path& samples);

 private:
  void declare_sweep(Options& options);
  void declare_campaign(Options& options);
  [[nodiscard]] bool was_given(std::string_view name) const;
  void settle(const measure::Flags& flags);
  [[nodiscard]] int run_sweep(measure::Flags flags) const;
  int run_campaign(const measure::Flags& flags);
  [[nodiscard]] int publish(const campaign::Filled& filled, const campaign::TablePlan* plan) const;

  std::optional<Options> options_;
  std::size_t first_own_ = 0;  ///< Among the command's options.
  campaign::TableJob job_;
  campaign::CampaignWishes campaign_;
  std::string mode_;
  std::string overhead_;
  std::filesystem::path profiles_;
  std::optional<int> samples_each_;
  bool is_campaign_ = false;
  bool dry_run_ = false;
  bool do_run_ = false;
  bool json_ = false;
};

}  // namespace collsight::cli
