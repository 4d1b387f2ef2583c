// A mutation that knows where a recording's records are, and so can damage many of them alike.
#pragma once

#include <cstddef>
#include <random>
#include <string>

namespace collsight::fuzz {

/// Changes the first record at or after `at`, and maybe later ones of its type. `segment` is where the
/// segment that holds `at` begins.
void change_records(std::string& input, std::size_t segment, std::size_t at, std::minstd_rand& random);

}  // namespace collsight::fuzz
