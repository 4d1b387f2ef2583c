// Tries the driver or a library on behalf of `launch::survey_machine`.
#pragma once

#include <span>
#include <string>

namespace collsight::bench {

/// `subject` is driver, nccl or cupti. The answer is lines of fields with tabs between: `path` and `version`
/// for the first candidate that loads, a `gpu` for each, or `problem`.
std::string survey(const std::string& subject, std::span<const std::string> candidates);

}  // namespace collsight::bench
