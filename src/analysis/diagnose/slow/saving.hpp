// What a job would save by a change, whether or not that is enough for a finding.
#pragma once

#include "base/units.hpp"

namespace collsight {

struct Saving {
  enum class Change : std::uint8_t { even_work, even_stages, table_speed };
  Change change{};
  Nanos time{};  ///< In the whole run.
};

}  // namespace collsight
