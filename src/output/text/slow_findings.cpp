// The words of findings on why a job is slow.
#include "base/transformed.hpp"
#include "output/text/findings.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

std::string show_loss(const Slowdown& slowdown, Nanos run_time) {
  return (slowdown.measured ? "" : "about ") + show_cost(slowdown.lost, run_time);
}

std::string show_onset(const Finding& finding) { return show_time(finding.since.value_or(Nanos{})); }

std::string show_slow_port(const SlowPort& port) {
  return fmt::format("On {}, {} runs at {:g} Gb/s, against {:g} on the other hosts.", port.host, port.name,
                     port.gbits, port.usual_gbits);
}

}  // namespace

FindingText describe(const Finding& finding, const LateRank& late) {
  const std::string stage =
      late.stage ? fmt::format(", in pipeline stage {} of {},", late.stage->number, late.stage->of) : "";
  FindingText text{fmt::format("{}{} {} late: it cost the others {}{}.", capitalised(show_accused(finding)),
                               stage, finding.rank() ? "is" : "are",
                               late.at_least    ? "at least "
                               : late.estimated ? "about "
                                                : "",
                               show_cost(finding.lost.value_or(Nanos{}), late.run_time))};
  if (!finding.rank()) text.add("They are late alike, and what follows is of the worst of them.");
  const std::string onset =
      show_onset(finding) + (late.iteration ? fmt::format(" (iteration {})", *late.iteration) : "");
  if (late.sign != LateSign::calls && late.late < late.collectives) {
    text.add("From {} on, it pauses in {} of {} iterations, typically for {}.", onset, late.late,
             late.collectives, show_time(late.typical_lag));
  } else if (late.sign != LateSign::calls) {
    text.add("From {} on, it works {} longer in an iteration than {}.", onset, show_time(late.typical_lag),
             late.sign == LateSign::peers      ? "its peers"
             : late.sign == LateSign::own_past ? "it did before"
                                               : "the other stages");
  } else {
    text.add("Late for {} of its {} calls from {} on, typically by {}.", late.late, late.collectives, onset,
             show_time(late.typical_lag));
  }
  if (late.estimated)
    text.add("Only some calls were timed, so the cost is an estimate. The truth can be twice as much.");
  text.add("It spent that time outside collectives, so it was not waiting for anyone.");
  if (!late.victims.empty())
    text.add("Late in other groups only through waiting for it: {}.", show_ranks(late.victims));
  if (!late.throttled.empty()) text.add("Its GPU was throttled: {}.", late.throttled);
  if (late.written_bytes) {
    text.add("In those delays it wrote {}, as for a checkpoint.", show_bytes(*late.written_bytes));
    text.advice = "Save less often, in the background, or a shard from each rank.";
  } else if (late.compute && late.usual_compute) {
    text.add("It is late {}: meanwhile its compute kernels ran for {}, the others' for {}.",
             late.slow_kernels ? "in slow kernels" : "on its CPU", show_time(*late.compute),
             show_time(*late.usual_compute));
    text.advice =
        late.slow_kernels
            ? "Look at its GPU's clocks, temperature and power, and at whether it is given more work."
            : "Its GPU stood idle, so look at its input pipeline, garbage collection and CPU affinity.";
  } else if (late.has_gpu) {
    text.advice =
        "Look at what it does between collectives: its input pipeline, its CPU, its GPU's clocks. Recording "
        "with --gpu-kernels tells a late CPU from slow kernels.";
  } else {
    text.advice = "Look at what it does between collectives, and at what else runs on its CPU.";
  }
  return text;
}

