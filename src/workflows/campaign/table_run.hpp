// Fills cost tables: by measuring a plan's rows, or from Ascend's profiles.
#pragma once

#include <functional>

#include "workflows/bench/measure.hpp"
#include "workflows/campaign/overhead.hpp"
#include "workflows/campaign/table_plan.hpp"

namespace collsight::campaign {

struct TableJob {
  TableWishes wishes;
  Overheads overheads;
  bool measures_overhead = false;
  bool resumes = false;  ///< Whether to leave out the rows that the tables have.
};

struct FilledRow {
  Collective collective{};
  CostRow row;  ///< Its time includes the overhead.
  double overhead_us = 0;
  std::size_t samples = 0;
  std::optional<double> error;  ///< Half the median's 95% interval, as a share of the time.
};

struct Filled {
  std::vector<FilledRow> rows;
  std::size_t known_rows = 0;  ///< That were left out, for a job that resumes.
  std::vector<std::string> notes;
  std::vector<std::string> failures;
  Measurements measurements;
};

using RowListener = std::function<void(const FilledRow&)>;

/// `base` gives the ranks, and its first stage the method. Refuses what does not fit before any rank starts.
/// Each row is in its table as soon as it is measured. Only the process that leads has a result.
std::optional<Filled> measure_tables(const TableJob& job, const TablePlan& plan, measure::Request base,
                                     const RowListener& listener);

/// The job names one group and one type, and its sizes in the order in which they ran.
Filled import_profiles(const TableJob& job, const std::filesystem::path& profiles,
                       std::optional<int> samples_each);

}  // namespace collsight::campaign
