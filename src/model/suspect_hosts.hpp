// The hosts that a rerun should avoid.
#pragma once

#include "base/plain_word.hpp"
#include "model/finding.hpp"

namespace collsight {

/// Each once, those of the worst finding first. They go into command lines, so a name that is no host name is
/// left out.
inline std::vector<std::string> suspect_hosts_of(std::span<const Finding> findings) {
  std::vector<std::string> hosts;
  for (const Finding& finding : findings) {
    for (const std::string& host : finding.suspect_hosts) {
      if (is_plain_word(host, "-._") && host.front() != '-' && std::ranges::count(hosts, host) == 0)
        hosts.push_back(host);
    }
  }
  return hosts;
}

}  // namespace collsight
