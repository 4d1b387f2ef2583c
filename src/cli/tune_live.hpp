// The options of `tune --live` and `tune --verify`, and their run with its progress on stderr.
#pragma once

#include "cli/command.hpp"
#include "workflows/search/live.hpp"

namespace collsight::cli {

class LiveTuning {
 public:
  /// --live and --verify exclude each of `for_files`.
  void declare(Options& options, std::span<const Option> for_files);

  [[nodiscard]] bool wanted() const { return searches_ || !live_.rules.empty(); }
  /// Empty unless it is a verification.
  [[nodiscard]] const std::filesystem::path& rules_file() const { return live_.rules; }

  /// It is an error if one of the options was given though neither mode was.
  void require_unused() const;

  /// Empty on a launcher's processes other than the first.
  std::optional<search::LiveResult> run();

 private:
  /// `Options::parsed`, for an option that only these modes take.
  Option parsed(Options& options, const std::string& names, std::function<void(const std::string&)> parse,
                const std::string& help);
  void declare_sizes(Options& options);

  search::LiveOptions live_{.budget = std::chrono::minutes{10}, .timeout = std::chrono::seconds{30}};
  bool searches_ = false;
  bool usual_settings_ = false;
  std::filesystem::path workload_;
  std::string given_;  ///< The last of the options that was.
};

}  // namespace collsight::cli
