// Writes facts, and remembers the standing ones so that each new segment can repeat them.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "probes/format/fields.hpp"

namespace collsight::record {

class Facts {
 public:
  void state(std::uint32_t id, const format::Fields& fields, bool standing);
  void retract(std::uint32_t id);
  void repeat_standing();

 private:
  struct Fact {
    std::uint64_t ticks;
    std::string bytes;
  };
  static void write(std::uint32_t id, const Fact& fact);

  std::mutex mutex_;
  std::map<std::uint32_t, Fact> standing_;
};

}  // namespace collsight::record
