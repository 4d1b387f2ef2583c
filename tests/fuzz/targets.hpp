// What is fuzzed. A target gives any bytes to some readers, and what they accept to all that follows them. It
// throws only if something is wrong with collsight: a refusal of the input is no fault.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace collsight::fuzz {

struct Target {
  std::string_view name;  ///< Also of its folder in tests/fuzz/inputs.
  /// `folder` is empty, and the target's to write in.
  void (*run)(std::string_view input, const std::filesystem::path& folder);
};

std::span<const Target> targets();

void recording(std::string_view input, const std::filesystem::path& folder);
void stacks(std::string_view input, const std::filesystem::path& folder);
void imported(std::string_view input, const std::filesystem::path& folder);
void measurements(std::string_view input, const std::filesystem::path& folder);
void unpacking(std::string_view input, const std::filesystem::path& folder);
void tables(std::string_view input, const std::filesystem::path& folder);
void rule_file(std::string_view input, const std::filesystem::path& folder);
void study(std::string_view input, const std::filesystem::path& folder);
void options(std::string_view input, const std::filesystem::path& folder);
void state(std::string_view input, const std::filesystem::path& folder);

}  // namespace collsight::fuzz
