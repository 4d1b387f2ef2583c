// A recorded job's collectives at a table's prices, beside the times that they really took.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/predict/price_list.hpp"
#include "model/topology.hpp"
#include "trace/trace.hpp"

namespace collsight::predict {

/// A communicator's collectives of one kind and type, and of about one size.
struct CostItem {
  std::uint64_t comm = 0;
  Collective collective{};
  DataType type{};
  int ranks = 0;
  Bytes smallest = 0;
  Bytes largest = 0;
  std::size_t calls = 0;
  double table_us = 0;  ///< With `low_us` and `high_us`, the sum over the calls.
  double low_us = 0;
  double high_us = 0;
  bool extrapolated = false;

  std::size_t timed = 0;  ///< The calls that have a time of their own, after the first of their kind.
  std::optional<double> measured_us;  ///< Their median.
  std::optional<double> ratio;        ///< The median of their times over the table's.
  double excess_us = 0;               ///< Over all calls, by that ratio; 0 if they were faster.
  bool judged = false;                ///< Enough calls were timed, and the table needed no extrapolation.
  bool slower = false;                ///< Beyond both the table's interval and their own.
};

struct CostNote {
  enum class Code : std::uint8_t {
    other_type,  ///< Calls in `type` are priced as `priced_as`.
    tier_guessed,
    not_in_table,  ///< `refusal` is the table's error.
    size_unknown,
    lone_message,
    untimed,
    ranks_missing,
  };
  std::optional<Collective> unpriced;  ///< What `calls` counts, if the note is of calls that were left out.
  Code code{};
  std::string_view type;
  std::string_view priced_as;
  std::string refusal;
  std::size_t calls = 0;

  auto operator<=>(const CostNote&) const = default;
};

struct WorkloadCost {
  std::vector<CostItem> items;  ///< The slower ones by excess, and then the others by cost.
  std::size_t priced = 0;
  std::size_t unpriced = 0;
  double table_us = 0;  ///< These four are for the rank that spends longest in collectives.
  double low_us = 0;
  double high_us = 0;
  std::optional<double> ratio;  ///< The items' ratios, each weighed by its cost.
  bool extrapolated = false;
  std::vector<CostNote> notes;
};

/// Where the table has several curves, these choose. A communicator's tier otherwise follows from the grid,
/// or else from whether it spans hosts; its type is the call's own, or else the nearest in width.
struct CurveChoice {
  std::optional<DataType> type;
  std::optional<int> tier;
  std::optional<Grid> grid;
  bool in_place = false;
};

/// It has no items if the table prices none of the job's collectives.
WorkloadCost price_workload(const Trace& trace, const PriceList& prices, const CurveChoice& choice);

}  // namespace collsight::predict
