// The raw contents of a recording, for tests of the code that writes one.
#pragma once

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <vector>

#include "probes/format/fields.hpp"
#include "probes/format/records.hpp"

namespace collsight::test {

struct RawRecord {
  std::uint8_t type = 0;
  std::uint32_t thread = 0;
  std::uint64_t ticks = 0;
  std::vector<format::Word> payload;
};

/// All that one writer left.
struct Written {
  format::Fields process;
  format::WriterStatus status{};
  std::vector<RawRecord> records;     ///< By time, without the facts.
  std::vector<format::Fields> facts;  ///< Each once, with its id as the field `fact`.
  std::size_t damaged_blocks = 0;

  template <class Record>
  [[nodiscard]] std::vector<Record> all() const {
    std::vector<Record> found;
    for (const RawRecord& raw : records) {
      if (raw.type != Record::kType) continue;
      std::memcpy(&found.emplace_back(), raw.payload.data(),
                  std::min(sizeof(Record), raw.payload.size() * sizeof(format::Word)));
    }
    return found;
  }

  [[nodiscard]] std::vector<format::Fields> facts_of(std::string_view kind) const;
};

/// The writers in a folder, oldest first.
std::vector<Written> read_written(const std::filesystem::path& folder);

}  // namespace collsight::test
