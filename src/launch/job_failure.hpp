// The error for a job whose ranks died or hung. It has the facts, and `main` has them put into words.
#pragma once

#include "base/error.hpp"
#include "model/supervision.hpp"

namespace collsight::launch {

/// Its message says what could not be done, and goes before those words.
struct JobFailure : Error {
  JobFailure(const std::string& message, Supervision facts) : Error("{}", message), seen(std::move(facts)) {}

  Supervision seen;
  std::string postscript;  ///< Lines that go after them, each with a line break in front.
};

}  // namespace collsight::launch
