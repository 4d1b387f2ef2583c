// Whose network card a send left through. Under PXN, NCCL hands a rank's data to the proxy thread of the
// neighbour whose card is on the receiver's rail.
#pragma once

#include <map>
#include <set>
#include <string_view>

#include "trace/trace.hpp"

namespace collsight {

class Carriers {
 public:
  explicit Carriers(const Trace& trace);

  /// The sender, unless the thread that made the transfer is known to be one other rank's.
  [[nodiscard]] int of(const Rank& sender, const Transfer& send) const;

 private:
  std::map<std::pair<std::string_view, std::uint32_t>, std::set<const Rank*>>
      owners_;  ///< By host and thread.
};

}  // namespace collsight
