// How the kernel probe says that it cannot do its work, and lets the job go on.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "probes/writer/warning.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::cupti {

/// Warns once, and notes the warning in the recording.
inline void complain(std::string_view what, std::string_view why) noexcept try {
  const std::string message = std::string(what).append(": ").append(why);
  record::warn_once(message, message);
  record::state_fact({{"kind", "warning"}, {"text", message}}, record::Holds::now);
} catch (const std::exception&) {
  record::count_dropped(1);
}

/// Turns whatever `work` throws into a complaint.
template <class Work>
bool succeeds(Work work) noexcept try {
  work();
  return true;
} catch (const std::exception& error) {
  complain("no kernel trace", error.what());
  return false;
}

}  // namespace collsight::cupti
