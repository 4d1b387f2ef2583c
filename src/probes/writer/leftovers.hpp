// Clears up after killed writers: cuts the reserve off their segments, and delivers what they had staged. A
// writer holds a lock on each file that it has mapped, and the kernel releases it however the writer ends.
#pragma once

#include <string>
#include <vector>

namespace collsight::record {

/// Trims the segments in a local folder. Others hold only copies, which have no reserve.
void trim_abandoned(const std::string& folder);

/// Delivers what was staged in `places`: for any folder, or for `only_for`.
void deliver_abandoned(const std::vector<std::string>& places, const std::string& only_for = "");

/// Both, for one folder.
void clear_leftovers(const std::string& folder) noexcept;

}  // namespace collsight::record
