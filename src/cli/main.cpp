#include <cstdio>
#include <exception>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/bench_flags.hpp"
#include "cli/command.hpp"
#include "launch/interrupt.hpp"
#include "launch/job_failure.hpp"
#include "output/text/failure.hpp"
#include "workflows/bench/measure.hpp"

namespace {

int report_error(const std::string& message) {
  using namespace collsight;
  std::fputs("collsight: ", stderr);
  for (const std::string_view line : split(message, '\n'))
    std::fprintf(stderr, "%s\n", printable(line).c_str());
  launch::honour_interruption();
  return cli::kFailed;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace collsight;
  measure::word_failures_with(failure_text);
  try {
    const std::vector<const char*> arguments = cli::as_bench_if_linked({argv, argv + argc});
    const int status = cli::dispatch(static_cast<int>(arguments.size()), arguments.data());
    if (std::fflush(stdout) != 0) throw Error("cannot write the output: {}", last_system_error());
    return status;
  } catch (const launch::JobFailure& error) {
    return report_error(fmt::format("{} {}{}", error.what(), failure_text(error.seen), error.postscript));
  } catch (const std::exception& error) {
    return report_error(error.what());
  }
}
