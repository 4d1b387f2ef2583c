// The rule file as a job sees it. It is read for each new communicator, and parsed when it has changed.
#pragma once

#include <memory>
#include <string>

#include "model/rules/index.hpp"
#include "probes/tuner/interface.hpp"

namespace collsight::tuner {

/// Communicators of one shape share the result. What is wrong with the file is reported once.
std::shared_ptr<const rules::Index> rules_for(int nodes, int ranks, Logger log);

std::string current_digest();

}  // namespace collsight::tuner
