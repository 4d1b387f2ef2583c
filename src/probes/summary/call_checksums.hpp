// Checksums of a rank's collectives, by which a summary shows a mismatch after the calls themselves are gone.
#pragma once

#include <map>
#include <vector>

#include "probes/format/records.hpp"

namespace collsight::summary {

/// Every rank cuts a communicator's collectives into the same series, by their order. A series with a
/// collective missing gives no checksum.
class CallChecksums {
 public:
  void add(const format::OpRecord& op, std::int64_t ns);
  /// The last series may then be shorter.
  void end(std::uint32_t comm);
  void end_all();
  void take(std::vector<format::CallsChecksum>& into);

 private:
  struct OpenSeries {
    format::CallsChecksum record{};
    std::uint32_t length = 0;
    std::uint32_t highest = 0;
  };

  std::map<std::pair<std::uint32_t, std::uint32_t>, OpenSeries> open_;  ///< By communicator and first order.
  OpenSeries* recent_ = nullptr;
  std::vector<format::CallsChecksum> whole_;
};

}  // namespace collsight::summary
