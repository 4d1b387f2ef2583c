#include <cstdio>
#include <exception>
#include <new>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/bench_flags.hpp"
#include "cli/command.hpp"
#include "import/source.hpp"
#include "launch/interrupt.hpp"
#include "launch/supervisor.hpp"
#include "output/text/findings.hpp"
#include "output/text/notes.hpp"

namespace {

int report_error(const std::string& message) {
  using namespace collsight;
  std::fputs("collsight: ", stderr);
  const std::string text = as_given(message);
  for (const std::string_view line : split(text, '\n')) std::fprintf(stderr, "%s\n", printable(line).c_str());
  launch::honour_interruption();
  return cli::kFailed;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace collsight;
  try {
    const std::vector<const char*> arguments = cli::as_bench_if_linked({argv, argv + argc});
    const int status = cli::dispatch(static_cast<int>(arguments.size()), arguments.data());
    if (std::fflush(stdout) != 0) throw Error("cannot write the output: {}", last_system_error());
    return status;
  } catch (const launch::JobFailure& error) {
    return report_error(fmt::format("{} {}{}", error.what(), failure_text(error.seen), error.postscript));
  } catch (const OpenQuestion& error) {
    const std::string sentence = note_text(error.question);
    return report_error(sentence.substr(0, sentence.size() - 1));
  } catch (const std::bad_alloc&) {
    return report_error(
        "ran out of memory. Run it where there is more, or on less input: why, report and export take "
        "--since and --until, and collsight digest makes a recording small");
  } catch (const std::exception& error) {
    return report_error(error.what());
  }
}
