#include <fmt/core.h>

#include "base/text.hpp"
#include "model/cost_table.hpp"
#include "output/text/bench.hpp"
#include "output/text/findings.hpp"

namespace collsight {
namespace {

std::string bench_note_text(const measure::BenchNote& note) {
  const auto& [code, count, size, collective, other, text, seen] = note;
  switch (code) {
    using enum measure::BenchNote::Code;
    case graph_has_no_single_iterations:
      return "-I is ignored: a graph (-G) has no single iterations to time";
    case graph_cannot_wait:
      return "-z 3 is ignored: a graph (-G) cannot wait between iterations";
    case skip_without_single_iterations:
      return "-K is ignored without -I 1";
    case skip_of_all_iterations:
      return "-K is ignored: it would skip all of -n";
    case mpi_has_no_kernels:
      return "MPI has no kernels, so each call is timed by the host's clock";
    case rows_too_large:
      return fmt::format("Left out {} with a buffer of over {}; --maxbytes moves that limit.",
                         counted(count, "row"), show_bytes(size));
    case rows_too_small:
      return fmt::format("Left out {} whose size would give a rank no element.", counted(count, "row"));
    case rows_repeated:
      return fmt::format(
          "The tables had {} of these rows already. Both are kept, and msmodeling reads the earlier; "
          "--resume would have left them out.",
          count);
    case sweep_ended_early:
      return "The sweep ended early; --resume measures the rows that are missing.";
    case wrong_data:
      return fmt::format("{} of {} on {} gave {}, and has no row", name(collective), show_bytes(size),
                         counted(other, "rank"), counted(count, "wrong element"));
    case no_sample:
      return fmt::format("{} of {} has no sample, and so no row.", name(collective), show_bytes(size));
    case no_profile:
      return text + ": holds no kernel_details.csv";
    case no_kernel:
      return fmt::format("{}: has no {} kernel", text, kernel_type(collective));
    case other_kernels:
      return fmt::format("{}: has {} {} kernels where {} were expected", text, count, kernel_type(collective),
                         other);
    case no_collective:
      return text + ": no kernel_details.csv there has such a collective";
    case ranks_failed:
      break;
  }
  return failure_text(seen);
}

}  // namespace

std::vector<std::string> note_texts(const std::vector<measure::BenchNote>& notes) {
  std::vector<std::string> texts(notes.size());
  std::ranges::transform(notes, texts.begin(), bench_note_text);
  return texts;
}

}  // namespace collsight
