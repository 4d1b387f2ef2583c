// The words of findings on a benchmark's results and speed.
#include <algorithm>

#include "base/transformed.hpp"
#include "output/text/findings.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

constexpr const char* kWrongDataAdvice =
    "Do not train here until it passes: look for memory errors (nvidia-smi -q -d ECC, dmesg) and for errors "
    "on the links.";

std::string show_series(Collective collective, Bytes size) {
  return fmt::format("{} of {}", collective == Collective::unknown ? "the collective" : name(collective),
                     show_bytes(size));
}

void add_odd_size(const OddSizes& odd, const OddSize& each, FindingText& text) {
  const std::string size = show_bytes(each.size_bytes);
  const Bytes other = each.compared_bytes.value_or(0);
  const bool has_bus = odd.ranks > 1 && odd.collective != Collective::unknown;
  const auto gbps = [&](Bytes bytes, Nanos time) {
    return has_bus ? bus_gbps(odd.collective, odd.ranks, bytes, to_us(time))
                   : algorithm_gbps(bytes, to_us(time));
  };
  if (each.oddity == Oddity::slow_samples) {
    text.add("{}: {} of {} samples take {}{}, against {} for the quick ones.", size, each.slow_samples,
             each.samples, show_time(each.time),
             each.slow_samples > 1 ? " to " + show_time(each.longest.value_or(each.time)) : "",
             show_time(each.usual));
  } else if (each.oddity == Oddity::calls_vary) {
    text.add("{}: single calls vary by {:.0f}% of their mean.", size, 100 * (each.factor - 1));
  } else if (each.oddity == Oddity::one_placement) {
    text.add("{} took {} {}, but {} {}.", size, show_time(each.time),
             each.in_place ? "in place" : "out of place", show_time(each.usual),
             each.in_place ? "out of place" : "in place");
  } else if (other > each.size_bytes) {
    text.add("{} takes {}, but {} only {}.", size, show_time(each.time), show_bytes(other),
             show_time(each.usual));
  } else {
    text.add("{} takes {}: {} of {} bandwidth, against {} at {}.", size, show_time(each.time),
             show_gbps(gbps(each.size_bytes, each.time)), has_bus ? "bus" : "algorithm",
             show_gbps(gbps(other, each.usual)), show_bytes(other));
  }
}

}  // namespace

FindingText describe(const Finding& finding, const WrongResults& wrong) {
  const WrongResult& first = wrong.results.front();
  const std::string what = show_series(wrong.collective, wrong.size_bytes);
  const std::vector<int> ranks = transformed(wrong.results, &WrongResult::rank);
  return {ranks.size() == 1
              ? fmt::format("Rank {} got wrong data from {}; the other ranks' is right.", first.rank, what)
          : finding.rank() ? fmt::format("Rank {}'s data reached {} wrong in {}.", finding.ranks.front(),
                                         show_ranks(ranks), what)
                           : fmt::format("Ranks {} got wrong data from {}.", show_ranges(ranks), what),
          {fmt::format("Rank {} has {}, the first at index {}.", first.rank,
                       counted(first.elements, "wrong element"), first.first)},
          kWrongDataAdvice};
}

FindingText describe(const Finding& /*finding*/, const WrongTotals& wrong) {
  FindingText text{"The results are wrong, by the benchmark's own summary.", {}, kWrongDataAdvice};
  for (const WrongSeries& series : wrong.first_series) {
    const std::string what = show_series(series.collective, series.size_bytes);
    if (text.evidence.empty()) text.summary = fmt::format("The results are wrong, first in {}.", what);
    text.add("{}{}: {}{}.", what, series.in_place ? ", in place" : "",
             series.elements > 0 ? counted(series.elements, "wrong element")
             : series.error      ? fmt::format("off by up to {:g}", *series.error)
                                 : "its check failed",
             series.place.empty() ? "" : ", in the run at " + series.place);
  }
  if (wrong.series > wrong.first_series.size())
    text.add("And {} more series.", wrong.series - wrong.first_series.size());
  if (wrong.failed_checks > 0)
    text.add("The run at {} ends with \"Out of bounds values: {}\".", wrong.place, wrong.failed_checks);
  return text;
}

FindingText describe(const Finding& /*finding*/, const BuiltWithoutMpi& alone) {
  return {fmt::format("The benchmark ran as {} separate jobs of {}: it was built without MPI.", alone.copies,
                      counted(alone.ranks_each, "rank")),
          {fmt::format("Each process lists its own Rank 0, on {}, from {} on.",
                       show_some({alone.hosts.begin(), alone.hosts.end()}), alone.place),
           alone.hosts.size() > 1 ? "Nothing crossed the network." : "Nothing passed between the processes."},
          "Build nccl-tests with make MPI=1. If it is, start it with the mpirun of that same MPI, or with "
          "srun --mpi=pmix."};
}

FindingText describe(const Finding& finding, const OddSizes& odd) {
  const auto [least, most] = std::ranges::minmax(odd.sizes, {}, &OddSize::size_bytes);
  const bool several = odd.sizes.size() > 1;
  const std::string where = several ? fmt::format("{} sizes from {} to {}", odd.sizes.size(),
                                                  show_bytes(least.size_bytes), show_bytes(most.size_bytes))
                                    : show_bytes(least.size_bytes);
  const std::string subject =
      fmt::format("{}{}{}", odd.collective == Collective::unknown ? "The collective" : name(odd.collective),
                  odd.type == DataType::unknown ? "" : fmt::format(" of {}", name(odd.type)),
                  odd.ranks > 0 ? " on " + counted(odd.ranks, "rank") : "");
  FindingText text{.summary = fmt::format("{} is unstable at {}.", subject, where),
                   .advice =
                       "Look for other jobs on these hosts or links, for congestion, and for ranks that are "
                       "not bound to CPUs."};
  if (finding.cause == Cause::dip) {
    text.summary = fmt::format("{} has a dip at {}: {}{:.1f} times as long as its other sizes allow.",
                               subject, where, several ? "up to " : "", odd.sizes.front().factor);
    text.advice =
        "Repeat these sizes. If the dip stays, another algorithm or protocol is likely to be quicker there: "
        "try NCCL_ALGO and NCCL_PROTO, or collsight tune.";
  }
  if (const OddSize& step = odd.sizes.front(); step.oddity == Oddity::step_down)
    text.summary = fmt::format("{} has a dip that lasts: {} less bandwidth from {} on.", subject,
                               show_percent(1 - 1 / step.factor), where);
  if (odd.runs > 1)
    text.add("{} of {} have such sizes; this is the worst.", odd.runs, counted(odd.runs_alike, "run"));
  for (const OddSize& each : some(odd.sizes, 5)) add_odd_size(odd, each, text);
  if (!odd.members.empty()) text.add("Among {}.", show_ranks(odd.members));
  if (odd.algorithm != Algorithm::unknown || odd.protocol != Protocol::unknown)
    text.add("With the algorithm {} and the protocol {}.", name(odd.algorithm), name(odd.protocol));
  if (!odd.place.empty()) text.add("In the run at {}.", odd.place);
  return text;
}

}  // namespace collsight
