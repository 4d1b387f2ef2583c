#include <cstdio>
#include <exception>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/bench_flags.hpp"
#include "cli/command.hpp"

int main(int argc, char** argv) {
  using namespace collsight;
  try {
    const std::vector<const char*> arguments = cli::as_bench_if_linked({argv, argv + argc});
    const int status = cli::dispatch(static_cast<int>(arguments.size()), arguments.data());
    if (std::fflush(stdout) != 0) throw Error("cannot write the output: {}", last_system_error());
    return status;
  } catch (const std::exception& error) {
    std::fputs("collsight: ", stderr);
    for (const std::string_view line : split(error.what(), '\n')) {
      std::fprintf(stderr, "%s\n", printable(line).c_str());
    }
    return cli::kFailed;
  }
}
