// The curves of a table, and the time that they give for a collective at any size and number of ranks.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/predict/curve.hpp"
#include "model/measurements.hpp"

namespace collsight::predict {

/// What is left out must follow from the table.
struct Query {
  Collective collective{};
  Bytes size = 0;  ///< nccl-tests' size.
  std::optional<int> ranks;
  std::optional<DataType> type;
  std::optional<int> tier;
  bool in_place = false;  ///< A preference: a table with only the other kind answers too.
};

struct Prediction {
  Query query;  ///< With all that the table settled.
  Estimate estimate;
  bool beyond_ranks = false;    ///< The table lacks this number of ranks.
  std::vector<int> from_ranks;  ///< The one or two numbers of ranks whose curves were used; none if unknown.

  [[nodiscard]] bool extrapolated() const { return estimate.beyond_sizes || beyond_ranks; }
};

/// What tells a table's curves apart.
struct PriceKey {
  Collective collective{};
  DataType type{};
  std::optional<int> tier;
  bool in_place = false;
  int ranks = 0;

  auto operator<=>(const PriceKey&) const = default;
};

class PriceList {
 public:
  /// Repeats of a size are pooled. Series with wrong data are left out, and so are those under a forced
  /// algorithm where the curve has NCCL's own choice; of several algorithms at a size, the fastest counts.
  explicit PriceList(const Measurements& table);

  /// Throws, and lists the choices, if the table has no answer or several.
  [[nodiscard]] Prediction predict(Query query) const;

  /// Throws if the table has several.
  [[nodiscard]] Collective only_collective() const;

  [[nodiscard]] const std::map<PriceKey, Curve>& curves() const { return curves_; }

 private:
  std::map<PriceKey, Curve> curves_;
};

}  // namespace collsight::predict