FindingText describe(const Finding& finding, const SlowLink& link) {
  constexpr std::size_t kMostLinksShown = 4;
  const std::string accused = show_accused(finding);
  const std::string peer = show_rank(finding.peer.value_or(-1), link.peer_host);
  const std::string loss = show_loss(link.slowdown, link.run_time);
  FindingText text{
      .summary = link.incoming
                     ? fmt::format("The link into {}, from {}, is slow: it cost {}.", accused, peer, loss)
                     : fmt::format("The link from {} to {} is slow: it cost {}.", accused, peer, loss),
      .advice = fmt::format("Check the network card, cable and switch port at both ends, the {}'s first, and "
                            "test the pair alone.",
                            link.incoming ? "receiver" : "sender")};
  const char* what = !link.from_steps                 ? "A send call takes"
                     : link.sign == LinkSign::sending ? "A step waits for the wire for"
                                                      : "A step is in transit for";
  text.add("{} {} (median), against {} on the other links.", what, show_time(link.step),
           show_time(link.usual_step));
  text.add("That slow in {} of {} samples from {} on.", link.slow_samples, link.samples, show_onset(finding));
  if (link.slowdown.measured)
    text.add("A collective went from {} to {}.", show_time(link.slowdown.before),
             show_time(link.slowdown.during));
  std::map<int, std::vector<std::string>> risen;
  for (const PortErrors& errors : link.port_errors)
    risen[errors.rank].push_back(fmt::format("{} +{}", errors.counter, errors.rise));
  for (const auto& [rank, counters] : risen)
    text.add("Port errors rose at rank {}: {}.", rank, joined(counters, ", "));
  for (const SlowPort& port : link.slow_ports) text.evidence.push_back(show_slow_port(port));
  if (!link.carried.empty())
    text.add("Its card also sends for {}, through NCCL's PXN. They are not at fault.",
             show_ranks(link.carried));
  for (const OtherLink& other : some(link.other_links, kMostLinksShown))
    text.add("The link from rank {} to rank {} is slow too: {} a step.", other.sender, other.receiver,
             show_time(other.step));
  if (link.other_links.size() > kMostLinksShown)
    text.add("And {} more through that card.", link.other_links.size() - kMostLinksShown);
  return text;
}

FindingText describe(const Finding& finding, const SlowPorts& slow) {
  return {
      fmt::format("{} has {} below the other hosts' rate.", finding.host,
                  counted(slow.ports.size(), "network port")),
      transformed(slow.ports, show_slow_port),
      "Check that port's cable and switch port: ibstat shows its rate, and mlxlink why it fell. Level steps "
      "shows what it costs the job."};
}

FindingText describe(const Finding& finding, const StarvedProxy& proxy) {
  FindingText text{.summary = fmt::format("The proxy thread of {} is starved of CPU: it cost {}.",
                                          show_accused(finding), show_loss(proxy.slowdown, proxy.run_time)),
                   .advice =
                       "Give NCCL's threads a CPU of their own: widen the rank's CPU affinity or quota, or "
                       "move data loaders and other busy processes away."};
  if (proxy.thread) {
    text.add("From {} on, thread {} waited for a CPU {:.0f}% of the time; the other ranks' did {:.0f}%.",
             show_onset(finding), *proxy.thread, 100 * proxy.waiting_share, 100 * proxy.usual_waiting_share);
  }
  if (proxy.all_ranks_short) text.add("So it is not this rank alone: the ranks are short of CPUs all round.");
  if (!proxy.allowed_cpus.empty()) text.add("The CPUs that it may run on: {}.", proxy.allowed_cpus);
  if (proxy.cgroup_throttled)
    text.add("Its control group was throttled for {}.", show_time(*proxy.cgroup_throttled));
  if (proxy.wake && proxy.usual_wake)
    text.add("It takes up a posted collective after {} (mean); the others after {}.", show_time(*proxy.wake),
             show_time(*proxy.usual_wake));
  return text;
}

FindingText describe(const Finding& finding, const PoorAlgorithm& poor) {
  const PoorChoice& worst = poor.choices.front();
  FindingText text{.summary = fmt::format("NCCL runs {} with a poor algorithm or protocol: it cost {}.",
                                          name(worst.collective),
                                          show_cost(finding.lost.value_or(Nanos{}), poor.run_time)),
                   .advice = fmt::format("If NCCL_ALGO or NCCL_PROTO is set, unset it. Otherwise try {} for "
                                         "these sizes, through those variables or a tuner rule.",
                                         show_choice(worst.better))};
  for (const PoorChoice& each : some(poor.choices, 3)) {
    text.add("{} {} of {} ran as {} and took {} (median); the table has {}{} for {}.", each.calls,
             name(each.collective), show_bytes(each.size_bytes), show_choice(each.used), show_time(each.took),
             each.table_used ? show_time(*each.table_used) + " for that and " : "",
             show_time(each.table_better), show_choice(each.better));
  }
  return text;
}

}  // namespace collsight
