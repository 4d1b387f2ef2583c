// Acceptance checks: what must hold of a run for its figures to mean what the study says.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "workflows/lab/row.hpp"

namespace collsight::lab {

struct TomlNode;
struct StudyPart;
struct RunResult;
class KnownFields;

/// `FIELD >= 2 * ranks`, or `FIELD == 'text'`.
struct Condition {
  std::string text;  ///< As it was written.
  std::string field;
  std::string relation;
  std::vector<std::string> product;  ///< Numbers and fields; none if it is compared with `literal`.
  std::string literal;
};

/// All that it gives must hold.
struct Check {
  std::string name;
  std::string log;                    ///< Text that the run's output has.
  std::string thread;                 ///< The beginning of the name of a thread that was seen.
  std::vector<Condition> conditions;  ///< On each of the run's rows.
  std::set<std::string> cases;        ///< None means all.
};

Check parse_check(const TomlNode& entry, const StudyPart& part, const KnownFields& known);

/// "the log has "NET/Socket" and correct == 1".
std::string demand_of(const Check& check);

/// What does not hold of a run that ended well, or nothing. `folder` has its logs.
std::optional<std::string> breach_of(const Check& check, const RunResult& run,
                                     const std::filesystem::path& folder);

}  // namespace collsight::lab
