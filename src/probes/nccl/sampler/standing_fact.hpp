// A fact that stands until it changes.
#pragma once

#include <utility>

#include "probes/writer/writer.hpp"

namespace collsight::sampler {

/// It does not retract itself, because it may outlive its recording.
class StandingFact {
 public:
  /// Writes nothing if `fields` already stand.
  void state(format::Fields fields) {
    if (fields == fields_) return;
    fields_ = std::move(fields);
    const std::uint32_t before =
        std::exchange(id_, record::state_fact(fields_, record::Holds::until_retracted));
    if (before != 0) record::retract_fact(before);
  }

  void retract() {
    if (id_ != 0) record::retract_fact(std::exchange(id_, 0));
    fields_.clear();
  }

 private:
  format::Fields fields_;
  std::uint32_t id_ = 0;
};

}  // namespace collsight::sampler
