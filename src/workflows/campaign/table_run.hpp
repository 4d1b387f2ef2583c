// Fills cost tables: by measuring a plan's rows, or from Ascend's profiles.
#pragma once

#include <functional>

#include "workflows/bench/flags.hpp"
#include "workflows/campaign/overhead.hpp"
#include "workflows/campaign/table_plan.hpp"

namespace collsight::campaign {

struct TableJob {
  TableWishes wishes;
  Overheads overheads;
  bool measures_overhead = false;
  bool resumes = false;           ///< Whether to leave out the rows that the tables have.
  std::filesystem::path samples;  ///< Where to keep them, if anywhere.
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
  std::vector<measure::BenchNote> notes;
  std::vector<measure::BenchNote> failures;
};

struct PlannedSweep {
  TablePlan plan;
  measure::Request request;  ///< It gives the ranks, and its first stage the method.
};

/// Looks at the machine and the launcher. Of `flags`, only those for placing and sampling count.
PlannedSweep plan_sweep(TableWishes wishes, measure::Flags flags);

/// Refuses what does not fit before any rank starts. Each row is in its table as soon as it is measured, and
/// then goes to `listener`. Only the process that leads has a result.
std::optional<Filled> measure_tables(const TableJob& job, const PlannedSweep& sweep,
                                     const std::function<void(const FilledRow&)>& listener);

/// The job names one group and one type, and its sizes in the order in which they ran.
Filled import_profiles(const TableJob& job, const std::filesystem::path& profiles,
                       std::optional<int> samples_each);

}  // namespace collsight::campaign
