// The words of findings on a job whose iterations are slow through no one rank or link.
#include "base/transformed.hpp"
#include "output/text/findings.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

void add_basis(const Finding& finding, std::optional<std::size_t> iteration, const char* mended,
               FindingText& text) {
  if (iteration) {
    text.add("It began with iteration {}, at {}. The cost is what iterations grew by.", *iteration,
             show_time(finding.since.value_or(Nanos{})));
  } else {
    text.add("It was so from the start. The cost is what a replay of the run saves {}.", mended);
  }
}

}  // namespace

FindingText describe(const Finding& finding, const UnevenStages& uneven) {
  const bool one = uneven.stages.size() == 1;
  FindingText text{fmt::format("Pipeline {} {} of {} ({}) {} more work than the others: it cost {}.",
                               one ? "stage" : "stages", show_ranges(uneven.stages), uneven.works.size(),
                               show_ranks(finding.ranks), one ? "has" : "have",
                               show_cost(finding.lost.value_or(Nanos{}), uneven.run_time))};
  text.add("The stages' work in an iteration: {}.", joined(transformed(uneven.works, show_time), ", "));
  add_basis(finding, uneven.iteration, "with even stages", text);
  if (finding.rank()) text.add("No other rank runs that stage, so a slow GPU would look the same.");
  text.advice =
      uneven.once_an_iteration
          ? "The extra work comes once in an iteration, so look at that stage's data loading and optimizer."
          : "Move layers from it to the other stages. The last stage also computes the loss, and the first "
            "the embedding.";
  return text;
}

FindingText describe(const Finding& finding, const UnevenWork& uneven) {
  FindingText text{fmt::format("Ranks take turns being late, {}: it cost {}{}.",
                               uneven.as_pauses ? "in pauses" : "in nearly every iteration",
                               uneven.at_least ? "at least " : "",
                               show_cost(finding.lost.value_or(Nanos{}), uneven.run_time))};
  text.add("In {} of {} iterations, the busiest rank worked longer than the others, typically by {}.",
           uneven.uneven, uneven.iterations, show_time(uneven.typical_lag));
  text.add("{} had a turn at that, so no rank is at fault.", counted(uneven.ranks_in_turn, "rank"));
  add_basis(finding, uneven.iteration, uneven.as_pauses ? "without the pauses" : "with even work", text);
  text.advice =
      uneven.as_pauses
          ? "Look for Python's garbage collector and for a data loader that runs dry. To collect "
            "on all ranks at once, call gc.disable(), and gc.collect() every few hundred iterations."
          : "Give the ranks batches of equal cost: pack or sort sequences by length, and balance "
            "the experts' load.";
  return text;
}

FindingText describe(const Finding& finding, const SlowerIterations& slower) {
  FindingText text{fmt::format("Iterations got slower{}, from {} to {}: it cost {}.",
                               slower.inside_collectives ? " on all ranks alike" : "",
                               show_time(slower.before), show_time(slower.after),
                               show_cost(finding.lost.value_or(Nanos{}), slower.run_time))};
  text.add("It began with iteration {}, at {}, and {}.", slower.iteration,
           show_time(finding.since.value_or(Nanos{})),
           slower.until       ? fmt::format("was over by iteration {}", *slower.until)
           : finding.sighting ? "lasted to the end of that window"
                              : "lasted to the end");
  if (!slower.inside_collectives) {
    text.add("Too few calls or ranks were recorded to tell where the time went, or to rule out a late rank.");
    text.advice = "Record every rank, at level launches or with --gpu-kernels.";
  } else if (*slower.inside_collectives) {
    text.add(
        "The time went inside collectives: with all ranks there, {}communication takes {} more in an "
        "iteration.",
        slower.role == Role::unknown ? "" : fmt::format("{} ", name(slower.role)),
        show_time(slower.more_communication.value_or(Nanos{})));
    text.advice = slower.has_steps
                      ? "No one link or proxy thread stands out, so look at other traffic on the network."
                      : "Look at the network. Recording at level steps names a slow link or proxy thread.";
  } else {
    text.add("The time went outside collectives: a rank works {} more in an iteration.",
             show_time(slower.more_work.value_or(Nanos{})));
    text.advice =
        "Look at what all ranks share: the storage that feeds them, their power and cooling, and what the "
        "program began to do then.";
  }
  return text;
}

}  // namespace collsight
