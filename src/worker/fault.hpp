// A fault to put into a run on purpose, and how it is written: "late-rank=2:20".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.hpp"

namespace collsight::bench {

enum class FaultKind : std::uint8_t { late_rank, slow_link, starved_proxy, dead_rank, hang, wrong_data };

struct Fault {
  FaultKind kind{};
  int rank = 0;
  std::optional<int> peer;  ///< Of a slow link; without one, all the rank's links are slow.
  Nanos delay{};            ///< Before each collective, or each send.

  /// Whether a run ends on meeting it.
  [[nodiscard]] bool fatal() const { return kind >= FaultKind::dead_rank; }
};

/// Whether it lies in the proxy threads or the sockets that carry the kernels' data.
inline bool is_below_kernels(const Fault& fault) {
  return fault.kind == FaultKind::slow_link || fault.kind == FaultKind::starved_proxy;
}

constexpr std::string_view kFaultForms =
    "late-rank=R:MS, slow-link=R[-PEER]:US, starved-proxy=R, dead-rank=R, hang=R or wrong-data=R";

Fault parse_fault(std::string_view text);
std::string show_fault(const Fault& fault);

}  // namespace collsight::bench
