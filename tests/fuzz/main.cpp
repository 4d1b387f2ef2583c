// libFuzzer's entry points: collsight-fuzz --target=NAME --folder=SCRATCH [libFuzzer's options] CORPUS...
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "fuzz/targets.hpp"

namespace {

const collsight::fuzz::Target* chosen = nullptr;
const char* scratch = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  constexpr std::string_view kTarget = "--target=";
  constexpr std::string_view kFolder = "--folder=";
  for (const std::string_view argument : std::span(*arguments, static_cast<std::size_t>(*count))) {
    if (argument.starts_with(kFolder)) scratch = argument.data() + kFolder.size();
    for (const collsight::fuzz::Target& target : collsight::fuzz::targets()) {
      if (argument.starts_with(kTarget) && argument.substr(kTarget.size()) == target.name) chosen = &target;
    }
  }
  if (chosen != nullptr && scratch != nullptr) return 0;
  std::fputs("give --target=NAME, as in tests/fuzz/inputs, and --folder=SCRATCH\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* input, std::size_t size) {
  const std::filesystem::path folder = std::filesystem::path(scratch) / "fuzz-input";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directories(folder);
  chosen->run({input, size}, folder);
  return 0;
}
