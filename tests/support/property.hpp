// RapidCheck, with the same cases on every run. RC_PARAMS="seed=N" in the environment tries others.
#pragma once

// clang-format off
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
// clang-format on

#include <cstdlib>

namespace collsight::test {

inline const bool kSeeded = ::setenv("RC_PARAMS", "seed=1", 0) == 0;

}  // namespace collsight::test
